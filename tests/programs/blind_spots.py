"""Takes 1 GiB of GPU memory in a way that a trace sees only part of: blind_spots.py WAY [PLUGIN]"""

import ctypes
import sys
from ctypes import byref, c_size_t, c_uint64, c_void_p

GIB = c_size_t(1 << 30)


def call(plugin):
    assert ctypes.CDLL(plugin).plugin_allocate(GIB) == 0


def native_thread(plugin):
    libc, thread = ctypes.CDLL(None), c_void_p()
    assert libc.pthread_create(byref(thread), None, ctypes.CDLL(plugin).plugin_allocate, GIB) == 0
    libc.pthread_join(thread, None)


def newer_version():
    cuda, address = ctypes.CDLL("libcuda.so.1"), c_uint64()

    def look_up(name):
        function = c_void_p()
        assert cuda.cuGetProcAddress_v2(name, byref(function), 99000, c_uint64(0), None) == 0
        return ctypes.CFUNCTYPE(ctypes.c_int)(function.value)

    changed, unchanged = look_up(b"cuMemAlloc"), look_up(b"cuMemAllocManaged")
    assert cuda.cuInit(0) == 0 and cuda.cuCtxCreate_v2(byref(c_void_p()), 0, 0) == 0
    assert changed(0, byref(address), GIB) == 0
    # A refused allocation makes the shim look at the card at once.
    assert cuda.cuMemAlloc_v2(byref(address), c_size_t(1 << 42)) == 2
    assert unchanged(byref(address), c_size_t(4 << 20), 1) == 0


globals()[sys.argv[1]](*sys.argv[2:])
