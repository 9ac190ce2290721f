"""usage: pytorch.py CASE

Small PyTorch programs, one for each function below. They size themselves from the card.
"""

import contextlib
import json
import os
import signal
import sys

import torch

MIB = 1 << 20


def block(size):
    return torch.empty(size, dtype=torch.uint8, device="cuda")


def load_weights(size):
    return block(size)


def allocate_kv_cache(size):
    return block(size)


def share_of_free(share):
    return int(torch.cuda.mem_get_info()[0] * share) // (2 * MIB) * (2 * MIB)


def print_figures():
    print("allocated_bytes", torch.cuda.memory_allocated())
    print("reserved_bytes", torch.cuda.memory_reserved(), flush=True)


def killed():
    """Ends by SIGKILL, with tensors, cached segments, a cuBLAS workspace and a graph alive."""
    held = [load_weights(300 * MIB), block(200 * MIB)]
    held[1] = allocate_kv_cache(64 * MIB)
    square = torch.ones(512, 512, device="cuda")
    held.append(square @ square)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        held.append(square @ square + 1)
    graph.replay()
    block(100 * MIB)
    print_figures()
    os.kill(os.getpid(), signal.SIGKILL)


def retried():
    """The allocator has to empty its cache and try again; then the program catches a real OOM."""
    first, second = share_of_free(0.6), share_of_free(0.7)
    block(first)
    held = block(second)
    print("retried", flush=True)
    try:
        block(second)
    except torch.cuda.OutOfMemoryError:
        block(MIB)
    del held


def oom():
    size = share_of_free(0.6)
    print("size_bytes", size, flush=True)
    return load_weights(size), allocate_kv_cache(size)


def capped():
    """Fails without any call to the driver failing."""
    torch.cuda.set_per_process_memory_fraction(0.1)
    allocate_kv_cache(share_of_free(0.5))


def fragmented():
    """Each tensor takes just over half of a cached segment, so the other halves are useless."""
    size = share_of_free(0.09)
    segments = [block(size) for _ in range(10)]
    del segments
    held = [block(size // 20 * 11) for _ in range(14)]
    print("completed", len(held))


def cached():
    """The first product makes a cuBLAS handle, after PyTorch has cached the whole card."""
    square = torch.ones(64, 64, device="cuda")
    block(share_of_free(1))
    return square @ square


def half_the_card():
    print("completed", allocate_kv_cache(share_of_free(0.5)).nbytes)


def profiled():
    """Prints each memory event that the profiler saw, on both devices, a failure among them."""
    activities = [torch.profiler.ProfilerActivity.CPU]
    with torch.profiler.profile(activities=activities, profile_memory=True) as profile:
        held = [load_weights(100 * MIB), torch.empty(MIB, dtype=torch.uint8)]
        for size in range(1, 200):
            block(size * 4096).float()
        with contextlib.suppress(torch.cuda.OutOfMemoryError):
            block(1 << 42)
        held.append(allocate_kv_cache(50 * MIB))
    profile.export_chrome_trace("profile.json")
    with open("profile.json") as file:
        events = json.load(file)["traceEvents"]
    keys = ["Device Type", "Device Id", "Bytes", "Total Allocated", "Total Reserved"]
    for event in events:
        if event["name"] in ("[memory]", "[OutOfMemory]"):
            print(event["name"], *(event["args"][key] for key in keys))
    for row in profile.key_averages():
        print(row.key, row.count, row.self_cpu_memory_usage, row.self_device_memory_usage)
    print_figures()


if __name__ == "__main__":
    globals()[sys.argv[1]]()
