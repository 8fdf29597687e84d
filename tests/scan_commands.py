"""Simulated scans as files, and the commands that take them, run in this process."""

import csv
from importlib import import_module

import numpy as np
import typer
from typer.testing import CliRunner


def save(folder, clips, keys=("times", "affine", "clock")):
    """An .npz file for each view."""
    for view, clip in clips.items():
        np.savez(folder / f"{view}.npz", frames=clip.frames, **{k: getattr(clip, k) for k in keys})
    return [folder / f"{view}.npz" for view in clips]


def invoke(name, *arguments):
    """What the command printed. Its InputError is raised."""
    app = typer.Typer()
    app.command()(import_module(f"streamgate.cli.{name}").command)
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def column(table, name):
    return np.array([float(row[name] or "nan") for row in table])
