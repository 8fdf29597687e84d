"""Write a stack: as NIfTI, as DICOM, and as a picture."""
