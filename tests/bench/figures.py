"""Estimates with their spread, and the rows of the table."""

import math
import statistics
from typing import NamedTuple

MIB = 1 << 20

# Student's t at 97.5%, by degrees of freedom; beyond these, the last is a little cautious.
STUDENT = [math.inf, 12.71, 4.30, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26, 2.23]


class Estimate(NamedTuple):
    """A value, and half the width of its 95% confidence interval."""

    value: float
    spread: float

    def __format__(self, style):
        return f"{self.value:{style}} ± {self.spread:{style.lstrip('+')}}"


class Row(NamedTuple):
    what: str
    ours: str
    peer: str
    ratio: str
    required: str = ""
    met: bool = True

    def __str__(self):
        result = "**missed**" if not self.met else "met" if self.required else ""
        return "| " + " | ".join([*self[:-1], result]) + " |"


HEADING = "| What | vramtrace | Beside | Ratio | Required | Result |\n|---|---|---|---|---|---|"


def mean_of(samples):
    student = STUDENT[min(len(samples), len(STUDENT)) - 1]
    error = statistics.stdev(samples) / math.sqrt(len(samples))
    return Estimate(statistics.mean(samples), student * error)


def median_of(samples):
    """The interval comes from ranks, so a disturbed round counts for no more than any other."""
    ordered = sorted(samples)
    rank = max(0, int(len(ordered) / 2 - 0.98 * math.sqrt(len(ordered))))
    return Estimate(statistics.median(ordered), (ordered[-1 - rank] - ordered[rank]) / 2)


def times_each(answers):
    return [answer["ns"] / answer["count"] for answer in answers]


def untraced_time(*trials):
    return statistics.median(time for trial in trials for time in times_each(trial["untraced"]))


def added_time(name, *trials):
    """Nanoseconds more than untraced for each thing counted, comparing within each round.

    A process keeps the luck of its memory layout for life, so where the contenders are separate
    processes, it takes several trials with new ones to show the spread.
    """
    estimates = []
    for trial in trials:
        pairs = zip(times_each(trial[name]), times_each(trial["untraced"]))
        estimates.append(median_of([traced - untraced for traced, untraced in pairs]))
    return mean_of([each.value for each in estimates]) if len(trials) > 1 else estimates[0]


def total_count(answers):
    return sum(answer["count"] for answer in answers)
