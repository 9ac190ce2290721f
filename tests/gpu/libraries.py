"""usage: libraries.py STEP...

Makes the first use of each library named. After each step that works, it leaves the card's figures
in STEP.card and the trace's in STEP.json.
"""

import os
import subprocess
import sys
import traceback

import torch
import torch.distributed as distributed


def ones(*shape):
    return torch.ones(*shape, dtype=torch.float16, device="cuda")


def launch_kernels():
    """These are in different modules, which the runtime loads as they are needed."""
    values = ones(256, 256)
    for operation in (torch.softmax, torch.cumsum, torch.sort, torch.sum, torch.argmax):
        operation(values, 1)


def multiply():
    ones(2048, 2048) @ ones(2048, 2048)
    torch.nn.functional.linear(ones(2048, 2048), ones(2048, 2048), ones(2048))  # cuBLASLt


def reduce_with_one_rank():
    os.environ.update(NCCL_SOCKET_IFNAME="lo", NCCL_IB_DISABLE="1", NCCL_RAS_ENABLE="0")
    distributed.init_process_group("nccl", store=distributed.HashStore(), rank=0, world_size=1)
    distributed.all_reduce(ones(1 << 20))


STEPS = {
    "context": lambda: torch.empty(1, device="cuda"),
    "kernels": launch_kernels,
    "cuBLAS": multiply,
    "cuDNN": lambda: torch.nn.functional.conv2d(ones(8, 64, 64, 64), ones(64, 64, 3, 3)),
    "NCCL": reduce_with_one_rank,
}


def record(step):
    untraced = {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}
    command = f"probe card {os.getpid()} >{step}.card; vramtrace report --format json >{step}.json"
    subprocess.run(command, shell=True, env=untraced, check=False)


def main():
    for step in sys.argv[1:]:
        try:
            STEPS[step]()
            torch.cuda.synchronize()
        except RuntimeError:
            traceback.print_exc()
        else:
            record(step)
    # NCCL's shutdown can wait for a long time, and is not what is being measured.
    os._exit(0)


if __name__ == "__main__":
    main()
