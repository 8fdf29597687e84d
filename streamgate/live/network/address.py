"""A source's URL: what may be shown of it, where it points, and who may connect."""

import ipaddress
import re
import socket
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import urlsplit

from streamgate.data import InputError

LOCAL_SCHEMES = "ipc", "v4l2", "dshow", "avfoundation"  # they name a file or a device
LOOPBACK = ipaddress.IPv4Network("127.0.0.0/8")


class Address(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"


def shown_url(url: str) -> str:
    """The URL as far as it may be shown. A password or token can be anywhere but in the host."""
    scheme, mark, rest = url.partition("://")
    if not mark:
        return "..."
    if scheme.lower() in LOCAL_SCHEMES:
        return url
    before, _, rest = rest.rpartition("@")
    if set(before) & set("/?#"):  # the @ may be in a password, or in a path or query
        return f"{scheme}://..."
    host = re.split("[/?#;]", rest)[0]
    return (
        f"{scheme}://{host}"
        if re.fullmatch(r"(\[.*\]|[^:]*)(:\d*|:\*)?", host)
        else f"{scheme}://..."
    )


def parse(url: str, default_port: int, options: Sequence[str] = ()) -> Address:
    """The host is loopback unless it is given. `options` are the queries that are allowed."""
    try:
        parts = urlsplit(url)
        host = {None: "127.0.0.1", "*": "0.0.0.0"}.get(parts.hostname, parts.hostname or "")
        port = default_port if parts.port is None else parts.port
        host.encode("idna")
    except ValueError:
        raise InputError(f"{shown_url(url)!r} has no valid host and port") from None
    if parts.path.strip("/") or "@" in parts.netloc or parts.query not in ("", *options):
        endings = "".join(f", with or without ?{option}" for option in options)
        raise InputError(f"{shown_url(url)!r} should be {parts.scheme}://HOST:PORT{endings}")
    return Address(host, port)


def listening(
    address: Address, peers: Sequence[str]
) -> tuple[Address, list[ipaddress.IPv4Network]]:
    """The numeric address to bind, and the networks to accept: `peers`, or else loopback."""
    try:
        host = socket.gethostbyname(address.host)
    except OSError as error:
        raise InputError(f"cannot listen on {address}: {error.strerror}") from None
    if not peers and ipaddress.ip_address(host) not in LOOPBACK:
        raise InputError(
            f"{address} can be reached from other machines, and its protocol has no "
            "authentication: list the addresses that may connect as its peers"
        )
    try:
        networks = [ipaddress.IPv4Network(peer) for peer in peers]
    except ValueError as error:
        raise InputError(f"a peer is an IPv4 address or network: {error}") from None
    return Address(host, address.port), networks or [LOOPBACK]
