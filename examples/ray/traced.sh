#!/bin/sh
# usage: traced.sh RUN COMMAND...
# Ray's workers descend from the node's daemon and not from vLLM, so `ray start` needs the preload
# too. Give every command the same RUN:
#
#   traced.sh job42 ray start --head                # on the head
#   traced.sh job42 ray start --address HEAD:6379   # on each other node
#   traced.sh job42 vllm serve MODEL --tensor-parallel-size 2 --distributed-executor-backend ray
#   vramtrace report /var/tmp/traces/job42          # after copying the other nodes' files there
set -e
shim=$(vramtrace --shim-path)
export LD_PRELOAD="$shim${LD_PRELOAD:+:$LD_PRELOAD}"
export VRAMTRACE_DIR="${VRAMTRACE_DIR:-/var/tmp/traces}" VRAMTRACE_RUN="${1:?name the run}"
shift
exec "$@"
