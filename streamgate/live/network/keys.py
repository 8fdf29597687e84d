"""CURVE keys, in the certificate files that ZeroMQ's own libraries read."""

import os
import tempfile
from pathlib import Path
from typing import Any

from streamgate.data import InputError

KeyFile = str | os.PathLike[str]


def make_keys(name: Path) -> tuple[Path, Path]:
    """Write NAME.key, and NAME.key_secret that only its owner can read."""
    from zmq.auth import create_certificates  # slow to import, as it brings asyncio

    public, secret = Path(f"{name}.key"), Path(f"{name}.key_secret")
    for path in filter(Path.exists, (public, secret)):
        raise InputError(f"{path} already exists, and keys are never replaced")
    name.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=name.parent) as private:
        drafts = [Path(draft) for draft in create_certificates(private, "draft")]
        drafts[1].chmod(0o600)
        return drafts[0].rename(public), drafts[1].rename(secret)


def read_keys(path: KeyFile) -> tuple[bytes, Any]:
    """(public, secret), with None for the secret of a public key's file."""
    from zmq.auth import load_certificate

    try:
        public, secret = load_certificate(Path(path))
    except (ValueError, IndexError):
        public, secret = b"", None
    if len(public) != 40 or len(secret or public) != 40:
        raise InputError(f"{path} is not a key file from streamgate keygen")
    return public, secret
