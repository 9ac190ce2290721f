"""Reports tensors as PyTorch does, from a few stacks that repeat, and runs out of memory.

The function that allocates is made anew now and then, under the other stage's name and often at
the old one's address. Prints the bytes of weights and of KV cache that are left.
"""

import ctypes
import random

from python_host import MIB, TOO_MUCH, allocate_kv_cache, cuda, start

SLOTS = 512
SLOT_BYTES = 8 * MIB
NAMES = ["load_weights", "make_kv_cache"]
FIRST_GPU = 1

start()
report = ctypes.CDLL(None)["_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE"]
report.argtypes = [ctypes.c_uint64, ctypes.c_int64, ctypes.c_size_t, ctypes.c_size_t, ctypes.c_int]
segment = ctypes.c_uint64()
assert cuda.cuMemAlloc_v2(ctypes.byref(segment), ctypes.c_size_t(SLOTS * SLOT_BYTES)) == 0

choices = random.Random(1)
held = {}
for _ in range(400):
    name = choices.choice(NAMES)
    scope = {"report": report}
    exec(f"def {name}(address, size): report(address, size, 0, 0, {FIRST_GPU})", scope)
    for _ in range(300):
        address = segment.value + choices.randrange(SLOTS) * SLOT_BYTES
        if address in held:
            report(address, -held[address][1], 0, 0, FIRST_GPU)
        held[address] = name, choices.randint(1, SLOT_BYTES)
        scope[name](address, held[address][1])
    scope.clear()

print(*(sum(size for owner, size in held.values() if owner == name) for name in NAMES))
allocate_kv_cache(TOO_MUCH)
