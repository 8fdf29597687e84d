import numpy as np
import pyigtl
import pytest
from live import until
from scanner_peers import free_port, igtl_message, picture, pyigtl_server, source, take
from scipy.spatial.transform import Rotation

import streamgate


def rigid(seed):
    matrix, rng = np.eye(4), np.random.default_rng(seed)
    matrix[:3] = np.c_[Rotation.from_rotvec(rng.normal(size=3)).as_matrix(), rng.normal(0, 99, 3)]
    return matrix


CALIBRATION = rigid(0) @ np.diag([0.4, 0.3, 0.35, 1])  # from (column, row, 0, 1) to the probe's mm


def plus_file(path, transforms, orientation="MFA", invalid=()):
    """Three frames of 12 rows and 16 columns. `transforms` has a function of the frame for each."""
    lines = ["NDims = 3", "DimSize = 16 12 3", "ElementSpacing = 1 1 1", "ElementType = MET_UCHAR"]
    lines += [f"UltrasoundImageOrientation = {orientation}"]
    for i in range(3):
        for name, matrix in transforms.items():
            field = f"Seq_Frame{i:04}_{name}Transform"
            lines += [f"{field} = {' '.join(map(str, matrix(i).ravel()))}"]
            lines += [f"{field}Status = {'INVALID' if (i, name) in invalid else 'OK'}"]
        lines += [f"Seq_Frame{i:04}_Timestamp = {i / 10}", f"Seq_Frame{i:04}_ImageStatus = OK"]
    lines += ["ElementDataFile = LOCAL\n"]
    path.write_bytes("\n".join(lines).encode() + picture(0, (3, 12, 16)).tobytes())
    return next(iter(streamgate.read(path).values()))


@pytest.mark.parametrize(("orientation", "pixel"), [("MFA", (9, 7)), ("UN", (6, 4))])
def test_plus_transforms_are_chained_to_the_reference(tmp_path, orientation, pixel):
    transforms = {
        "ImageToProbe": lambda _: CALIBRATION,
        "ProbeToTracker": lambda i: rigid(1 + i),
        "ReferenceToTracker": lambda i: rigid(9 + i),
        "StylusToTracker": lambda _: np.zeros((4, 4)),
    }
    invalid = [(1, "ReferenceToTracker"), (0, "StylusToTracker")]
    clip = plus_file(tmp_path / "a.igs.mha", transforms, orientation, invalid)
    assert len(clip) == 3 and clip.affine_of(1) is None and clip.inhale is None
    assert clip.spacing == pytest.approx((0.3, 0.4))
    for i in 0, 2:
        true = np.linalg.inv(rigid(9 + i)) @ rigid(1 + i) @ CALIBRATION @ [*pixel, 0, 1]
        np.testing.assert_allclose(clip.poses[i] @ [0, 7, 9, 1], true)
    np.testing.assert_array_equal(clip[2:].poses[0], clip.poses[2])


def test_a_probe_without_a_calibration_has_no_pose(tmp_path):
    clip = plus_file(tmp_path / "a.igs.mha", {"ProbeToTracker": rigid})
    assert clip.poses is None and clip.affine is None


def test_an_openigtlink_pose_comes_in_the_image_or_beside_it():
    port, pose = free_port(), rigid(1) @ CALIBRATION
    with (
        pyigtl_server(port) as server,
        source(f"igtl://127.0.0.1:{port}?geometry=tracker") as sources,
    ):
        until(server.is_connected)
        for message in (
            igtl_message(picture()[None], ijk_to_world_matrix=pose, world_coordinate_system="ras"),
            pyigtl.TransformMessage(pose, device_name="ImageToReference"),
            pyigtl.TransformMessage(rigid(2), device_name="ImageToTracker"),
            igtl_message(picture()[None], timestamp=2.0),
            igtl_message(picture()[None], timestamp=3.0),
        ):
            server.send_message(message)
        *placed, lost = take(sources, 3)
    for frame in placed:
        lps = pose @ [9, 7, 0, 1] * [-1, -1, 1, 1]
        np.testing.assert_allclose(frame.affine @ [0, 7, 9, 1], lps, atol=1e-3)
        assert frame.inhale is None
    assert lost.affine is None
