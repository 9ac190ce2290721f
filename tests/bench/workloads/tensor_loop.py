"""usage: tensor_loop.py [record]

Allocates and frees tensors of many sizes, at the end of 64 different Python stacks of 20 to 60
frames. Each line of input is a number of tensors, and is answered with the CPU time that they took.
With `record`, PyTorch's own recorder is on.
"""

import json
import random
import sys
import time

import torch

PER_VISIT = 16
live = [None] * 512
choices = random.Random(1)
sizes = [choices.randrange(1, 1 << choices.randrange(8, 21)) for _ in range(1021)]
device = torch.device("cuda")
made = 0


def allocate(path):
    global made
    for number in range(made, made + PER_VISIT):
        live[number * 7 % len(live)] = torch.empty(sizes[number % len(sizes)], device=device)
    made += PER_VISIT


def attention(path):
    path[0](path[1])


def feed_forward(path):
    path[0](path[1])


def layer(path):
    path[0](path[1])


def make_path(depth):
    path = (allocate, None)
    for _ in range(depth - 4):  # the rest are the module, main, layer and allocate
        path = (choices.choice([attention, feed_forward, layer]), path)
    return path


def main():
    paths = [make_path(choices.randint(20, 60)) for _ in range(64)]
    if sys.argv[1:] == ["record"]:
        torch.cuda.memory._record_memory_history(stacks="all")
    for line in sys.stdin:
        first, start = made, time.process_time_ns()
        for path in choices.choices(paths, k=int(line) // PER_VISIT):
            layer(path)
        answer = {"ns": time.process_time_ns() - start, "count": made - first}
        print("bench", json.dumps(answer), flush=True)


main()
