"""What a stack's DICOM files keep of their source: the patient, study and frame of reference."""

from collections.abc import Mapping

import pydicom
from pydicom import Dataset

from streamgate.data import Clip, InputError
from streamgate.files.damage import blaming
from streamgate.files.series import log

SAME = "PatientID", "StudyInstanceUID", "FrameOfReferenceUID"  # in all slices
# By the standard's Patient, General Study, General Series, Frame of Reference, General Equipment
# and MR Image modules, these must be there, if only empty.
ALWAYS = (
    *("PatientName", "PatientID", "PatientBirthDate", "PatientSex", "PatientPosition"),
    *("StudyDate", "StudyTime", "StudyID", "AccessionNumber", "ReferringPhysicianName"),
    *("PositionReferenceIndicator", "Manufacturer", "SeriesNumber"),
    *("ScanOptions", "MRAcquisitionType", "RepetitionTime", "EchoTime", "EchoTrainLength"),
)
WHERE_GIVEN = (
    *("SpecificCharacterSet", "IssuerOfPatientID", "PatientAge", "PatientSize", "PatientWeight"),
    *("PatientIdentityRemoved", "DeidentificationMethod", "DeidentificationMethodCodeSequence"),
    *("StudyInstanceUID", "StudyDescription", "FrameOfReferenceUID", "BodyPartExamined"),
    *("ManufacturerModelName", "MagneticFieldStrength", "FlipAngle", "BurnedInAnnotation"),
    *("Laterality", "SliceThickness"),
)


def identity_of(clips: Mapping[str, Clip]) -> Dataset:
    """The attributes that every file of the stack shares. `clips` are as they were read."""
    headers = []
    for name, clip in clips.items():
        if (file := getattr(clip.frames, "dicom_file", None)) is None:
            raise InputError(f"--format dicom needs a DICOM scan, and view {name!r} is not one")
        with blaming(file):
            headers.append(pydicom.dcmread(file, stop_before_pixels=True))
        if headers[-1].get("Modality") != "MR":
            raise InputError(f"--format dicom writes MR, and view {name!r} is not that")
        for keyword in SAME:
            if headers[-1].get(keyword) != headers[0].get(keyword):
                raise InputError(f"view {name!r} differs from the first slice in its {keyword}")
    source, shared = headers[0], Dataset()
    for keyword in ALWAYS + WHERE_GIVEN:
        if keyword in source:
            shared.add(source[keyword])
        elif keyword in ALWAYS:
            setattr(shared, keyword, None)
    if not shared.get("BodyPartExamined"):  # it might then be one of a pair
        shared.setdefault("Laterality", None)
    for keyword in SAME[1:]:
        if not shared.get(keyword):
            log.warning("the scan has no %s, so the stack gets a new one", keyword)
            setattr(shared, keyword, pydicom.uid.generate_uid(None))
    # These say only that it is no plain acquisition; any other value calls for further attributes.
    shared.ScanningSequence, shared.SequenceVariant, shared.ScanOptions = "RM", "NONE", "RG"
    return shared
