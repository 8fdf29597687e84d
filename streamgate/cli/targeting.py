"""The options that mark targets, and that gate on one."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from streamgate.cli.scan_options import numbers
from streamgate.data import InputError, Target
from streamgate.files.target_spec import TargetSpec
from streamgate.gating.rules import TargetWindow

if TYPE_CHECKING:
    from streamgate.reference.model import Reference

PANEL = "Targets"
Margin = Annotated[
    str | None,
    typer.Option(
        metavar="[NAME=]MM",
        help="Gate on the target, within so many mm of its planned place, or MM,MM for each axis.",
        rich_help_panel=PANEL,
    ),
]
Radius = Annotated[
    float,
    typer.Option(metavar="MM", help="Of the tissue that moves with it.", rich_help_panel=PANEL),
]


def margin_rule(text: str) -> TargetWindow:
    name, _, sides = text.rpartition("=")
    margins = numbers("--margin", sides, "3")
    return TargetWindow(name, margins[0] if len(margins) == 1 else tuple(margins))


def parse_target(text: str, radius: float) -> tuple[str, TargetSpec]:
    """From [NAME=][VIEW:]ROW,COLUMN[@FRAME], or the same with a mask's file for the point."""
    name, named, place = text.partition("=")
    name, place = (name.strip(), place) if named and not Path(text).is_file() else ("target", text)
    frame: Any = None
    if numbered := re.fullmatch(r"(.*)@\s*(\d+|exhale)\s*", place):
        place, frame = numbered[1], int(numbered[2]) if numbered[2].isdigit() else "exhale"
    view, _, last = ("", "", place) if Path(place).is_file() else place.rpartition(":")
    if Path(last).expanduser().is_file():
        return name, TargetSpec(view or None, None, Path(last).expanduser(), frame, radius)
    point = numbers("a target", last, "84,61.5, or a mask file that exists")
    return name, TargetSpec(view or None, tuple(point), None, frame, radius)


@dataclass
class Targeting:
    target: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[NAME=][VIEW:]ROW,COLUMN[@FRAME]",
            help="Track this pixel of the reference's first training frame, or of FRAME: a number, "
            "or exhale. A NIfTI or picture mask can stand for the pixel. Repeat it for several.",
            rich_help_panel=PANEL,
        ),
    ] = None
    radius: Radius = Target.radius

    def __post_init__(self) -> None:
        parsed = [parse_target(text, self.radius) for text in self.target or ()]
        self.specs = dict(parsed)
        if len(self.specs) < len(parsed):
            raise InputError("give each target a name of its own, as in --target tumour=84,61.5")

    @property
    def files(self) -> list[Path]:
        return [spec.mask for spec in self.specs.values() if spec.mask]

    def mark(self, reference: "Reference") -> "Reference":
        from streamgate.reference.targets.marking import mark  # brings numba

        views = reference.geometry
        return mark(reference, {name: spec.target(views) for name, spec in self.specs.items()})
