"""Allocations and frees by the driver: the time added to each, and the memory for their stacks."""

from contextlib import ExitStack
from functools import partial

from figures import MIB, Row, added_time, total_count, untraced_time
from workers import (
    BUILD,
    CACHE,
    ON_HEAP_DRIVER,
    SHIM,
    Worker,
    added_memory,
    bytes_on_disk,
    take_turns,
)

TRIALS = 8
EVENTS = BUILD / "bench/events"
AS_LIBRARY = f"import ctypes; ctypes.CDLL('{EVENTS}.so').main(0, None)"
PEERS = {
    "heaptrack": ["heaptrack", "--output", "heaptrack", EVENTS],
    "memray": [CACHE / "peers/bin/memray", "run", "--native", "-o", "memray", "-c", AS_LIBRARY],
}


def trial(driver, peers):
    """Returns the timed answers, and the bytes an event that each recorder left on disk."""
    commands = {"untraced": [EVENTS], "vramtrace": [EVENTS], **peers}
    with ExitStack() as stack:
        workers = {
            name: stack.enter_context(Worker(driver + command, [SHIM] * (name == "vramtrace")))
            for name, command in commands.items()
        }
        blocks = {name: partial(worker.ask, 20000) for name, worker in workers.items()}
        take_turns(blocks, 2)
        answers = take_turns(blocks, 30)
        for worker in workers.values():
            worker.finish()
        events = workers["vramtrace"].require_events(total_count(answers["vramtrace"]))
        files = {name: next(workers[name].folder.glob(f"{name}*")) for name in peers}
        files["vramtrace"] = workers["vramtrace"].trace()
        return answers, {name: bytes_on_disk(file) / events for name, file in files.items()}


def on_a_real_driver():
    """A heap profiler sees nothing of its memory, so there is no peer."""
    trials = [trial([], {})[0] for _ in range(TRIALS)]
    what = f"Time per event of the real driver ({untraced_time(*trials):,.0f} ns untraced)"
    yield Row(what, f"{added_time('vramtrace', *trials):+,.0f} ns", "", "")


def driver_events():
    trials, (sizes, *_) = zip(*(trial(ON_HEAP_DRIVER, PEERS) for _ in range(TRIALS)))
    ours, heaptrack, memray = (added_time(name, *trials) for name in ("vramtrace", *PEERS))
    yield Row(
        f"Time per driver event, 40 native frames ({untraced_time(*trials):,.0f} ns untraced)",
        f"{ours:+,.0f} ns",
        f"heaptrack {heaptrack:+,.0f} ns, memray {memray:+,.0f} ns",
        f"{ours.value / heaptrack.value:.2f}, {ours.value / memray.value:.2f}",
        "below heaptrack's",
        ours.value < heaptrack.value,
    )
    yield Row(
        "Trace on disk, those random driver events",
        f"{sizes['vramtrace']:.1f} bytes an event",
        ", ".join(f"{name} {sizes[name]:.1f}" for name in PEERS),
        ", ".join(f"{sizes['vramtrace'] / sizes[name]:.2f}" for name in PEERS),
    )


def endless_stacks():
    """The worst case for the shim's memory, which no engine comes near."""
    command = [*ON_HEAP_DRIVER, EVENTS, "endless"]
    with Worker(command) as untraced, Worker(command, [SHIM]) as traced:
        peaks = []
        for events in (200_000, 1_800_000):
            untraced.ask(events)
            traced.ask(events)
            peaks.append(added_memory(untraced, traced).peak / MIB)
        traced.require_events(2_000_000)
    early, late = peaks
    yield Row(
        "Peak memory added by a million different stacks",
        f"{late:.1f} MiB",
        f"a tenth as many: {early:.1f} MiB",
        f"{late / early:.2f}",
        "under 32 MiB; flat: at most 1.2",
        late < 32 and late <= 1.2 * early,
    )
