"""The service's settings, as in a TOML file. See docs/config.md."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, field

from streamgate.data import Breathing, InputError, check_geometry, check_view_name
from streamgate.files.target_spec import TargetSpec
from streamgate.gating.rules import Rule, rule_from_table
from streamgate.live.network.address import shown_url
from streamgate.live.outputs.serial_url import SERIAL, parse_serial
from streamgate.protocols import wire
from streamgate.volumes.grid import check_voxel

MAX_TRAINING = 3600.0  # seconds
MAX_VOLUME_RATE = 30.0  # a second

Pixel = Annotated[int, Meta(ge=0)]


class _Table(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A TOML table in which a wrong key is an error."""


class SourceConfig(_Table, frozen=True):
    """Where frames come from. The URL's scheme picks the protocol."""

    url: str
    view: str | None = None  # the name for the frames of a protocol that has none
    clock: str | None = None  # sources that name the same clock share their time base
    peers: tuple[str, ...] = ()  # the addresses that a listening bridge accepts beyond loopback
    tick: Annotated[float, Meta(gt=0, le=1)] = 0.0025  # seconds per unit of an MRD time stamp
    server: Path | None = None  # the public key of a ZeroMQ publisher

    def __post_init__(self) -> None:
        if self.view is not None:
            check_view_name(self.view)

    @property
    def shown(self) -> str:
        return shown_url(self.url)


class ViewConfig(_Table, frozen=True):
    """What the source does not say about a view, or says wrongly."""

    delay: Annotated[float, Meta(ge=0, le=0.5)] = 0.0  # from acquisition to the frame's timestamp
    inhale: tuple[float, ...] | None = None
    breathing: Breathing | None = None
    spacing: tuple[float, ...] | None = None
    roi: tuple[tuple[Pixel, Pixel], ...] | None = None  # (start, stop) along each axis

    def __post_init__(self) -> None:
        axes = {
            len(values) for values in (self.inhale, self.spacing, self.roi) if values is not None
        }
        if len(axes) > 1 or axes - {2, 3}:
            raise InputError("inhale, spacing and roi have one entry per axis: all 2, or all 3")
        check_geometry(max(axes, default=2), self.spacing, self.inhale, None)
        if any(start >= stop for start, stop in self.roi or ()):
            raise InputError("each range of roi is [start, stop], with start below stop")


class OutputConfig(_Table, frozen=True):
    """Where the gate goes. The URL's scheme picks the protocol."""

    url: str
    peers: tuple[str, ...] = ()  # the addresses that an igtl:// output accepts beyond loopback

    def __post_init__(self) -> None:
        if self.is_serial:
            parse_serial(self.url)
            if self.peers:
                raise InputError("only an igtl:// output has peers")
        elif not self.url.startswith("igtl://"):
            raise InputError(f"an output is serial://PORT or igtl://HOST:PORT, not {self.url!r}")

    @property
    def is_serial(self) -> bool:
        return self.url.startswith(SERIAL)


class Security(_Table, frozen=True):
    key: Path | None = None  # the service's own .key_secret
    readers: tuple[Path, ...] = ()  # the public keys that may read results
    controllers: tuple[Path, ...] = ()  # and those that may use the control socket as well
    insecure: bool = False  # go beyond loopback without keys


