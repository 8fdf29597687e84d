"""Time reading every frame or sample of a file, against the format's own library.

Both sides run in this process, turn about, and the least of the repeats counts. The peer only
decodes: it is handed the order of the frames, and works out no times or geometry. "timed" is
enhanced DICOM again, with a peer that also looks up each frame's time. No library owns the belts'
formats, so their peer is numpy.loadtxt, handed the bare rows.
"""

import argparse
import gzip
import json
import logging
import tempfile
import timeit
from functools import partial
from pathlib import Path

import analyse
import ismrmrd
import nibabel
import nrrd
import numpy as np
import pydicom
import SimpleITK

import streamgate
import streamgate_sim
from streamgate.analysis.belt import Belt

TARGET, FRAMES, BELT_SECONDS = 1.5, 400, 300
SCANS = (
    *("dicom", "enhanced", "timed", "nii.gz", "nrrd", "seq.nrrd"),
    *("mha", "first.mha", "mrd", "h5", "mp4"),
    *("npy", "nii", "raw.nrrd", "raw.mha"),
)
BELTS = "resp", "vxp", "tsv.gz"


def write_scan(kind, frames, path):
    """Returns the peer's way to read it."""
    if kind.endswith("mha"):
        stored = np.moveaxis(frames, 0, -1) if kind == "first.mha" else frames
        SimpleITK.WriteImage(SimpleITK.GetImageFromArray(stored), path, kind != "raw.mha", 1)
        return lambda: SimpleITK.GetArrayFromImage(SimpleITK.ReadImage(path))
    if kind == "seq.nrrd":
        times = " ".join(map(str, np.arange(len(frames)) / analyse.FPS))
        header = {"kinds": ["list", *["domain"] * 3], "axis 0 index values": times}
        nrrd.write(str(path), frames.transpose(0, 2, 1)[..., None], header, compression_level=1)
    elif kind == "raw.nrrd":
        nrrd.write(str(path), frames, {"encoding": "raw"}, index_order="C")
    elif kind == "nii":
        analyse.write("nii.gz", frames, path)
        return lambda: np.asarray(nibabel.load(path, mmap=False).dataobj)
    elif kind in ("mrd", "h5"):
        return write_mrd(frames, path)
    elif kind == "timed":
        analyse.write("enhanced", frames, path)
        return partial(read_with_times, path / "all.dcm")
    else:
        analyse.write(kind, frames, path)
    return partial(analyse.decode, path)


def read_with_times(path):
    image = pydicom.dcmread(path)
    groups = image.PerFrameFunctionalGroupsSequence
    return image.pixel_array, [g.FrameContentSequence[0].FrameAcquisitionDateTime for g in groups]


def write_mrd(frames, path):
    images = [ismrmrd.Image.from_array(frame, transpose=False) for frame in frames]
    if path.suffix == ".h5":
        with ismrmrd.Dataset(path) as file:
            for image in images:
                file.append_image("image", image)

        def read_hdf5():
            with ismrmrd.Dataset(path, create_if_needed=False) as file:
                return [file.read_image("image", index).data for index in range(len(frames))]

        return read_hdf5
    with path.open("wb") as file, ismrmrd.ProtocolSerializer(file) as serializer:
        for image in images:
            serializer.serialize(image)

    def read_stream():
        with path.open("rb") as file:
            return [image.data for image in ismrmrd.ProtocolDeserializer(file).deserialize()]

    return read_stream


def write_belt(kind, seconds, path):
    """Returns the peer's way to read it."""
    rate = 25 if kind == "vxp" else 400
    times = np.arange(seconds * rate) / rate
    wave, bare = np.sin(1.5 * times), path.with_suffix(".txt")
    if kind == "resp":
        bare.write_text(" ".join(map(str, (2000 + 1000 * wave).astype(int))))
        footer = f"LogStartMDHTime: 0\nLogStopMDHTime: {1000 * seconds}\n6003"
        path.write_text(f"1 2 20 2 5002 LOGVERSION_RESP 1 6002 {bare.read_text()} 5003\n{footer}")
        return partial(np.loadtxt, bare)
    if kind == "vxp":
        np.savetxt(bare, np.c_[wave, times % 4, 1000 * times], "%.4f,%.4f,%d,0,1,,0")
        path.write_text(f"[Header]\nScale_factor=10.0\n[Data]\n{bare.read_text()}")
        return partial(np.loadtxt, bare, delimiter=",", usecols=range(5))
    np.savetxt(bare, np.c_[np.sin(7 * times), wave, times % 2 < 0.1], "%.5f\t%.5f\t%d")
    path.write_bytes(gzip.compress(bare.read_bytes(), 1))
    fields = {"SamplingFrequency": rate, "StartTime": 0, "Columns": ["ecg", "respiratory", "tr"]}
    path.with_suffix("").with_suffix(".json").write_text(json.dumps(fields))
    return partial(np.loadtxt, path, delimiter="\t")


def read_scan(path):
    time_axis = "first" if path.name.endswith("first.mha") else None
    (clip,) = streamgate.read(path, fps=analyse.FPS, time_axis=time_axis).values()
    return clip.frames[:]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--formats", nargs="+", choices=SCANS + BELTS, default=SCANS + BELTS)
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    logging.getLogger("streamgate.files").setLevel(logging.ERROR)
    scan = streamgate_sim.acquire(1, "mr", training=FRAMES / analyse.FPS, size=128)
    frames = np.asarray(scan.training["mr0"].frames[:FRAMES])
    print(f"reading / the library, at the usual size and ten times it; the target is {TARGET}")
    for kind in arguments.formats:
        cells = []
        for factor in 1, 10:
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, f"scan.{kind}")
                if kind in BELTS:
                    jobs = partial(Belt.read, path), write_belt(kind, factor * BELT_SECONDS, path)
                else:
                    peer = write_scan(kind, np.tile(frames, (factor, 1, 1)), path)
                    jobs = partial(read_scan, path), peer
                rounds = range(arguments.repeats)
                ours, theirs = np.min(
                    [[timeit.timeit(j, number=1) for j in jobs] for _ in rounds], 0
                )
            cells.append(f"{1000 * ours:6.0f} /{1000 * theirs:6.0f} ms = {ours / theirs:4.2f}")
        print(f"{kind:<10}", *cells, sep="   ", flush=True)


if __name__ == "__main__":
    main()
