"""What `analyse` goes through: a scan gated now, or a recorded run gated again."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from streamgate.data import Clip, Result
from streamgate.files.analysis import gate_clips
from streamgate.gating.reference import Reference
from streamgate.gating.rules import Rule


@dataclass
class Run:
    count: int  # of results
    views: list[str]  # that can be matched to
    latency: float
    rule: Rule | None  # None where it changed on the way
    results: Iterator[Result] = field(init=False)
    reference: Reference = field(init=False)  # the last, once `results` has been gone through

    @classmethod
    def of_scan(
        cls, reference: Reference, clips: Mapping[str, Clip], latency: float, rule: Rule
    ) -> "Run":
        clips = {view: clip for view, clip in clips.items() if view in reference.views}
        run = cls(sum(map(len, clips.values())), list(reference.views), latency, rule)
        run.reference = reference
        run.results = gate_clips(reference, clips, latency=latency, rule=rule)
        return run

    @classmethod
    def of_recording(cls, path: Path) -> "Run | None":
        """None where the recording holds only frames, or ended before anything was learned."""
        from streamgate.files.recording import entries
        from streamgate.files.rerun import rerun
        from streamgate.stream.config import load_config

        views: dict[str, None] = {}
        count, settings, steady = 0, {}, True
        for kind, message, _ in entries(path):
            count += kind == "result"
            if kind == "config" and message["gated"]:
                settings = message["config"]
            elif kind == "reference":
                views |= dict.fromkeys(message.get("views", ()))
            elif kind == "event" and message["kind"] == "rule":
                steady = False
        if not (settings and views):
            return None
        config = load_config(**settings)
        run = cls(count, list(views), config.latency, config.rule if steady else None)

        def results() -> Iterator[Result]:
            for item in rerun(path):
                if isinstance(item, Reference):
                    run.reference = item
                else:
                    yield item

        run.results = results()
        return run
