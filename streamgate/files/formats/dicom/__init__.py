"""DICOM: its files, their headers and times, and the views that they make."""