class Config(_Table, frozen=True):
    sources: tuple[SourceConfig, ...] = field(
        default=(SourceConfig(wire.FRAMES_URL),), name="source"
    )
    views: dict[str, ViewConfig] = field(default_factory=dict, name="view")
    targets: dict[str, TargetSpec] = field(default_factory=dict, name="target")
    outputs: tuple[OutputConfig, ...] = field(default=(), name="output")
    results: str = wire.RESULTS_URL
    control: str | None = None
    igtl_output: str | None = None
    igtl_peers: tuple[str, ...] = ()  # the addresses that igtl:// outputs accept beyond loopback
    volume: tuple[str, ...] = ()  # where the live volume is published: tcp://, ipc:// or igtl://
    volume_rate: Annotated[float, Meta(gt=0, le=MAX_VOLUME_RATE)] = 5.0  # a second, at most
    volume_views: tuple[str, ...] | None = None  # these two are as for `Volumes`
    volume_voxel: float | tuple[float, ...] | None = None
    training: Annotated[float, Meta(gt=0, le=MAX_TRAINING)] = 30.0  # seconds of frame time
    method: Literal["anchored", "self-aligning"] = "anchored"
    grow: bool = True  # trusted frames extend the reference as end-exhale drifts
    breathing: Breathing | None = None  # of the views that have none of their own
    latency: Annotated[float, Meta(ge=0, le=1)] = 0.0
    max_age: Annotated[float, Meta(gt=0, le=2)] | None = None
    gate: dict[str, Any] = field(default_factory=dict)  # `rule`, and that rule's settings
    reference: Path | None = None
    record: Path | None = None
    security: Security = Security()

    def __post_init__(self) -> None:
        urls = [source.url for source in self.sources]
        if not urls or len(set(urls)) < len(urls):
            raise InputError("give at least one source, and each source once")
        if len({output.url.partition("?")[0] for output in self.outputs}) < len(self.outputs):
            raise InputError("give each output once")
        for name in *self.views, *self.targets:
            check_view_name(name)
        for name in (name for name, target in self.targets.items() if target.view is None):
            raise InputError(f"target.{name}: give the `view` in which it is marked")
        if self.volume_voxel is not None:
            check_voxel(self.volume_voxel)
        try:
            rule_from_table(self.gate)
        except InputError as error:
            raise InputError(f"gate: {error}") from None

    @property
    def rule(self) -> Rule:
        return rule_from_table(self.gate)

    @property
    def igtl_outputs(self) -> list[tuple[str, tuple[str, ...], str]]:
        """Each one's URL, peers and name in the status."""
        found = [
            (output.url, output.peers or self.igtl_peers, shown_url(output.url))
            for output in self.outputs
            if not output.is_serial
        ]
        return found + [(url, self.igtl_peers, "igtl_output") for url in [self.igtl_output] if url]

    def breathes_freely(self, view: str) -> bool:
        return (self.views.get(view, self).breathing or self.breathing) == "free"

    @property
    def control_url(self) -> str:
        """A second service on the machine takes a free port, which its status message names."""
        alone = self.results == wire.RESULTS_URL
        return self.control or (wire.CONTROL_URL if alone else "tcp://127.0.0.1:*")


def load_config(path: Path | None = None, **options: Any) -> Config:
    """The file's settings, with each option that is not None in place of the key of its name.

    Paths in the file are relative to its folder.
    """
    table: dict[str, Any] = {}
    if path is not None:
        try:
            if not (text := path.read_text("utf-8-sig")):
                raise InputError("the file is empty")
            table = to_table(_convert(tomllib.loads(text), path.parent))
        except ValueError as error:
            raise InputError(f"{path}: {error}") from None
    return _convert(table | {key: v for key, v in options.items() if v is not None}, Path())


def to_table(config: Config) -> dict[str, Any]:
    return msgspec.to_builtins(config, enc_hook=str)


def _convert(table: dict[str, Any], folder: Path) -> Config:
    def convert(value: Any, kind: Any, where: str = "") -> Any:
        try:
            return msgspec.convert(value, kind, dec_hook=lambda _, p: folder / Path(p).expanduser())
        except msgspec.ValidationError as error:
            raise InputError(where + str(error).replace("`$.", "`")) from None

    for key, kind in ("view", ViewConfig), ("target", TargetSpec):
        for name, value in table[key].items() if isinstance(table.get(key), dict) else ():
            convert(value, kind, f"{key}.{name}: ")  # msgspec does not name a dictionary's key
    return convert(table, Config)
