"""usage: private_host.py MODEL

Logs as vLLM does, with a canary in everything private, and runs out of memory on a request.
"""

import os
import socket
import sys
from types import ModuleType, SimpleNamespace

import python_host as host

PROMPT = "canary prompt"
KEY = "canarykey123"


def log(text):
    print(f"(APIServer pid={os.getpid()}) INFO 01-02 03:04:05 [server.py:1] {text}", flush=True)


def serve(prompt):
    if host.raw_allocate(host.TOO_MUCH):
        raise RuntimeError(
            f"request {prompt} failed: CUDA error: out of memory for '{prompt}' of canaryuser at "
            f"203.0.113.77 and 2001:db8::77 on {socket.gethostname()}.canary.example, see "
            f"https://canary.example/?q=canary with {os.environ['CANARY_TOKEN']}"
        )


model = sys.argv[1]
sys.modules["vllm.config"] = ModuleType("vllm.config")
sys.modules["vllm.config"]._current_vllm_config = SimpleNamespace(
    model_config=SimpleNamespace(model=model)
)
log(f"non-default args: {{'api_key': ['{KEY}'], 'chat_template': 'canary a=1', 'seed': 7}}")
host.start()
host.load_weights(1 << 30)
log(f"Starting to load model /srv/canary-project/llama with password={KEY} hf_canary0123456789")
log("Model loading took 1.00 GiB and 0.1 seconds")
log(f"A line that no list knows, with {PROMPT}")
log(f"Received request 1: prompt: '{PROMPT}: CUDA out of memory")
log(f"Model loading took {PROMPT}'")
try:
    raise ValueError(f"{PROMPT} is too long")
except ValueError:
    serve("canary prompt")
