"""A reference as its difference from an earlier one: most of it stays when a view joins."""

import io
from dataclasses import replace

from streamgate.gating.reference import Reference


def pack_changes(old: Reference | None, new: Reference) -> tuple[list[str], memoryview]:
    """The names of all views in order, and an archive of those that differ from `old`."""
    before = old.views if old else {}
    changed = {name: view for name, view in new.views.items() if before.get(name) is not view}
    archive = io.BytesIO()
    replace(new, views=changed).save(archive)
    return list(new.views), archive.getbuffer()


def unpack_changes(old: Reference | None, names: list[str], archive: bytes) -> Reference:
    part = Reference.load(io.BytesIO(archive))
    views = {**(old.views if old else {}), **part.views}
    return replace(part, views={name: views[name] for name in names})
