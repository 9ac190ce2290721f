"""Allocates through ctypes, then ends in the way that its argument names."""

import contextlib
import ctypes
import functools
import json
import logging
import multiprocessing
import operator
import os
import signal
import sys
import threading
import time
import traceback
from types import SimpleNamespace

MIB = 1 << 20
TOO_MUCH = 1 << 42
cuda = ctypes.CDLL("libcuda.so.1")


def start():
    context = ctypes.c_void_p()
    assert cuda.cuInit(0) == 0
    assert cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
    assert cuda.cuCtxSetCurrent(context) == 0


def raw_allocate(size):
    return cuda.cuMemAlloc_v2(ctypes.byref(ctypes.c_uint64()), ctypes.c_size_t(size))


def allocate(size):
    if raw_allocate(size):
        raise RuntimeError("CUDA error: out of memory")


def load_weights(size):
    allocate(size)


def allocate_kv_cache(size):
    allocate(size)


def fail_and_print_stack():
    """Prints Python's own account of the stack at the failing call, innermost first."""
    result, stack = raw_allocate(TOO_MUCH), traceback.extract_stack()
    print(json.dumps([[f.filename, f.name, f.lineno] for f in reversed(stack)]), flush=True)
    return result


class Layer:
    def __init__(self, depth):
        self.result = descend(depth - 1) if depth else None


def größe_生成器():
    yield fail_and_print_stack()


def descend(depth):
    return Layer(depth).result if depth else next(größe_生成器())


def stack():
    for _ in range(200):  # lets the interpreter specialise the calls
        Layer(0)
    thread = threading.Thread(target=lambda: (start(), descend(150)))
    thread.start()
    thread.join()
    sys.exit(1)


def reused_code():
    """Each function is freed before the next is made, so they tend to share an address."""
    start()
    for name in ["load_weights_0", "fill_kv_cache0"] * 20:
        scope = {"allocate": allocate}
        exec(f"def {name}(): allocate({2 * MIB})\n{name}()", scope)
        scope.clear()


def oom():
    start()
    load_weights(100 * MIB)
    allocate_kv_cache(TOO_MUCH)


def marked():
    start()
    shim = ctypes.CDLL(None)
    for mark in [b"speculative", b"load"]:
        shim.vramtrace_push_mark(mark)
        load_weights(100 * MIB)
        shim.vramtrace_pop_mark()


def wrapped():
    try:
        oom()
    except RuntimeError as error:
        raise ValueError("engine failed: canary-prompt") from error
    finally:
        allocate(MIB)


def swallowed():
    try:
        oom()
    except RuntimeError:
        logging.exception("worker failed")


def recovered():
    swallowed()
    allocate_kv_cache(50 * MIB)


def unrelated():
    recovered()
    raise KeyError("canary-prompt")


def refuse():
    raise ValueError("No available memory for the cache blocks. Try increasing it.")


def refused():
    start()
    load_weights(100 * MIB)
    try:
        refuse()
    except ValueError:
        logging.exception("engine failed")
    raise AttributeError("during shutdown")


def idle_worker(ready, done):
    start()
    load_weights(100 * MIB)
    ready.set()
    done.wait(60)


def refused_by_parent():
    ready, done = multiprocessing.Event(), multiprocessing.Event()
    worker = multiprocessing.Process(target=idle_worker, args=(ready, done), daemon=True)
    worker.start()
    ready.wait(60)
    refuse()


def dismissal():
    ready, done = multiprocessing.Event(), multiprocessing.Event()
    worker = multiprocessing.Process(target=idle_worker, args=(ready, done))
    worker.start()
    ready.wait(60)
    worker.kill()


def outlived(work):
    """As on Ray: the worker logs its failure, and is still there after its driver has died."""
    failed, tell = os.pipe()
    if os.fork() == 0:
        globals()[work]()
        os.write(tell, b".")
        for _ in range(6000):
            if not os.path.exists("down"):
                time.sleep(0.01)
        os._exit(0)
    os.read(failed, 1)
    raise RuntimeError("a task failed")


def in_child(method):
    child = multiprocessing.get_context(method).Process(target=oom)
    child.start()
    child.join()
    print(child.pid)
    raise RuntimeError("Engine core initialization failed")


def worker_error(message):
    start()
    load_weights(100 * MIB)
    try:
        raise RuntimeError(message)
    except RuntimeError:
        logging.exception("worker failed")


def child_killed(kills):
    if os.fork() == 0:
        start()
        for name in ["tree/memory.events", "tree/memory/memory.oom_control"]:
            with open(name, "w") as events:
                events.write(f"oom 0\noom_kill {kills}\n")
        os.kill(os.getpid(), signal.SIGKILL)
    os.wait()
    raise RuntimeError("Engine core initialization failed")


def interrupted():
    """The signal is still pending when the shim reads the settings: no bytecode runs between."""
    start()
    signal.signal(signal.SIGINT, signal.default_int_handler)
    config = SimpleNamespace(model_config=SimpleNamespace(dtype="half", max_model_len=4096))
    steps = [
        functools.partial(ctypes.CDLL(None)["raise"], signal.SIGINT),
        functools.partial(sys.audit, "import"),
    ]
    sys.modules["vllm.config"] = SimpleNamespace(_current_vllm_config=config)
    try:
        list(map(operator.methodcaller("__call__"), steps))
        time.sleep(0.001)
    except KeyboardInterrupt:
        print("interrupted")


def told_to_end(then):
    """The worker catches the signal and is killed later, having done more work or none."""
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM, signal.SIGUSR1])
    worker = os.fork()
    if worker == 0:
        start()
        os.kill(os.getppid(), signal.SIGUSR1)
        signal.sigwait([signal.SIGTERM])
        if then == "works":
            time.sleep(1)
            load_weights(MIB)
        os.kill(os.getpid(), signal.SIGKILL)
    signal.sigwait([signal.SIGUSR1])
    os.kill(worker, signal.SIGTERM)
    os.wait()


def recurse(depth):
    return recurse(depth - 1) if depth else allocate(50 * MIB)


def fill_kv_cache_from_afar():
    """The frame that names the stage is 50,000 frames from the call."""
    recurse(50_000)


def deep():
    sys.setrecursionlimit(100_000)
    threading.stack_size(256 * MIB)  # before 3.11 each frame takes some
    thread = threading.Thread(target=lambda: (start(), fill_kv_cache_from_afar()))
    start()
    load_weights(100 * MIB)
    thread.start()
    thread.join()


def small_stack():
    for kib in range(32, 1024, 16):  # the least that this version accepts
        with contextlib.suppress(ValueError):
            threading.stack_size(kib << 10)
            break
    thread = threading.Thread(target=recovered)
    thread.start()
    thread.join()


def no_gpu():
    refuse()


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:3])
