"""What `analyse` can export, and under which names. A view's name is never part of one."""

from enum import StrEnum

BREATHS, OPENINGS = "breaths.csv", "openings.csv"


class Export(StrEnum):
    VXP = "vxp"
    BIDS = "bids"

    def names(self, number: int) -> list[str]:
        """Of the files of the course with this number, counted from 1."""
        if self == Export.VXP:
            return [f"trace{number}.vxp"]
        return [f"recording-trace{number}_physio{ending}" for ending in (".tsv.gz", ".json")]
