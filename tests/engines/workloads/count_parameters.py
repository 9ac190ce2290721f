"""usage: count_parameters.py MODEL_TYPE...

Saves transformers' default configuration of each type in a folder of that name, and prints the
number of parameters that transformers builds from it.
"""

import sys

import torch
from transformers import CONFIG_MAPPING, AutoModelForCausalLM

# Defaults that make no working model, or not a typical one.
OVERRIDES = {
    "deepseek_v2": {"num_experts_per_tok": 6},
    "bamba": {"attn_layer_indices": [9, 18, 27]},
    "granitemoehybrid": {"layer_types": ["mamba", "mamba", "mamba", "attention"] * 8},
    "nemotron": {"num_key_value_heads": 8},
    "ministral": {"head_dim": 128},
}

for model_type in sys.argv[1:]:
    config = CONFIG_MAPPING[model_type](**OVERRIDES.get(model_type, {}))
    config.save_pretrained(model_type)
    with torch.device("meta"):
        model = AutoModelForCausalLM.from_config(config)
    print(f"{model_type} has {model.num_parameters()}", flush=True)
