"""The time added to each tensor, beside PyTorch's own recorder."""

import sys
from functools import partial

from figures import Row, added_time, total_count, untraced_time
from rows.engine import DECODE
from workers import BUILD, ON_SIMULATOR, SHIM, WORKLOADS, Worker, take_turns

TRIALS = 6
LIVE_TENSORS = 512  # which the loop never frees


def row(where, *trials):
    ours, peer = added_time("vramtrace", *trials), added_time("pytorch", *trials)
    return Row(
        f"Time per tensor, {where} ({untraced_time(*trials):,.0f} ns untraced)",
        f"{ours:+,.0f} ns",
        f"PyTorch {peer:+,.0f} ns",
        f"{ours.value / peer.value:.3f}",
        "at most 0.167",
        ours.value <= peer.value / 6,
    )


def loop_trial(python):
    loop = [*python, WORKLOADS / "tensor_loop.py"]
    with Worker(loop) as untraced, Worker(loop, [SHIM]) as ours, Worker([*loop, "record"]) as peer:
        workers = {"untraced": untraced, "vramtrace": ours, "pytorch": peer}
        blocks = {name: partial(worker.ask, 4096) for name, worker in workers.items()}
        take_turns(blocks, 4)
        answers = take_turns(blocks, 40)
        ours.require_events(2 * total_count(answers["vramtrace"]) - LIVE_TENSORS)
    return answers


def in_a_loop(on_gpu=False):
    python = [sys.executable] if on_gpu else [*ON_SIMULATOR, "python"]
    yield row("in a loop", *(loop_trial(python) for _ in range(TRIALS)))


def in_vllm():
    with Worker(DECODE, [BUILD / "bench/switch.so", SHIM]) as engine:
        engine.receive()
        names = ["untraced", "vramtrace", "pytorch"]
        steps = {name: partial(engine.ask, f"decode {name}") for name in names}
        take_turns(steps, 10)
        answers = take_turns(steps, 600)
        engine.require_events(2 * total_count(answers["vramtrace"]))
    yield row("in vLLM's decoding", answers)
