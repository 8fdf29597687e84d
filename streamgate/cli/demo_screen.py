"""What `streamgate demo` shows in the terminal."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import numpy as np
from rich.console import Console
from rich.live import Live
from rich.progress import BarColumn, Progress, SpinnerColumn
from rich.text import Text

from streamgate.data import InputError, Result, Status
from streamgate.live.clients.subscriber import Subscriber

if TYPE_CHECKING:
    from streamgate_sim import Scan
    from streamgate_sim.targets import Vessel

TARGET, HOME, MARGIN = "vessel", "mr1", 3.0  # its name, the view that shows it, and mm
ROW_EVERY = 0.25  # seconds
CHART = 19  # characters, for amplitudes from -0.3 to 1.4
PATIENCE = 60.0  # seconds without a result


class Screen:
    def __init__(self, latency: float) -> None:
        self._console, self._latency = Console(highlight=False, markup=False), latency
        self._results: list[Result] = []
        self._footer = Text(style="bold")

    def keep_in_sight(self, line: str) -> None:
        """Print a line now, and hold it under the rows as they scroll. Any thread may call this."""
        self._console.print(line)
        self._footer.plain = line

    @contextmanager
    def waiting(self, doing: str) -> Iterator[None]:
        self._console.print(doing)
        with self._console.status(""):
            yield

    def introduce(self, scan: "Scan", vessel: "Vessel", frames: str, results: str) -> None:
        self._scan, self._vessel = scan, vessel
        self._console.print(f"A simulated person, in the views {', '.join(scan.views)}")
        self._console.print(f"A vessel is marked in {HOME}, and gated within {MARGIN:g} mm")
        self._console.print(f"Frames on {frames}, results on {results}")

    def show_training(self, subscriber: Subscriber) -> None:
        """Until the first frame is gated."""
        self._console.print("Training, faster than real time; the first fit compiles too")
        columns = SpinnerColumn(), "{task.description}", BarColumn(), "{task.fields[detail]}"
        with Progress(*columns, console=self._console) as progress:
            tasks = {view: progress.add_task(view, total=1, detail="") for view in self._scan.views}
            while _next(subscriber).amplitude is None:
                for name, view in (subscriber.status or {"views": {}})["views"].items():
                    if view["failure"]:
                        raise InputError(f"{name} could not be learned: {view['failure']}")
                    done = 0.99 * (view["progress"] or 1)  # the rest is the fit
                    progress.update(tasks[name], completed=done, detail=view["detail"])
            for task in tasks.values():
                progress.update(task, completed=1, detail="learned")

    def show_gating(self, subscriber: Subscriber, seconds: float) -> None:
        with Live(self._footer, console=self._console, auto_refresh=False, transient=True):
            self._show_rows(subscriber, seconds)

    def _show_rows(self, subscriber: Subscriber, seconds: float) -> None:
        self._console.print(f"Gating for {seconds:g} s; Ctrl-C stops sooner\n")
        heading = f"   s  gate    {'exhaled':<{CHART - 7}}inhaled  amplitude  true depth"
        heading += "   vessel  matches"
        self._console.print(heading, style="bold")
        first, due, shown = _next(subscriber).time, 0.0, next(iter(self._scan.views))
        while (result := _next(subscriber)).time < first + seconds:
            if result.amplitude is not None and result.targets:
                self._results.append(result)
            if result.view == shown and result.time >= first + due:
                self._console.print(self._row(result, due), soft_wrap=True)
                due += ROW_EVERY

    def _row(self, result: Result, seconds: float) -> Text:
        gate, colour = ("OPEN", "bold green") if result.open else ("closed", "dim")
        amplitude = np.nan if result.amplitude is None else result.amplitude
        length = round(np.interp(np.nan_to_num(amplitude), (-0.3, 1.4), (0, CHART)))
        depth = self._scan.truth(result.time)[0, 0]
        found = result.targets.get(TARGET)
        away = np.linalg.norm(found.offset) if found else np.nan
        matches = (f"{view} #{best[0].seq}" for view, best in (result.matches or {}).items())
        return Text.assemble(
            f"{seconds:4.1f}  ",
            (f"{gate:<8}{'=' * length:<{CHART}}", colour),
            f"{amplitude:z11.2f}{depth:z9.1f} mm{away:6.1f} mm  ",
            (", ".join(matches), "dim") if result.status == Status.OK else (result.status, "red"),
        )

    def show_agreement(self) -> None:
        if not self._results:
            return self._console.print("Stopped before any frame was gated.")
        from streamgate_sim.scoring import score

        found = score(self._scan, self._results, self._latency)
        each = ", ".join(f"{view} {r:.4f}" for view, r in found.correlation.items())
        gated = f"{found.gated_motion:.1f} mm while open, of " if found.duty_cycle else ""
        self._console.print(f"\nAgreement with the truth, over {len(self._results)} frames")
        self._console.print(
            f"  correlation with the true depth  {each}\n"
            f"  matched frames differ by         {found.match_error:.2f} mm\n"
            f"  vessel missed by                 {self._missed():.2f} mm, from any view\n"
            f"  gate open                        {found.duty_cycle:.0%} of the time, "
            f"acting {1000 * self._latency:.0f} ms ahead\n"
            f"  diaphragm motion                 {gated}{found.free_motion:.1f} mm in all"
        )

    def _missed(self) -> float:
        points = [result.targets[TARGET].point for result in self._results]
        truth = self._vessel.at([result.time for result in self._results])
        spacing = self._scan.views[HOME].geometry["spacing"]
        return float(np.linalg.norm((points - truth) * spacing, axis=1).mean())


def _next(subscriber: Subscriber) -> Result:
    if (result := subscriber.receive(PATIENCE)) is None:
        raise TimeoutError(f"the service has sent no result for {PATIENCE:g} s")
    return result
