import random
import struct

import numpy as np
import pyigtl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes
from scanner_peers import igtl_message, picture
from scipy.spatial.transform import Rotation

from streamgate.data import InputError
from streamgate.imaging import colour
from streamgate.live.outputs.igtl import device_name
from streamgate.protocols import igtl_codec as codec
from streamgate.protocols.igtl_image import Assembler, geometry

SIZE = codec.HEADER.size
DTYPES = ["i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8"]


def decode(data):
    return codec.decode_image(codec.decode_header(data[:SIZE]), data[SIZE:])


def resealed(data):
    return data[: SIZE - 8] + struct.pack(">Q", codec.crc(data[SIZE:])) + data[SIZE:]


def read_with_pyigtl(data):
    fields = pyigtl.MessageBase.parse_header(data[:SIZE])
    message = pyigtl.MessageBase.create_message(fields["message_type"])
    message.unpack(fields, data[SIZE:])
    assert data[SIZE - 8 : SIZE] == struct.pack(">Q", pyigtl.messages.CRC64(data[SIZE:]))
    return message


def box(voxels, start, size):
    where = tuple(slice(at, at + n) for at, n in zip(start, size, strict=True))
    return codec.Image(voxels[where][..., None], start, voxels.shape, (0.0,) * 12, False)


@given(array_shapes(min_dims=4, max_dims=4), st.sampled_from(DTYPES), st.sampled_from([1, 2]))
def test_it_reads_what_pyigtl_writes(shape, dtype, version):
    voxels = picture(0, shape, dtype)
    data = igtl_message(voxels, "Image_Ref", 1_700_000_000.25, version).pack()
    header, image = codec.decode_header(data[:SIZE]), decode(data)
    assert (header.device, header.time) == ("Image_Ref", 1_700_000_000.25)
    assert image.voxels.dtype == dtype
    np.testing.assert_array_equal(image.voxels, voxels)


@pytest.mark.parametrize("dtype", [*DTYPES, ">u2", "i8", "f2", "?"])
@pytest.mark.parametrize("shape", [(9, 11), (3, 9, 11)])
def test_pyigtl_reads_what_it_writes(dtype, shape):
    pixels = picture(1, shape, dtype)
    affine = np.array([[5, 0, 0, 10], [0, 0, 2, 20], [0, -3, 0, 30], [0, 0, 0, 1.0]])
    message = read_with_pyigtl(codec.encode_image("m", 12.5, pixels, affine))
    np.testing.assert_array_equal(message.image.reshape(shape), pixels)
    assert (message.timestamp, message.world_coordinate_system) == (12.5, "ras")
    left, back, up, _ = affine @ [0, 4, 7, 1]
    np.testing.assert_allclose(message.ijk_to_world_matrix @ [7, 4, 0, 1], [-left, -back, up, 1])


@pytest.mark.parametrize("axes", ["ras", "lps"])
@pytest.mark.parametrize("flat_first", [True, False])
def test_only_patient_geometry_gives_inhale(axes, flat_first):
    column, row, normal = [0, 2, 0], [0, 0, -3], [5, 0, 0]
    matrix = np.eye(4)
    matrix[:3, :3] = np.transpose([column, row, normal] if flat_first else [normal, column, row])
    matrix[:3, 3] = 10, 20, 30
    if axes == "ras":
        matrix[:2] *= -1
    pixels = picture()[None] if flat_first else picture()
    message = igtl_message(pixels, ijk_to_world_matrix=matrix, world_coordinate_system=axes)
    image = decode(message.pack())
    assert geometry(image.shape, image.placement, image.ras, False) == {"spacing": (3, 2)}
    found = geometry(image.shape, image.placement, image.ras, True)
    assert (found["spacing"], found["inhale"]) == ((3, 2), (1, 0))
    np.testing.assert_allclose(found["affine"] @ [0, 1, 2, 1], [10, 24, 27, 1])


def test_an_uncalibrated_image_has_no_spacing():
    image = decode(igtl_message(picture()).pack())
    assert geometry(image.shape, image.placement, image.ras, False) == {}


