"""The time added to each allocation or free by the driver, beside two heap profilers."""

from contextlib import ExitStack
from functools import partial

from figures import Row, added_time, total_count, untraced_time
from workers import BUILD, CACHE, ON_HEAP_DRIVER, SHIM, Worker, take_turns

EVENTS = BUILD / "bench/events"
AS_LIBRARY = f"import ctypes; ctypes.CDLL('{EVENTS}.so').main(0, None)"
PEERS = {
    "heaptrack": ["heaptrack", "--output", "heaptrack", EVENTS],
    "memray": [CACHE / "peers/bin/memray", "run", "--native", "-o", "memray", "-c", AS_LIBRARY],
}


def measure(driver, peers):
    commands = {"untraced": [EVENTS], "vramtrace": [EVENTS], **peers}
    with ExitStack() as stack:
        workers = {
            name: stack.enter_context(Worker(driver + command, [SHIM] * (name == "vramtrace")))
            for name, command in commands.items()
        }
        blocks = {name: partial(worker.ask, 20000) for name, worker in workers.items()}
        take_turns(blocks, 2)
        answers = take_turns(blocks, 100)
        for worker in workers.values():
            worker.finish()
        workers["vramtrace"].require_events(total_count(answers["vramtrace"]))
    return answers


def driver_events(on_gpu=False):
    # A heap profiler sees nothing of a real driver's memory.
    if on_gpu:
        real = measure([], {})
        what = f"Time per event of the real driver ({untraced_time(real):,.0f} ns untraced)"
        yield Row(what, f"{added_time(real, 'vramtrace'):+,.0f} ns", "", "", "nothing", True)
        return
    answers = measure(ON_HEAP_DRIVER, PEERS)
    ours, heaptrack, memray = (added_time(answers, name) for name in ("vramtrace", *PEERS))
    yield Row(
        f"Time per driver event, 40 native frames ({untraced_time(answers):,.0f} ns untraced)",
        f"{ours:+,.0f} ns",
        f"heaptrack {heaptrack:+,.0f} ns, memray {memray:+,.0f} ns",
        f"{ours.value / heaptrack.value:.2f}, {ours.value / memray.value:.2f}",
        "below heaptrack's",
        ours.value < heaptrack.value,
    )
