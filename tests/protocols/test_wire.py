import random

import msgpack
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from streamgate import InputError, Match, Result, Status
from streamgate.data import Frame
from streamgate.protocols import wire

HEADER = {"v": 1, "view": "liver", "seq": 3, "time": 1.5, "shape": [8, 9], "dtype": "<u2"}


def message(**changes):
    return [b"frame/liver/", msgpack.packb(HEADER | changes), bytes(144)]


@given(
    arrays.arrays(
        arrays.integer_dtypes() | arrays.unsigned_integer_dtypes() | arrays.floating_dtypes(),
        arrays.array_shapes(min_dims=2, max_dims=3, min_side=8, max_side=10),
    ),
    st.text(st.characters(categories=["L", "N", "Zs"]), min_size=1, max_size=20),
)
def test_a_frame_survives_the_wire(pixels, view):
    sent = Frame(view, 7, 0.25, pixels.T, (1.5,) * pixels.ndim, None, "room", np.eye(4))
    got = wire.decode_frame([bytes(part) for part in wire.encode_frame(sent)])
    np.testing.assert_array_equal(got.pixels, pixels.T, strict=True)
    assert (got.view, got.seq, got.time, got.clock) == (view, 7, 0.25, "room")
    assert got.spacing == sent.spacing and (got.affine == np.eye(4)).all()


def test_unknown_keys_and_whole_floats_are_accepted():
    frame = wire.decode_frame(message(probe={"depth": [1]}, seq=3.0, shape=[8.0, 9.0], time=2))
    assert (frame.seq, frame.time, frame.pixels.shape) == (3, 2.0, (8, 9))


@pytest.mark.parametrize(
    ("parts", "cause"),
    [
        (message()[:2], "3 parts"),
        ([b"frame/liver/", b"\xc1", b""], "msgpack"),
        ([b"frame/liver/", msgpack.packb([1]), b""], "map"),
        (message(v=2), "version 1"),
        (message(view="lung"), "topic"),
        ([b"frame/a/b/", *message(view="a/b")[1:]], "view name"),
        (message(seq=-1), "seq"),
        (message(time=float("nan")), "`time`"),
        (message(time=1.7e18), "`time`"),
        (message(shape=[8, 10]), "160 bytes, not 144"),
        (message(shape=[8, 9, 3]), "grey"),
        (message(shape=[2**40, 2**40]), "MiB"),
        (message(dtype="O"), "dtype"),
        (message(dtype="<c8"), "dtype"),
        (message(spacing=[1, 0]), "positive"),
        (message(inhale=[1]), "inhale"),
        (message(affine={"a": 1}), "`affine`"),
        (message(pad="x" * 2**16), "65536 bytes"),
    ],
)
def test_a_bad_message_is_refused_with_its_cause(parts, cause):
    with pytest.raises(InputError, match=cause):
        wire.decode_frame(parts)


def test_a_result_survives_the_wire():
    matches = {"lung": [Match(4, 14, 0.5, 0.01, True)]}
    sent = Result("liver", 1.0, 0.0, Status.OK, True, 0.3, "id", np.float32(0.5), (0.5, 0), matches)
    topic, body = wire.encode_result(sent)
    plain = msgpack.unpackb(body)
    assert topic == b"result/liver/" and plain["status"] == "ok" and plain["phase"] is None
    assert plain["matches"]["lung"] == [
        {"index": 4, "seq": 14, "time": 0.5, "distance": 0.01, "good": True}
    ]
    got = wire.decode_result(wire.unpack(body))
    assert (got.matches, got.amplitude, got.status) == (matches, 0.5, Status.OK)


def test_100_000_fuzzed_messages_are_decoded_or_refused():
    rng, good = random.Random(0), message(spacing=[1, 2], inhale=[1, 0], clock="c")
    deep = []
    for _ in range(400):
        deep = [deep]
    values = [None, True, -1, 0, 8, 2**64 - 1, 1e308, float("inf"), float("nan"), "", "<u2", "é"]
    values += [b"\xff", [], {}, {1: 2}, msgpack.ExtType(1, b""), msgpack.Timestamp(1), deep]
    keys, accepted = [*HEADER, "spacing", "inhale", "clock", "affine"], 0
    for count in range(100_000):
        parts = list(good)
        if count % 4 == 0:
            value = rng.choice([rng.choice(values), rng.choices(values, k=rng.randrange(5))])
            parts = message(**{rng.choice(keys): value})
        elif count % 4 == 1:
            parts = [rng.randbytes(rng.randrange(40)) for _ in range(rng.choice([0, 1, 3, 3, 4]))]
        else:
            part = bytearray(parts[which := rng.choice([0, 1, 1, 1, 2])])
            at = rng.randrange(len(part))
            part[at : at + rng.choice([0, 1, 1, 99])] = rng.randbytes(rng.choice([0, 1, 1, 5]))
            parts[which] = bytes(part)
        try:
            frame = wire.decode_frame(parts)
        except InputError:
            assert not parts or wire.view_of(parts[0]) != ""
        else:
            accepted += 1
            assert frame.pixels.nbytes == len(parts[2]) and np.isfinite(frame.time)
        if count % 1000 == 0:
            assert wire.decode_frame(good).spacing == (1, 2)
    assert 1000 < accepted < 50_000
