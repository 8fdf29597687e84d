"""Choose the reader for a belt's file."""

from pathlib import Path

from streamgate.data import InputError
from streamgate.files.belts.bids import read_physio
from streamgate.files.belts.samples import Samples
from streamgate.files.belts.siemens import read_resp
from streamgate.files.belts.table import read_table
from streamgate.files.belts.varian import read_vxp

ONE_SIGNAL = {".resp": read_resp, ".vxp": read_vxp}


def read_samples(path: Path, column: str | None) -> Samples:
    """`column` names one signal among several."""
    if reader := ONE_SIGNAL.get(path.suffix.lower()):
        if column is not None:
            raise InputError("it has only one breathing signal, so leave out --belt-column")
        return reader(path)
    is_bids = path.name.lower().endswith((".tsv.gz", "_physio.tsv"))
    return read_physio(path, column) if is_bids else read_table(path, column)
