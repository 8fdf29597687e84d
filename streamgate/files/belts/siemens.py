"""The respiratory log (.resp) of a Siemens scanner's physiological monitoring unit.

Four settings come first, then samples mixed with markers and notes, then a footer. The footer has
the start and stop on two clocks: MDH, which also stamps the images, and MPCU, which takes the
samples. Most logs state no rate, so it follows from their length.
"""

import re
from collections.abc import Sequence
from itertools import product
from pathlib import Path

import numpy as np

from streamgate.data import InputError
from streamgate.files.belts.samples import Samples, Zero, read_text
from streamgate.files.series import DAY

SETTINGS = 4
TRIGGER_ON, TRIGGER_OFF = 5000, 6000  # markers; they take up no time
# Digits come before each look-behind, which lets the search skip ahead.
NOTE = re.compile(r"5002(?<!\S5002)\s(.*?)(?:6002(?<!\S6002)(?!\S)|\Z)", re.DOTALL)
END = re.compile(r"5003(?<!\S5003)\s+(?=ECG|PULS|RESP|Log)")
STATED_RATE = re.compile(r"SAMPLES_PER_SECOND\s*=\s*([1-9]\d*)")
HARDWARE_NOTE = "uiHwRevision"  # samples before it may be those that the trigger was trained on
LAYOUTS = (50, 1), (100, 1), (200, 1), (400, 1), (400, 5)  # Hz and channels; the belt is first
STAMP_DELAY = 2.0  # seconds by which the footer's times may miss the first or last sample
CLOCK_DRIFT = 3e-4  # the most by which two quartz clocks differ in rate


def read_resp(path: Path) -> Samples:
    body, footer = [*END.split(read_text(path), maxsplit=1), ""][:2]
    if not (stamped := _span(footer, "MDH")):
        raise InputError("cut short or not a Siemens log: its footer of times is missing")
    parts = NOTE.split(body)
    stretches, notes = parts[::2], parts[1::2]
    numbers = list(map(_numbers, stretches))
    training = [i + 1 for i, note in enumerate(notes) if HARDWARE_NOTE in note][:1]
    readings = [np.concatenate(numbers)[SETTINGS:]]
    readings += [np.concatenate(numbers[after:]) for after in training]
    stated = STATED_RATE.search(" ".join(notes))
    layouts = [(int(stated[1]), 1), (int(stated[1]), 5)] if stated else LAYOUTS
    start, duration = stamped
    durations = [span[1] for span in (stamped, _span(footer, "MPCU")) if span]
    values, rate = _best_fit(readings, layouts, durations)
    # Where the clocks only drifted apart, the samples are spread to end when the scanner's did.
    stretch = duration * rate / len(values)
    interval = (stretch if abs(stretch - 1) < CLOCK_DRIFT else 1) / rate
    return Samples(start + np.arange(len(values)) * interval, values, Zero.MIDNIGHT)


def _span(footer: str, clock: str) -> tuple[float, float] | None:
    """(start, duration) in seconds."""
    stamps = re.findall(rf"Log(?:Start|Stop){clock}Time:\s*(\d+)", footer)
    if len(stamps) != 2:
        return None
    start, stop = (int(stamp) / 1000 for stamp in stamps)
    return start, (stop - start) % DAY


def _numbers(text: str) -> np.ndarray:
    if not text.strip():
        return np.empty(0, np.int64)
    try:
        numbers = np.loadtxt([text.replace("\n", " ")], np.int64, ndmin=1, comments=None)
    except ValueError:
        raise InputError("its samples must be whole numbers with spaces between them") from None
    return numbers[(numbers != TRIGGER_ON) & (numbers != TRIGGER_OFF)]


def _best_fit(
    readings: list[np.ndarray], layouts: Sequence[tuple[int, int]], durations: list[float]
) -> tuple[np.ndarray, int]:
    """The belt's values and rate, by the reading that lasts as long as the footer says."""
    fits = []
    for numbers, (rate, channels) in product(readings, layouts):
        values = numbers[::channels]
        # Among several channels, a stray marker would shift the others into the belt's place.
        if channels == 1:
            values = values[values < TRIGGER_ON]
        if len(values) and values.max() < TRIGGER_ON:
            fits += [(abs(len(values) / rate - seconds), values, rate) for seconds in durations]
    misfit, values, rate = min(fits, key=lambda fit: fit[0], default=(np.inf, readings[0], 0))
    if misfit > STAMP_DELAY + CLOCK_DRIFT * durations[0]:
        raise InputError(
            f"its {len(readings[0]):,} values do not fill its {durations[0]:.1f} s at any rate "
            "that the scanner uses, so some were lost and the others have no known time"
        )
    return values.astype(float), rate
