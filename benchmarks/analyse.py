"""Time `streamgate analyse` against decoding the file with its own library plus the fit.

Each side runs in a fresh process, turn about, with a warm compile cache; the least of the repeats
counts. "whole" is from the start of the interpreter to its exit, imports and all, on both sides.
"warm" is the same job done again in that process, so with neither on either side. The
peer is handed the frames' order and times, and fits the same frames as `analyse` does.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path

import numpy as np

TARGET, FPS, SHORT = 1.5, 8, 400
FORMATS = "npz", "dicom", "mp4", "nii.gz", "nrrd", "npy", "enhanced"


def write(kind, frames, path):
    times = np.arange(len(frames)) / FPS
    if kind == "npz":
        np.savez_compressed(path, frames=frames, times=times)
    elif kind == "npy":
        np.save(path, frames)
    elif kind == "nii.gz":
        import nibabel

        image = nibabel.Nifti1Image(frames[:, None].T, np.diag([2.0, 2, 2, 1]))
        image.header.set_zooms((2, 2, 2, 1 / FPS))
        image.header.set_xyzt_units("mm", "sec")
        nibabel.save(image, path)
    elif kind == "nrrd":
        import nrrd

        stamps = {f"Seq_Frame{i:04}_Timestamp": str(t) for i, t in enumerate(times)}
        nrrd.write(str(path), frames, stamps, compression_level=1, index_order="C")
    elif kind == "mp4":
        import av

        with av.open(path, "w") as container:
            stream = container.add_stream("h264", FPS, options={"preset": "veryfast"})
            stream.codec_context.height, stream.codec_context.width = frames.shape[1:]
            for frame in (frames // 5).clip(0, 255).astype(np.uint8):
                container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "gray")))
            container.mux(stream.encode())
    else:
        write_dicom(frames, times, path, enhanced=kind == "enhanced")


def write_dicom(frames, times, path, enhanced):
    import pydicom

    def item(**values):
        (dataset := pydicom.Dataset()).update(values)
        return dataset

    def save(name, pixels, **values):
        image = item(SOPClassUID=pydicom.uid.MRImageStorage, SeriesInstanceUID="1.2", **values)
        image.set_pixel_data(pixels, "MONOCHROME2", 16)
        image.save_as(path / f"{name}.dcm", enforce_file_format=True)

    path.mkdir()
    stamps = ["10{:02.0f}{:06.3f}".format(*divmod(time, 60)) for time in times]
    place = {"ImagePositionPatient": [0, 0, 0]}
    turn = {"ImageOrientationPatient": [0, 1, 0, 0, 0, -1]}
    if enhanced:
        groups = [
            item(
                FrameContentSequence=[item(FrameAcquisitionDateTime=f"20000101{stamp}")],
                PlanePositionSequence=[item(**place)],
                PlaneOrientationSequence=[item(**turn)],
            )
            for stamp in stamps
        ]
        save("all", frames, PerFrameFunctionalGroupsSequence=groups)
    else:
        for index, stamp in enumerate(stamps):
            save(index, frames[index], AcquisitionTime=stamp, **place, **turn)


def decode(path):
    if path.is_dir():
        import pydicom

        files = sorted(path.iterdir(), key=lambda file: (len(file.name), file.name))
        images = [pydicom.dcmread(file).pixel_array for file in files]
        return np.array(images) if len(images) > 1 else images[0]
    if path.suffix == ".npy":
        return np.load(path)
    if path.suffix == ".npz":
        return np.load(path)["frames"]
    if path.suffix == ".gz":
        import nibabel

        return np.asarray(nibabel.load(path).dataobj).T[:, 0]
    if path.suffix == ".nrrd":
        import nrrd

        return nrrd.read(str(path), index_order="C")[0]
    import av

    with av.open(path) as container:
        return np.array([frame.to_ndarray(format="gray") for frame in container.decode(video=0)])


def peer(path, _):
    import streamgate

    frames = decode(path)[:3000]
    streamgate.fit({"scan": streamgate.Clip(frames, np.arange(len(frames)) / FPS, inhale=(1, 0))})


def ours(path, folder):
    from streamgate.cli.main import main

    rate = [f"--fps={FPS}"] if path.suffix == ".npy" else []
    sys.argv = [
        "streamgate",
        "analyse",
        str(path),
        "--inhale=1,0",
        *rate,
        "--overwrite",
        "-o",
        folder,
    ]
    try:
        main()
    except SystemExit as stop:
        if stop.code:
            raise


def child(side, path, folder, again):
    job = {"peer": peer, "ours": ours}[side]
    job(Path(path), folder)
    warm = [0]
    if again == "again":
        warm = timeit.repeat(lambda: job(Path(path), folder), "gc.enable()", number=1, repeat=2)
    status = Path("/proc/self/status")  # ru_maxrss would include the parent's memory
    peak = status.read_text().split("VmHWM:")[1].split()[0] if status.exists() else "nan"
    print(json.dumps([min(warm), float(peak) / 1024]))


def run(*arguments):
    start = time.perf_counter()
    command = [sys.executable, __file__, "child", *map(str, arguments)]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    return time.perf_counter() - start, *json.loads(output.stdout.splitlines()[-1])


def compare(label, path, folder, repeats):
    sides = "ours", "peer"
    warm = [run(side, path, folder, "again")[1] for side in sides]  # fills the compile cache
    once = np.min([[run(s, path, folder, "once") for s in sides] for _ in range(repeats)], axis=0)
    cells = (f"{a:5.2f} /{b:5.2f} s = {a / b:4.2f}" for a, b in (once[:, 0], warm))
    print(
        f"{label:<16}", *cells, f"{once[0, 2]:4.0f} /{once[1, 2]:4.0f} MiB", sep="   ", flush=True
    )


def main():
    import streamgate_sim

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", help="the folder of real scans")
    parser.add_argument("--formats", nargs="+", choices=FORMATS, default=FORMATS[:2])
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--size", type=int, default=128, help="pixels along a frame's side")
    arguments = parser.parse_args()
    frames = (
        streamgate_sim.acquire(1, "mr", training=10 * SHORT / FPS, size=arguments.size)
        .training["mr0"]
        .frames
    )
    print(f"analyse / (decode + fit); the target is at most {TARGET}")
    print(f"{'scan':<19}{'whole':<24}{'warm':<24}peak memory")
    with tempfile.TemporaryDirectory() as folder:
        for kind in arguments.formats:
            for count in SHORT, 10 * SHORT:
                write(kind, frames[:count], path := Path(folder, f"{count}.{kind}"))
                compare(f"{kind}, {count}", path, folder, arguments.repeats)
        for name in ("mr/liver_b_dicom", "us/lung_b.mov") if arguments.data else ():
            compare(name, arguments.data / name, folder, arguments.repeats)


if __name__ == "__main__":
    child(*sys.argv[2:]) if sys.argv[1:2] == ["child"] else main()
