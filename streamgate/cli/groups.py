"""Let several commands share a group of options, which typer has no way to say."""

from collections.abc import Callable
from dataclasses import fields, is_dataclass
from functools import wraps
from inspect import Parameter, Signature, signature
from typing import Any


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show typer the fields of each parameter that is a dataclass, in that parameter's place."""
    own = signature(command).parameters
    groups: dict[str, Any] = {n: p.annotation for n, p in own.items() if is_dataclass(p.annotation)}

    @wraps(command)
    def call(**given: Any) -> None:
        for name, group in groups.items():
            given[name] = group(**{field.name: given.pop(field.name) for field in fields(group)})
        command(**given)

    parts = (signature(groups[n]).parameters.values() if n in groups else [own[n]] for n in own)
    flat = [p.replace(kind=Parameter.KEYWORD_ONLY) for part in parts for p in part]
    vars(call)["__signature__"] = Signature(flat)
    call.__annotations__ = {p.name: p.annotation for p in flat}
    return call
