"""usage: hf_model.py MODEL CASE

Small transformers programs that run out of memory, one for each function below.
"""

import json
import os
import sys

import torch
from transformers import AutoConfig, AutoModelForCausalLM


def load():
    config = AutoConfig.from_pretrained(sys.argv[1])
    with torch.device("cuda:0"):
        return AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).eval()


def logits(model, length):
    tokens = torch.ones((1, length), dtype=torch.long, device="cuda:0")
    return model(tokens, use_cache=False, **json.loads(os.environ.get("SETTINGS", "{}"))).logits


def long_prompt():
    logits(load(), 60000)


def all_logits():
    """The layers fit; the logits of every position do not."""
    logits(load(), 16000)
    print("completed")


def leak():
    """A server that never lets go of its answers."""
    model, answers = load(), []
    while True:
        answers.append(logits(model, 128))


def uneven():
    """Of two GPUs, the second gets only the output layer."""
    model = load()
    model.lm_head.to("cuda:1")
    torch.cuda.empty_cache()
    model.model(torch.ones((1, 30000), dtype=torch.long, device="cuda:0"), use_cache=False)


if __name__ == "__main__":
    with torch.no_grad():
        globals()[sys.argv[2]]()
