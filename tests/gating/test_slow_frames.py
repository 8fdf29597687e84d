import numpy as np
import pytest
from gated import column, person, run

from streamgate import Gate


@pytest.mark.parametrize("interval", [0.25, 0.5, 1, 2])
def test_an_open_gate_lapses_before_the_breath_is_far_outside_the_window(interval):
    scan, reference = person(live=120.0)
    depth = scan.truth(scan.training["mr0"].times)[:, 0]
    exhale, inhale = np.percentile(depth, [10, 95])
    results = run(Gate(reference), {"mr0": scan.render("mr0", np.arange(30, 150, interval))})
    opened = [result for result in results[10:] if result.open]
    ends = scan.truth(column(opened, "time") + column(opened, "valid_for"))[:, 0]
    assert len(opened) > 0.2 * len(results)
    assert (ends.max() - exhale) / (inhale - exhale) < 0.45


def test_twenty_interleaved_slices_are_trusted():
    scan, reference = person("mr " * 20, fps=0.36, training=100.0, live=60.0, size=96)
    assert len(reference.views) == 20
    status = column(run(Gate(reference), scan.live), "status")
    assert (
        np.isin(status, ["ok", "polarity_unknown"]).mean() > 0.99 and np.mean(status == "ok") > 0.9
    )
