"""Allocates and frees from 40,000 functions, each compiled under a long new file name.

Prints how many bytes the process grew by during the second half. It then takes 3 MiB of weights and
5 MiB of KV cache from two more such functions, and runs out of memory.
"""

import ctypes
import itertools

from python_host import MIB, TOO_MUCH, allocate, allocate_kv_cache, cuda, start

numbers = itertools.count()


def private_bytes():
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) * 1024 for line in status if line.startswith("RssAnon"))


def call_from_new_file(name, action):
    source = f"def {name}(): action()\n{name}()"
    exec(compile(source, f"{'x' * 490}{next(numbers)}.py", "exec"), {"action": action})


def allocate_and_free():
    address = ctypes.c_uint64()
    assert cuda.cuMemAlloc_v2(ctypes.byref(address), ctypes.c_size_t(1)) == 0
    assert cuda.cuMemFree_v2(address) == 0


start()
sizes = []
for _ in range(2):
    for _ in range(20000):
        call_from_new_file("step", allocate_and_free)
    sizes.append(private_bytes())
print(sizes[1] - sizes[0])
call_from_new_file("load_weights", lambda: allocate(3 * MIB))
call_from_new_file("make_kv_cache", lambda: allocate(5 * MIB))
allocate_kv_cache(TOO_MUCH)
