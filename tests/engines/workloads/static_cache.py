"""usage: static_cache.py MODEL [TOKENS]

Runs a long forward pass with transformers, then allocates a static KV cache, which lands in the
segments that the activations left behind. Prints the true sizes and exits with the cache alive.
"""

import os
import sys

import torch
from transformers import AutoConfig, AutoModelForCausalLM, StaticCache, StoppingCriteriaList

CACHE_TOKENS = 16384
PROMPT_TOKENS = 16
NEW_TOKENS = 4


class Finished(Exception):
    pass


def stop_by_length(input_ids, scores, **kwargs):
    # generate() reads its own stop flag from the device, where no simulated kernel ever sets it.
    if input_ids.shape[1] >= PROMPT_TOKENS + NEW_TOKENS:
        raise Finished
    return torch.zeros(len(input_ids), dtype=torch.bool, device=input_ids.device)


def tokens(count):
    return torch.ones((1, count), dtype=torch.long, device="cuda")


@torch.inference_mode()
def main():
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    config = AutoConfig.from_pretrained(sys.argv[1])
    with torch.device("cuda"):
        model = AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).eval()
    model(tokens(int(sys.argv[2]) if len(sys.argv) == 3 else 8192), use_cache=False)

    reserved = torch.cuda.memory_reserved()
    cache = StaticCache(config=config, max_cache_len=CACHE_TOKENS)
    try:
        model.generate(
            tokens(PROMPT_TOKENS),
            attention_mask=tokens(PROMPT_TOKENS),
            past_key_values=cache,
            max_new_tokens=2 * NEW_TOKENS,
            stopping_criteria=StoppingCriteriaList([stop_by_length]),
            pad_token_id=config.eos_token_id,
            disable_compile=True,
        )
    except Finished:
        print(f"generated {NEW_TOKENS} tokens")

    print("weights_bytes", sum(weight.nbytes for weight in model.parameters()))
    print("cache_bytes", sum(layer.keys.nbytes + layer.values.nbytes for layer in cache.layers))
    print("newly_reserved_bytes", torch.cuda.memory_reserved() - reserved, flush=True)
    # A normal exit would free the cache first.
    os._exit(0)


if __name__ == "__main__":
    main()
