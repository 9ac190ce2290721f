"""usage: long_step.py BURST

Reports a long step of tensors 200 times over, as PyTorch would. BURST others interrupt it once.
"""

import ctypes
import random
import sys

STEP_TENSORS = 1150
FIRST_GPU = 1

report = ctypes.CDLL(None)["_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE"]
report.argtypes = [ctypes.c_uint64, ctypes.c_int64, ctypes.c_size_t, ctypes.c_size_t, ctypes.c_int]
choices = random.Random(1)


def tensors(count):
    return [
        (choices.randrange(1, 1 << 18) * 512, choices.randrange(1, 2048) * 512)
        for _ in range(count)
    ]


step, burst = tensors(STEP_TENSORS), tensors(int(sys.argv[1]))
for batch in [step] * 40 + [burst] + [step] * 160:
    for address, size in batch:
        report(address, size, 0, 0, FIRST_GPU)
        report(address, -size, 0, 0, FIRST_GPU)
