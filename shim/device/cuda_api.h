/* The little of CUDA's and NVML's public API that the shim needs, so that it builds without a
 * toolkit. tests/unit/declarations_test.c checks it against NVIDIA's headers. */
#ifndef VT_CUDA_API_H
#define VT_CUDA_API_H

#include <stddef.h>
#include <stdint.h>

typedef unsigned long long cu_address; /* CUdeviceptr */
typedef unsigned long long cu_handle;  /* CUmemGenericAllocationHandle */
typedef void *cu_object;               /* a context, stream, module, graph, array or pool */

enum {
    CU_OK = 0,
    CU_INVALID_VALUE = 1,
    CU_OUT_OF_MEMORY = 2, /* the runtime's code is the same */
    CU_NOT_INITIALIZED = 3,
    CU_INVALID_HANDLE = 400,
    CU_ILLEGAL_STATE = 401,
    CU_CAPTURE_UNMATCHED = 903,
    CU_CAPTURE_WRONG_THREAD = 908,
};

enum {
    CU_LOOKUP_PER_THREAD_STREAM = 2,
    CU_PER_THREAD_STREAM = 2,
    CU_CAPTURE_RELAXED = 2,
    CU_LOCATION_DEVICE = 1,
    CU_ALLOCATION_MANAGED = 2,
    CU_POOL_RESERVED_NOW = 5,
    CU_GRAPH_RESERVED_NOW = 2,
    CU_POINTER_DEVICE = 9,
    CU_POINTER_POOL = 17,
    CU_DEVICE_INTEGRATED = 18,
    CU_DEVICE_MPS = 133,
    CU_ARRAY_SPARSE = 0x40,
    CU_ARRAY_DEFERRED = 0x80,
    CU_ARRAY_LAYERED = 0x01,
    CU_ARRAY_CUBEMAP = 0x04,
};

struct cu_location {
    int type, id;
};

/* How CUmemAllocationProp and CUmemPoolProps both begin. */
struct cu_properties {
    int type;
    int handle_types;
    struct cu_location location;
};

/* How CUDA_EXTERNAL_MEMORY_HANDLE_DESC begins. */
struct cu_external_memory {
    int type;
    void *handle[2];
    unsigned long long size;
};

struct cu_ipc_handle {
    char bytes[64];
};

struct cu_array_2d {
    size_t width, height;
    int format;
    unsigned channels;
};

struct cu_array_3d {
    size_t width, height, depth;
    int format;
    unsigned channels, flags;
};

enum { NVML_OK = 0, NVML_TOO_SMALL = 7, NVML_MEMORY_V2 = 0x02000028 };

struct nvml_memory {
    unsigned long long total, free, used;
};

struct nvml_memory_v2 {
    unsigned version;
    unsigned long long total, reserved, free, used;
};

struct nvml_process {
    unsigned pid;
    unsigned long long bytes; /* all ones if the driver does not know */
    unsigned gpu_instance, compute_instance;
};

#endif
