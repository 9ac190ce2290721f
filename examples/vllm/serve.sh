#!/bin/sh
# usage: serve.sh MODEL [flags of vllm serve]
# Serves under vramtrace. If the server fails, this prints the report, and leaves a page to read
# (crash.html) and a redacted bundle to share (crash.zip). This is for a terminal: a service should
# call `vramtrace run` itself, which passes signals on, as this script does not.
VRAMTRACE_RUN=vllm-$(date -u +%Y%m%d-%H%M%S)-$$
export VRAMTRACE_RUN
run=${VRAMTRACE_DIR:-vramtrace-runs}/$VRAMTRACE_RUN

vramtrace run -- vllm serve "$@"
status=$?
if [ $status != 0 ] && [ -d "$run" ]; then
  vramtrace report --format html -o crash.html "$run"
  vramtrace pack -o crash.zip "$run"
fi
exit $status
