"""usage: decode.py MODEL

Starts an eager vLLM in this process and prints the CPU time that took. Each line of input then
names one of the commands below, with its arguments. Every process draws the same requests.
"""

import ctypes
import itertools
import json
import os
import pickle
import random
import resource
import sys
import time

os.environ["VLLM_ENABLE_V1_MULTIPROCESSING"] = "0"

import torch
from vllm import LLM, SamplingParams

MOST_REQUESTS = 16

engine = LLM(
    sys.argv[1],
    load_format="dummy",
    skip_tokenizer_init=True,
    enforce_eager=True,
    max_model_len=2048,
    max_num_batched_tokens=2048,
    max_num_seqs=256,
).llm_engine
choices = random.Random(1)
request_ids = itertools.count()


def tensors_so_far():
    return torch.cuda.memory_stats()["allocation.all.allocated"]


def add_request(output_tokens):
    prompt = choices.choices(range(1000), k=choices.randint(8, 512))
    sampling = SamplingParams(max_tokens=output_tokens, ignore_eos=True, detokenize=False)
    engine.add_request(str(next(request_ids)), {"prompt_token_ids": prompt}, sampling)


def timed(steps, before_step):
    first, start = tensors_so_far(), time.process_time_ns()
    for _ in range(steps):
        before_step()
        engine.step()
    return {"ns": time.process_time_ns() - start, "count": tensors_so_far() - first}


def serve(steps):
    """Requests of many lengths come and go, so the batch keeps changing."""

    def admit():
        running = engine.get_num_unfinished_requests()
        if not running or (running < MOST_REQUESTS and choices.random() < 0.1):
            add_request(choices.randint(16, 128))

    return timed(int(steps), admit)


def decode(recorder):
    """One step of a steady batch, under the shim, PyTorch's recorder, or neither."""
    while engine.get_num_unfinished_requests() < 4:
        add_request(1024)
        engine.step()
    ctypes.CDLL(None).bench_switch(recorder == "vramtrace")
    if recorder == "pytorch":
        record()
    answer = timed(1, lambda: None)
    if recorder == "pytorch":
        torch.cuda.memory._record_memory_history(None)
    return answer


def record():
    torch.cuda.memory._record_memory_history(stacks="all")
    return {}


def snapshot():
    """The size of the file that PyTorch's recorder would write."""
    return {"bytes": len(pickle.dumps(torch.cuda.memory._snapshot()))}


def answer_with(answer):
    print("\nbench", json.dumps(answer), flush=True)


children = resource.getrusage(resource.RUSAGE_CHILDREN)
answer_with({"ns": time.process_time_ns() + (children.ru_utime + children.ru_stime) * 1e9})
commands = {command.__name__: command for command in (serve, decode, record, snapshot)}
for line in sys.stdin:
    name, *arguments = line.split()
    answer_with(commands[name](*arguments))
