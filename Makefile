BUILD ?= build
CACHE := $(or $(VRAMTRACE_CACHE),$(or $(XDG_CACHE_HOME),$(HOME)/.cache)/vramtrace)
CFLAGS ?= -O2 -g
BASE_CFLAGS := -std=c11 -D_GNU_SOURCE -Wall -Wextra -Werror
-include tests/sim/sim.mk
