#ifndef VT_RANDOM_CALLS_H
#define VT_RANDOM_CALLS_H

#include <cuda.h>
#include <stdbool.h>

#define SLOTS 24
#define MAX_DEVICES 8

/* Something that a worker holds, until its slot is picked again. */
struct held {
    const struct route *route;
    int device;
    CUdeviceptr address;
    size_t bytes;
    CUmemGenericAllocationHandle handle;
    void *object;
};

struct worker {
    unsigned seed;
    CUcontext contexts[MAX_DEVICES];
    struct held slots[SLOTS];
};

struct route {
    bool (*acquire)(struct worker *worker, struct held *held); /* false if memory ran out */
    void (*release)(struct worker *worker, struct held *held);
    bool measured;
};

extern const struct route routes[];
extern const unsigned route_count;

unsigned pick(struct worker *worker, unsigned count);
/* False for an out-of-memory. Any other error ends the program. */
bool succeeded(CUresult result, const char *call);
#define OK(call) succeeded(call, #call)

#endif
