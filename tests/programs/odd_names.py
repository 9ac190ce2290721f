"""Runs out of memory in a function whose name and file are markup, escapes and shell syntax."""

import python_host

ODD = "</script><img src=x onerror=alert(1)>`id`;\x1b[41m\x9b\n<!--größe&amp;{{data}}"


def odd():
    python_host.load_weights(100 * python_host.MIB)
    python_host.allocate_kv_cache(python_host.TOO_MUCH)


names = {name: ODD for name in ("co_name", "co_qualname") if hasattr(odd.__code__, name)}
odd.__code__ = odd.__code__.replace(co_filename=f"/{ODD}.py", **names)
python_host.start()
odd()
