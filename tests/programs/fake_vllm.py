"""usage: fake_vllm.py VERSION MODEL

Has that vLLM's configuration object, loads 14 GiB of weights, and refuses to start as it would.
"""

import sys
from types import ModuleType, SimpleNamespace

import python_host as host


class ModelConfig:
    def __init__(self, model):
        self.model, self.max_model_len, self.enforce_eager = model, 131072, True
        self.hf_token, self.quantization = "canary-token", "s3://canary-key@bucket"

    @property
    def dtype(self):
        print("a property ran")


def module(name, **members):
    sys.modules[name] = ModuleType(name)
    vars(sys.modules[name]).update(members)


config = SimpleNamespace(
    model_config=ModelConfig(sys.argv[2]),
    cache_config=SimpleNamespace(gpu_memory_utilization=0.9, cache_dtype="auto"),
    scheduler_config=SimpleNamespace(max_num_seqs=256, max_num_batched_tokens=2048),
)
module("vllm", __version__=sys.argv[1])
module("vllm.config", _current_vllm_config=config)
host.start()
host.load_weights(14 << 30)
config.model_config.max_model_len = 1  # vLLM overwrites it while it looks for a length that fits
raise ValueError(
    "To serve at least one request with the models's max seq len (131072), (16.00 GiB KV cache is "
    "needed, which is larger than the available KV cache memory (5.00 GiB)."
)
