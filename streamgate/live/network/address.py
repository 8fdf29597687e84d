"""A source's URL: what may be shown of it, where it points, and who may connect."""

import ipaddress
import re
import socket
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import urlsplit

from streamgate.data import InputError

LOCAL_SCHEMES = "ipc", "v4l2", "dshow", "avfoundation"  # they name a file or a device

Network = ipaddress.IPv4Network | ipaddress.IPv6Network
LOOPBACK: dict[int, Network] = {
    4: ipaddress.ip_network("127.0.0.0/8"),
    6: ipaddress.ip_network("::1"),
}


class Address(NamedTuple):
    host: str
    port: int

    @property
    def ipv6(self) -> bool:
        return ":" in self.host

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if self.ipv6 else f"{self.host}:{self.port}"


def check_ipv6(url: str) -> bool:
    """Whether the URL's host is an IPv6 address. Without IPv6, a client would wait for ever."""
    if not url.partition("://")[2].startswith("["):
        return False
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        raise InputError(
            f"{shown_url(url)} needs IPv6, which this machine lacks; use an IPv4 address, such as "
            "127.0.0.1 for [::1]"
        ) from None
    return True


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
    check_ipv6(url)
    return Address(host, port)


def listening(address: Address, peers: Sequence[str]) -> tuple[Address, list[Network]]:
    """The numeric address to bind, and the networks to accept: `peers`, or else loopback."""
    try:
        host = ipaddress.ip_address(
            address.host if address.ipv6 else socket.gethostbyname(address.host)
        )
    except OSError as error:
        raise InputError(f"cannot listen on {address}: {error.strerror}") from None
    if not peers and not host.is_loopback:
        raise InputError(
            f"{address} can be reached from other machines, and its protocol has no "
            "authentication: list the addresses that may connect as its peers"
        )
    try:
        networks = [ipaddress.ip_network(peer) for peer in peers]
    except ValueError as error:
        raise InputError(f"a peer is an IPv4 or IPv6 address or network: {error}") from None
    if any(network.version != host.version for network in networks):
        raise InputError(f"{address} takes only IPv{host.version} connections, so list such peers")
    return Address(str(host), address.port), networks or [LOOPBACK[host.version]]
