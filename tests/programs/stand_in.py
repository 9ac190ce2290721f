"""usage: stand_in.py STEP...

Imitates an engine by its names alone. A step is one of:
  MODULE==VERSION              pretend to have imported it
  FILE:LINE:FUNCTION,...=MiB   allocate beneath those frames, the first outermost
  FILE:LINE:FUNCTION,...=raise raise an error there, log it, and get killed
"""

import functools
import logging
import os
import signal
import sys
import types

import python_host


def beneath(frames, call):
    for frame in reversed(frames.split(",")):
        file, line, function = frame.split(":")
        scope = {"inner": call}
        source = "\n" * (int(line) - 1) + f"def {function}(): inner()"
        exec(compile(source, f"/site-packages/{file}", "exec"), scope)
        call = scope[function]
    call()


def main():
    python_host.start()
    for step in sys.argv[1:]:
        what, _, value = step.partition("=")
        if value.startswith("="):
            sys.modules[what] = types.SimpleNamespace(__version__=value[1:])
            open(os.devnull).close()  # the shim looks for versions when a file is opened
        elif value == "raise":
            try:
                beneath(what, functools.partial(int, "not a number"))
            except ValueError:
                logging.exception("failed")
            os.kill(os.getpid(), signal.SIGKILL)
        else:
            beneath(what, functools.partial(python_host.allocate, int(value) << 20))


if __name__ == "__main__":
    main()
