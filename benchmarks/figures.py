"""What a benchmark reports, and how it takes its times."""

import re
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median


@dataclass(frozen=True)
class Figure:
    work: str
    value: float
    unit: str
    basis: str
    at_least: float | None = None
    at_most: float | None = None

    @property
    def is_met(self):
        return (self.at_least or 0) <= self.value <= (self.at_most or float("inf"))

    def as_row(self):
        limits = {"at least": self.at_least, "at most": self.at_most}
        target = "".join(f"{words} {limit}{self.unit}" for words, limit in limits.items() if limit)
        value = f"{self.value:.3g}{self.unit}" + ("" if self.is_met else ", **missed**")
        return f"| {self.work} | {value} | {target} | {self.basis} |"


def seconds_for(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def in_turns(*measures, rounds=3):
    """The median of each measure. They take turns, so that a slow spell of the machine falls on all alike."""
    return [median(each) for each in zip(*([measure() for measure in measures] for _ in range(rounds)), strict=True)]


def peak_megabytes(pid):
    peak = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(peak[1]) / 1024 if peak else 0  # a process that has ended shows none


def cost_of(process, meanwhile=lambda: time.sleep(0.05)):
    """Waits for a command that has just been started. Gives its seconds and its peak megabytes."""
    started, peak = time.perf_counter(), 0
    while process.poll() is None:
        peak = max(peak, peak_megabytes(process.pid))
        meanwhile()
    assert process.returncode == 0
    return time.perf_counter() - started, peak
