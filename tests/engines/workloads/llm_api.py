"""usage: llm_api.py MODEL [engine flags of `vllm serve`]

Builds vLLM's LLM(...) and generates a few tokens. PROMPT_TOKENS sets the length of the prompt, and
PROMPT_LOGPROBS asks for its log probabilities.
"""

import os
import sys

import torch
from vllm import LLM, EngineArgs, SamplingParams

try:
    from vllm.utils.argparse_utils import FlexibleArgumentParser
except ImportError:
    from vllm.utils import FlexibleArgumentParser

# cuDNN cannot run on the simulator. Without it, PyTorch convolves images with cuBLAS.
torch.backends.cudnn.enabled = False


def build_llm(usage):
    if len(sys.argv) < 2:
        sys.exit(usage)
    parser = EngineArgs.add_cli_args(FlexibleArgumentParser())
    # Pass on only what the flags change: LLM(...) has defaults of its own.
    defaults = vars(parser.parse_args([]))
    given = vars(parser.parse_args(["--model", *sys.argv[1:]]))
    return LLM(**{name: value for name, value in given.items() if value != defaults[name]})


def generate(llm):
    sampling = SamplingParams(max_tokens=4, ignore_eos=True, detokenize=False)
    prompt = [1] * int(os.environ.get("PROMPT_TOKENS", "4"))
    if "PROMPT_LOGPROBS" in os.environ:
        sampling.prompt_logprobs = 1
    (result,) = llm.generate({"prompt_token_ids": prompt}, sampling, use_tqdm=False)
    print(f"generated {len(result.outputs[0].token_ids)} tokens", flush=True)


if __name__ == "__main__":
    generate(build_llm(__doc__))
