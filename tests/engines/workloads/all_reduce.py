"""usage: torchrun --nproc-per-node N all_reduce.py MIB

Each rank joins an NCCL group on its own GPU, and then takes MIB for weights.
"""

import os
import sys

import torch
import torch.distributed as dist
from pytorch import MIB, load_weights


def main():
    torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    dist.init_process_group("nccl")
    # Simulated NCCL makes no rank wait for another; Gloo does.
    on_host = dist.new_group(backend="gloo")
    ones = torch.ones(1, device="cuda")
    dist.barrier(on_host)
    dist.all_reduce(ones)
    dist.barrier(on_host)
    weights = load_weights(int(sys.argv[1]) * MIB)
    dist.barrier(on_host)
    del weights
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
