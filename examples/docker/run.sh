#!/bin/sh
# usage: run.sh [options of docker run] IMAGE [arguments]
# Traces an image that cannot be rebuilt, such as a NIM's, by mounting the host's shim into it.
# Use the shim of the wheel or the tarball: one built here may need a newer glibc than the image has.
set -e
shim=$(vramtrace --shim-path)
unwinder=${shim%/*}/libvramtrace-unwind.so
[ ! -f "$unwinder" ] || set -- -v "$unwinder:/vramtrace/libvramtrace-unwind.so:ro" "$@"
# The container's user, whoever that is, writes here.
[ -d vramtrace-runs ] || mkdir -m 1777 vramtrace-runs
run=docker-$(date -u +%Y%m%d-%H%M%S)-$$

docker run --rm --gpus all \
  -v "$shim:/vramtrace/libvramtrace.so:ro" -e LD_PRELOAD=/vramtrace/libvramtrace.so \
  -v "$PWD/vramtrace-runs:/traces" -e VRAMTRACE_DIR=/traces -e VRAMTRACE_MODE=644 \
  -e VRAMTRACE_RUN="$run" "$@" && exit
status=$?
[ ! -d "vramtrace-runs/$run" ] || vramtrace report "vramtrace-runs/$run" || true
exit $status
