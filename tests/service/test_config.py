from pathlib import Path

import pytest

from streamgate import DutyCycle, InputError
from streamgate.live.config import SourceConfig, load_config

EXAMPLES = sorted((Path(__file__).parents[2] / "configs").glob("*.toml"))


def test_the_examples_load():
    assert [load_config(path).latency for path in EXAMPLES] == [0.3, 0.3, 0.1]
    assert load_config(EXAMPLES[2]).rule == DutyCycle(0.35)


def test_options_replace_the_file_whose_paths_are_relative_to_it(tmp_path):
    path = tmp_path / "run.toml"
    path.write_bytes(b'\xef\xbb\xbftraining = 10\r\nlatency = 0.2\r\nreference = "a.npz"\r\n')
    config = load_config(path, training=5.0, latency=None, record="b.mcap")
    assert (config.training, config.latency) == (5, 0.2)
    assert (config.reference, config.record) == (tmp_path / "a.npz", Path("b.mcap"))


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("trainig = 3", "trainig"),
        ("training = 0", "training"),
        ("training = nan", "training"),
        ('training = "30"', "training"),
        ("latency = 300", "latency"),
        ("reference = 3", "reference"),
        ("training = ", "line 1"),
        ('method = "pca"', "method"),
        ("[[source]]\nview = 'a'", "url"),
        ("[[source]]\nurl = 'tcp://a:1'\nport = 1", "port"),
        ("[view.liver]\ninhale = [0, 0]", "view.liver: inhale"),
        ("[view.liver]\nspacing = [1]", "view.liver.*axis"),
        ("[view.liver]\nroi = [[9, 1], [0, 9]]", "view.liver.*roi"),
        ("[view.liver]\ndelai = 1", "view.liver.*delai"),
        ("[view.'a/b']", "view name"),
        ("[gate]\nrule = 'fase'", "gate.*fase"),
        ("[gate]\nshare = 0.3", "gate.*share"),
        ("[gate]\nrule = 'phase'\nstart = 0.3", "gate.*stop"),
        ("[gate]\nlow = 0.5", "gate.*low"),
    ],
)
def test_a_wrong_key_or_value_is_named(tmp_path, text, named):
    (path := tmp_path / "run.toml").write_text(text + "\n")
    with pytest.raises(InputError, match=f"run.toml: .*{named}"):
        load_config(path)


def test_a_second_service_does_not_take_the_first_ones_control_port():
    assert load_config().control_url == "tcp://127.0.0.1:5557"
    assert load_config(results="tcp://127.0.0.1:6000").control_url == "tcp://127.0.0.1:*"


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("rtsp://me:s3/c@ret@cam/live", "rtsp://..."),
        ("rtsp://me:s3c@ret@cam:554/live", "rtsp://cam:554"),
        ("rtsp://cam/live?password=s3cret", "rtsp://cam"),
        ("https://cam/s3cret/live", "https://cam"),
    ],
)
def test_a_source_is_shown_without_its_secrets(url, shown):
    assert SourceConfig(url).shown == shown