def test_slabs_joined_midway_make_whole_images_of_one_moment():
    volumes, assembler = [picture(seed, (6, 8, 8)) for seed in range(3)], Assembler()
    slabs = [box(volume, (k, 0, 0), (2, 8, 8)) for volume in volumes for k in (0, 2, 4)]
    made = [voxels for slab in slabs[1:] if (voxels := assembler.add("v", slab)) is not None]
    np.testing.assert_array_equal(np.array(made)[..., 0], volumes[1:])


def test_a_region_is_updated_without_touching_earlier_frames():
    old, new, assembler = picture(0, (1, 8, 8)), picture(1, (1, 8, 8)), Assembler()
    first = assembler.add("v", box(old, (0, 0, 0), old.shape))
    assembler.add("v", box(new, (0, 2, 2), (1, 3, 3)))
    updated = assembler.add("v", box(new, (0, 2, 2), (1, 3, 3)))
    expected = picture(0, (1, 8, 8))
    np.testing.assert_array_equal(first[..., 0], expected)
    expected[0, 2:5, 2:5] = new[0, 2:5, 2:5]
    np.testing.assert_array_equal(updated[..., 0], expected)


def test_a_small_box_cannot_claim_a_huge_image():
    image = box(picture(0, (1, 8, 8)), (0, 0, 0), (1, 8, 8))._replace(shape=(65535,) * 3)
    with pytest.raises(InputError, match="over 256 MiB"):
        Assembler().add("v", image)


def test_fuzz_gives_an_image_or_an_input_error():
    """The CRC is mostly made right again, so that the damage reaches the parser."""
    rng, assembler, outcomes = random.Random(0), Assembler(), {"image": 0, "error": 0}
    seeds = [
        igtl_message(picture(0, shape, dtype), version=version).pack()
        for shape, dtype in [((1, 8, 8), "u1"), ((2, 8, 8), "f4"), ((1, 8, 8, 3), "u2")]
        for version in (1, 2)
    ]
    for _ in range(100_000):
        data = bytearray(rng.choice(seeds))
        for _ in range(rng.randint(1, 4)):
            data[rng.randrange(SIZE + 90)] = rng.choice([0, 1, 255, rng.randrange(256)])
        if rng.random() < 0.2:
            del data[rng.randrange(SIZE, len(data)) :]
        try:
            image = decode(resealed(data) if rng.random() < 0.9 else data)
            geometry(image.shape, image.placement, image.ras, rng.random() < 0.1)
            if (voxels := assembler.add("v", image)) is not None:
                assert colour.brightness(voxels).shape == image.shape
            outcomes["image"] += 1
        except InputError:
            outcomes["error"] += 1
    assert min(outcomes.values()) > 10_000


@given(st.sampled_from(["u1", "u2", "f4"]), st.sampled_from([3, 4]), st.booleans())
def test_brightness_is_luma(dtype, components, bgr):
    pixels = picture(2, (9, 10, components), dtype)
    rgb = pixels[..., 2::-1] if bgr else pixels[..., :3]
    expected = rgb @ [0.299, 0.587, 0.114]
    np.testing.assert_allclose(colour.brightness(pixels, bgr=bgr), expected, atol=1)


@given(st.sets(st.text(min_size=1, max_size=40)))
def test_device_names_fit_and_stay_distinct(views):
    views |= {"a long name that differs late 1", "a long name that differs late 2"}
    names = {device_name("m_", view).encode("ascii") for view in views}
    assert len(names) == len(views)
    assert max(map(len, names)) <= codec.DEVICE_BYTES


@given(st.tuples(*[st.floats(-3, 3)] * 3), st.sampled_from([4, 9]))
def test_a_rotated_image_with_the_default_spacing_has_none(turn, decimals):
    steps = Rotation.from_rotvec(turn).as_matrix().round(decimals).astype(np.float32)
    for scale, expected in (1, None), (0.98, pytest.approx((0.98, 0.98), abs=1e-3)):
        placement = (*(scale * steps).ravel().tolist(), 0, 0, 0)
        assert geometry((1, 20, 30), placement, False, False).get("spacing") == expected
