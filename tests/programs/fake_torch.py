"""As much of torch as `vramtrace doctor` uses. $TORCH names a way for it to be broken."""

import ctypes
import os
from types import SimpleNamespace

HOW = os.environ.get("TORCH")
REPORT_USAGE = "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE"

if HOW == "unimportable":
    raise ImportError("libcudnn.so.9: cannot open shared object file")
if HOW == "allergic" and "vramtrace" in os.environ["LD_PRELOAD"]:
    os.abort()

uint8 = None
version = SimpleNamespace(cuda=None if HOW == "cpu" else "13.0")


def empty(size, dtype, device):
    cuda, context, address = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p(), ctypes.c_uint64()
    assert cuda.cuInit(0) == 0
    assert cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), int(device[5:])) == 0
    assert cuda.cuCtxSetCurrent(context) == 0
    assert cuda.cuMemAlloc_v2(ctypes.byref(address), ctypes.c_size_t(20 << 20)) == 0
    report = getattr(ctypes.CDLL(None), REPORT_USAGE, None)
    if report and HOW != "silent":
        report(address, ctypes.c_int64(size), 0, 0, 1)
