/* Experiments on the driver. Each prints "name value" lines and leaves the judging to the checks.
 * A call that an experiment cannot do without ends it, with status 1. */
#ifndef VT_PROBE_H
#define VT_PROBE_H

#include <cuda.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define MIB (INT64_C(1) << 20)
#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

#define MUST(call) must((int)(call), #call)
void must(int result, const char *what);
void figure(const char *name, int64_t value);
int attribute(CUdevice_attribute which);
void open_context(void);
CUstream new_stream(void);
/* The word after the experiment's name, or "". */
extern const char *argument;

/* meter.c: the ground truth. The nvml_ functions return NVML's code, or -1 without NVML. */
int nvml_start(void);
int nvml_card(int64_t *used, int64_t *free_bytes);
/* 0 bytes for a process that is not listed. */
int nvml_listed(pid_t pid, int64_t *bytes);
/* In use on the whole card, less the driver's reserve. Needs a context if there is no NVML. */
int64_t card_bytes(void);
/* This process's bytes where NVML lists it, so that neighbours do not disturb; else card_bytes. */
int64_t held_bytes(void);
/* The change in held_bytes since the last call. */
int64_t growth(void);

/* kernels.c */
#define MODULE_DATA_BYTES 8388608
#define FRAME_BYTES 4096
#define GRAPH_KERNELS 1000
int load_module(CUmodule *module);
/* "shallow", or "deep", whose threads each need FRAME_BYTES of stack. */
int launch(CUmodule module, const char *kernel, CUstream stream);
CUgraph capture_kernels(CUmodule module, CUstream stream);

void probe_empty_name(void);
void probe_addresses(void);
void probe_granules(void);
void probe_pools(void);
void probe_sizes(void);
void probe_exhaustion(void);
void probe_stack(void);
void probe_costs(void);
void probe_queries(void);
void probe_fork(void);
void probe_import(void);

#endif
