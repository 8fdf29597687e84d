"""Small DICOM files, as scanners write them."""

import numpy as np
from pydicom import Dataset, uid

import streamgate

FRAMES = np.random.default_rng(0).integers(0, 250, (12, 16, 20)).astype(np.uint16)
STUDY = "1.2.826.0.1.3680043.8.498.77"


def item(**values):
    dataset = Dataset()
    dataset.update(values)
    return dataset


def save(path, pixels, *, kind=uid.MRImageStorage, photometric="MONOCHROME2", syntax=None, **tags):
    image = item(SOPClassUID=kind, StudyInstanceUID=STUDY, SeriesInstanceUID=f"{STUDY}.1")
    image.update({"PatientName": "Doe^Jane", "SeriesDescription": "Doe liver", **tags})
    image.set_pixel_data(pixels, photometric, 8 * pixels.itemsize)
    if syntax == uid.RLELossless:
        image.compress(syntax)
    elif syntax:
        image.file_meta.TransferSyntaxUID = syntax
    path.parent.mkdir(exist_ok=True)
    image.save_as(path, enforce_file_format=True)
    return path


def clock(seconds):
    minutes, seconds = divmod(seconds % 86400, 60)
    return f"{minutes // 60:02.0f}{minutes % 60:02.0f}{seconds:09.6f}"


def save_slice(folder, x=0.0, start=36000.0, **tags):
    """A sagittal slice whose file names run backwards in time."""
    for index, frame in enumerate(FRAMES):
        own = {
            "AcquisitionTime": clock(start + index / 4),
            "InstanceNumber": index + 1,
            "ImagePositionPatient": [round(x + 1e-4 * (index % 2), 4), -50, 80],
            "ImageOrientationPatient": [0, 1, 0, 0, 0, -1],
            "PixelSpacing": [2, 1.5],
            "SliceThickness": 5,
        }
        save(folder / f"{x}-{start}-{99 - index}", frame, **own | tags)


def only(path, **options):
    (clip,) = streamgate.read(path, **options).values()
    return clip
