#!/bin/sh
# usage: gate.sh COMMAND...
# COMMAND starts an engine once, gives it work and stops it. This fails if COMMAND does, if no GPU
# was used, or if the outcome is not `ok`: an engine that moved layers to the CPU still exits with 0.
# A name of its own keeps an earlier job's trace from being judged in its place.
VRAMTRACE_RUN=ci-$(date -u +%Y%m%d-%H%M%S)-$$
export VRAMTRACE_RUN
run=${VRAMTRACE_DIR:-vramtrace-runs}/$VRAMTRACE_RUN

vramtrace run -- "$@"
status=$?
vramtrace report --check --format markdown "$run" >gpu-memory.md && exit $status
cat gpu-memory.md
[ ! -d "$run" ] || vramtrace pack -o gpu-memory.zip "$run"
exit 1
