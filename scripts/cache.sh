# Sourced by the install scripts: where downloads live, and the tools that fetch them.
CACHE=${VRAMTRACE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/vramtrace}
UV=$CACHE/tools/bin/uv
# Trust the machine's certificate store, as pip and apt do behind a proxy.
export UV_NATIVE_TLS=1 UV_NO_CACHE=1

# is_current DIR WHAT: DIR was completely installed from the specification WHAT.
is_current() { [ -f "$1/.installed" ] && [ "$(cat "$1/.installed")" = "$2" ]; }
mark_current() { printf '%s\n' "$2" >"$1/.installed"; }

# environment_of RELEASE: the name of its virtual environment, and of its lock.
environment_of() { case $1 in new | old) echo "vllm-$1" ;; *) echo "$1" ;; esac }
