/* NVML, loaded on first use. It needs no context, so it can be asked before one exists and in the
 * middle of a capture. Call these unlocked. */
#ifndef VT_NVML_H
#define VT_NVML_H

#include <stdbool.h>

#include "common/event.h"
#include "shim/device/cuda_api.h"

/* NULL if NVML is missing or does not know the device. */
void *vt_nvml_device(const char *uuid);
/* As nvidia-smi numbers it, or -1. */
int vt_nvml_index(void *device);
bool vt_nvml_is_virtual(void *device);
void vt_nvml_driver_version(char *version, unsigned room);

/* Fills in total, free and reserved. */
bool vt_nvml_memory(void *device, struct vt_sample *sample);
/* Compute, graphics and MPS processes, each once, in an array for the caller to free. */
struct nvml_process *vt_nvml_processes(void *device, size_t *count);
void vt_nvml_process_name(unsigned pid, char *name, unsigned room);

#endif
