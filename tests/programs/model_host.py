"""Does what its arguments say, in order, as a program that loads a model would. Sizes are in MiB.

open=FILE                        read a file
engine=VERSION,MODEL,MAX_LENGTH  expose a configuration where vLLM keeps its own
cuda weights=N kv=N              start CUDA; allocate
fork                             a child does the rest

Other words are ignored.
"""

import os
import sys
from pathlib import Path
from types import ModuleType, SimpleNamespace

import python_host as host


def engine(settings):
    version, model, max_length = settings.split(",")
    vllm = sys.modules["vllm"] = ModuleType("vllm")
    config = sys.modules["vllm.config"] = ModuleType("vllm.config")
    vllm.__version__ = version
    config._current_vllm_config = SimpleNamespace(
        model_config=SimpleNamespace(model=model, max_model_len=int(max_length)),
        cache_config=SimpleNamespace(cpu_offload_gb=0),
    )
    Path(__file__).read_bytes()  # the shim looks whenever a file is opened


def fork(_):
    if os.fork():
        sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))


ACTIONS = {
    "open": lambda path: Path(path).read_bytes(),
    "engine": engine,
    "cuda": lambda _: host.start(),
    "weights": lambda size: host.load_weights(int(size) * host.MIB),
    "kv": lambda size: host.allocate_kv_cache(int(size) * host.MIB),
    "fork": fork,
}

for word in sys.argv[1:]:
    name, _, value = word.partition("=")
    ACTIONS.get(name, str)(value)
