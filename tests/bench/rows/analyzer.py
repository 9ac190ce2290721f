"""`vramtrace report` on a run that ends out of memory, and on one ten times as long."""

import json
import subprocess
from functools import partial

from figures import MIB, Row, median_of
from rows.driver import EVENTS
from workers import BUILD, ON_HEAP_DRIVER, SHIM, BenchError, Worker, take_turns

SHORT = 5_000_000
# Room for every event: the analyzer skips those that a wrapped trace has dropped.
RECORDER = [*ON_HEAP_DRIVER, "VRAMTRACE_MAX_MB=8192", EVENTS, "oom"]


def analyze(trace):
    # A child of this process would start with Python's own size as its peak.
    command = ["time", "--format", "%U %S %M", BUILD / "vramtrace", "report", "--format", "json"]
    result = subprocess.run([*command, trace], capture_output=True, check=True, text=True)
    report = json.loads(result.stdout)
    if report["verdict"]["outcome"] != "oom":
        raise BenchError(f"{trace} does not end out of memory")
    user, system, kib = map(float, result.stderr.split()[-3:])
    return {"events": report["events"], "seconds": user + system, "bytes": kib * 1024}


def analyzer():
    with Worker(RECORDER, [SHIM]) as short, Worker(RECORDER, [SHIM]) as long:
        for worker, events in (short, SHORT), (long, 10 * SHORT):
            worker.ask(events)
            worker.finish()
        runs = take_turns({w: partial(analyze, w.trace()) for w in (short, long)}, 3)
    rates = {
        worker: median_of([run["events"] / run["seconds"] / 1e6 for run in runs[worker]])
        for worker in runs
    }
    peaks = {worker: max(run["bytes"] for run in runs[worker]) / MIB for worker in runs}
    yield Row(
        f"Analyzer, {10 * SHORT // 10**6} million events",
        f"{rates[long]:.1f} million a second",
        f"a tenth as many: {rates[short]:.1f}",
        f"{10 * rates[short].value / rates[long].value:.1f} times as long",
        "10 million; at most 12 times",
        min(rate.value for rate in rates.values()) >= 10
        and rates[short].value <= 1.2 * rates[long].value,
    )
    yield Row(
        "Analyzer's peak memory on those",
        f"{peaks[long]:.1f} MiB",
        f"a tenth as many: {peaks[short]:.1f} MiB",
        f"{peaks[long] / peaks[short]:.2f}",
        "flat: at most 1.2",
        peaks[long] <= 1.2 * peaks[short],
    )
