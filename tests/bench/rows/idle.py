"""What a process that never uses CUDA pays for the preload."""

import os
import shutil
import subprocess
import tempfile
from functools import partial

from figures import Estimate, Row, added_time, untraced_time
from workers import CACHE, SHIM, BenchError, environment, take_turns

PYTHON = [str(CACHE / "peers/bin/python"), "-c"]
# An extension module is what makes the shim attach to an interpreter.
IMPORT = "import _json"
COUNT_THREADS = f"{IMPORT}, os; print(len(os.listdir('/proc/self/task')))"


def run(command, variables):
    _, status, usage = os.wait4(os.posix_spawn(command[0], command, variables), 0)
    if status:
        raise BenchError(f"{command} ended with wait status {status}")
    return {"ns": (usage.ru_utime + usage.ru_stime) * 1e9, "count": 1}


def idle():
    for name, command in ("`true`", [shutil.which("true")]), ("Python", [*PYTHON, IMPORT]):
        with tempfile.TemporaryDirectory() as folder:
            traced = environment(folder, [SHIM])
            variants = {"untraced": environment(folder, []), "vramtrace": traced}
            answers = take_turns({k: partial(run, command, v) for k, v in variants.items()}, 400)
            threads = int(subprocess.check_output([*PYTHON, COUNT_THREADS], env=traced)) - 1
            files = len(os.listdir(folder))
        added_ms = Estimate(*(part / 1e6 for part in added_time("vramtrace", answers)))
        yield Row(
            f"A process that never uses CUDA: {name}",
            f"{added_ms:+.2f} ms, {files} files, {threads} threads",
            f"untraced {untraced_time(answers) / 1e6:.2f} ms",
            "",
            "under 1 ms, and none",
            added_ms.value < 1 and not files and not threads,
        )
