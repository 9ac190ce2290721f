"""usage: sglang_api.py MODEL [flags of `sglang serve`]

Builds SGLang's Engine and generates a few tokens. PROMPT_TOKENS sets the length of the prompt.
"""

import os
import sys


def main():
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    # Not at the top, where each spawned child would pay for them too.
    from sglang.srt.entrypoints.engine import Engine
    from sglang.srt.server_args import prepare_server_args

    engine = Engine(server_args=prepare_server_args(["--model-path", *sys.argv[1:]]))
    result = engine.generate(
        input_ids=[1] * int(os.environ.get("PROMPT_TOKENS", "4")),
        sampling_params={"max_new_tokens": 4, "ignore_eos": True, "temperature": 0},
    )
    print(f"generated {len(result['output_ids'])} tokens", flush=True)
    engine.shutdown()


if __name__ == "__main__":
    main()
