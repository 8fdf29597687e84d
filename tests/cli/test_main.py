import subprocess
import sys
from importlib.metadata import version

import numba
from live import finished

from streamgate.cli.compiling import compile_notice


def test_the_version():
    assert finished("--version") == (0, f"streamgate {version('streamgate')}\n")


def test_help_does_not_wait_for_the_compiler():
    line = [sys.executable, "-X", "importtime", "-m", "streamgate", "--help"]
    done = subprocess.run(line, capture_output=True, text=True, check=True)
    assert "analyse" in done.stdout and "typer" in done.stderr and "numba" not in done.stderr


def test_compiling_is_announced_once_and_only_when_it_happens(capsys):
    double = numba.njit(lambda x: 2 * x)
    for notices in 1, 0:
        with compile_notice():
            double(1), double(1.0)
        assert capsys.readouterr().err.count("Compiling") == notices
