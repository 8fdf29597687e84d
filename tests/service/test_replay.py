from itertools import islice

import numpy as np
import pytest
from live import ANY_PORT, PATIENCE, until

from streamgate import Clip, InputError, Publisher
from streamgate.live.clients.replay import replay, schedule
from streamgate.live.config import SourceConfig
from streamgate.live.sources.sources import Sources


def clip(times, clock=None):
    return Clip(np.zeros((len(times), 8, 8)), times, clock=clock)


def starts(**clips):
    return {turn.view: turn.due for turn in schedule(clips) if turn.index == 0}


def test_only_clips_on_one_clock_keep_their_places():
    assert starts(a=clip([5, 6], "c"), b=clip([9, 10], "c"), c=clip([70, 71])) == {
        "a": 0,
        "b": 4,
        "c": 0,
    }


def test_a_long_wait_between_series_is_cut():
    assert starts(a=clip([0, 2], "c"), b=clip([900, 901], "c")) == {"a": 0, "b": 3}


def test_in_a_loop_time_and_seq_keep_counting_and_files_do_not_share_a_clock():
    clips, got = {"a": clip([0, 0.5, 1]), "b": clip([0, 0.5, 1])}, []
    with Publisher(ANY_PORT) as publisher, Sources([SourceConfig(publisher.url)]) as sources:
        publisher.wait(PATIENCE)
        list(islice(replay(clips, publisher, speed=np.inf, loop=True), 16))
        until(lambda: got.extend(sources.receive(0.1)) or len(got) == 16)
        with pytest.raises(InputError, match="late"):
            next(replay(clips, publisher, speed=0.5))
    assert [(f.seq, f.time) for f in got if f.view == "a"] == [(i, i / 2) for i in range(8)]
    assert got[0].clock != got[1].clock
