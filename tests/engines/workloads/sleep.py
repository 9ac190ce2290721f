"""usage: sleep.py MODEL --enable-sleep-mode [engine flags of `vllm serve`]

Puts vLLM to sleep and wakes it, saving a report and the simulator's ledger at each step. Then it
sleeps again, and a neighbour leaves only $ROOM bytes of the card to wake up in.
"""

import os
import shutil
import subprocess
import sys

from llm_api import build_llm, generate

NEIGHBOUR = """
import ctypes, sys
cuda = ctypes.CDLL("libcuda.so.1")
context, free, total, address = (ctypes.c_size_t() for _ in range(4))
assert cuda.cuInit(0) == 0
assert cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
assert cuda.cuCtxSetCurrent(context) == 0
assert cuda.cuMemGetInfo_v2(ctypes.byref(free), ctypes.byref(total)) == 0
taken = ctypes.c_size_t(free.value - int(sys.argv[1]))
assert cuda.cuMemAlloc_v2(ctypes.byref(address), taken) == 0
print(flush=True)
sys.stdin.read()
"""

UNTRACED = {**os.environ, "LD_PRELOAD": ""}


def save(step):
    command = ["vramtrace", "report", "--format", "json", "--output", f"{step}.json"]
    subprocess.run(command, env=UNTRACED, check=True)
    shutil.copy("card", f"{step}.card")


def main():
    llm = build_llm(__doc__)
    save("started")
    llm.sleep()
    save("asleep")
    llm.wake_up()
    save("awake")
    generate(llm)

    llm.sleep()
    command = [sys.executable, "-c", NEIGHBOUR, os.environ["ROOM"]]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, env=UNTRACED, stdin=pipe, stdout=pipe) as neighbour:
        neighbour.stdout.readline()
        llm.wake_up()


if __name__ == "__main__":
    main()
