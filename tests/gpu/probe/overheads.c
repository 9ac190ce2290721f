/* Memory that is taken without an allocation call, and the time that looking at the card takes. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "tests/gpu/probe/probe.h"

#define REPEATS 21

void probe_sizes(void)
{
    int64_t used_before, free_bytes, listed;
    MUST(cuInit(0));
    bool has_nvml = nvml_card(&used_before, &free_bytes) == 0;
    open_context();
    nvml_listed(getpid(), &listed);
    if (has_nvml)
        figure("context", listed ? listed : card_bytes() - used_before);

    CUmodule module;
    CUgraphExec executable;
    CUstream stream = new_stream();
    growth();
    MUST(load_module(&module));
    figure("module_data", MODULE_DATA_BYTES);
    figure("module_at_load", growth());
    MUST(launch(module, "shallow", stream));
    MUST(cuStreamSynchronize(stream));
    figure("module_at_launch", growth());

    MUST(cuGraphInstantiateWithFlags(&executable, capture_kernels(module, stream), 0));
    figure("graph_kernels", GRAPH_KERNELS);
    figure("graph_at_instantiation", growth());
    MUST(cuGraphLaunch(executable, stream));
    MUST(cuStreamSynchronize(stream));
    figure("graph_at_launch", growth());

    MUST(launch(module, "deep", stream));
    MUST(cuStreamSynchronize(stream));
    figure("frame", FRAME_BYTES);
    figure("stack", growth());
    figure("threads", attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT) *
                          attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR));
}

/* With plain allocations: too much managed memory can hang the GPU. The loop is bounded by the
 * card's size, since a driver that spills would never refuse. */
static void fill_card(void)
{
    size_t free_bytes, left;
    CUdeviceptr address;
    MUST(cuMemGetInfo(&free_bytes, &left));
    for (size_t bytes = 16384 * MIB; bytes >= MIB; bytes /= 2)
        while (bytes <= left && cuMemAlloc(&address, bytes) == CUDA_SUCCESS)
            left -= bytes;
}

/* The argument "fill" leaves the card full; otherwise one request is simply too large. */
static void run_out_of_memory(void)
{
    size_t free_bytes, total;
    CUdeviceptr address;
    if (strcmp(argument, "fill") == 0)
        fill_card();
    MUST(cuMemGetInfo(&free_bytes, &total));
    figure("allocation_code", cuMemAlloc(&address, 2 * total));
}

void probe_exhaustion(void)
{
    CUmodule module, second_module;
    CUgraphExec executable;
    CUcontext context;
    void *create_context;
    open_context();
    CUstream stream = new_stream();
    MUST(load_module(&module));
    MUST(launch(module, "shallow", stream));
    MUST(cuStreamSynchronize(stream));
    CUgraph graph = capture_kernels(module, stream);
    /* The oldest form, which every driver has. */
    MUST(cuGetProcAddress("cuCtxCreate", &create_context, 3020, 0, NULL));

    run_out_of_memory();
    figure("module_code", load_module(&second_module));
    figure("graph_code", cuGraphInstantiateWithFlags(&executable, graph, 0));
    figure("stack_code", launch(module, "deep", stream));
    figure("context_code",
           ((CUresult(*)(CUcontext *, unsigned, CUdevice))create_context)(&context, 0, 0));
}

/* Launches a kernel that needs larger stacks, with "fill" on a full card, and dies. */
void probe_stack(void)
{
    CUmodule module;
    open_context();
    CUstream stream = new_stream();
    MUST(load_module(&module));
    if (*argument)
        run_out_of_memory();
    int code = launch(module, "deep", stream);
    figure("stack_code", code ? code : (int)cuStreamSynchronize(stream));
    int64_t listed;
    nvml_listed(getpid(), &listed);
    figure("listed", listed);
    figure("used", card_bytes());
    raise(SIGKILL);
}

static int64_t now_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static int ascending(const void *a, const void *b)
{
    int64_t left = *(const int64_t *)a, right = *(const int64_t *)b;
    return (left > right) - (left < right);
}

static int64_t median_us(int (*call)(void))
{
    int64_t times[REPEATS];
    for (int i = 0; i < REPEATS; i++) {
        int64_t start = now_us();
        call();
        times[i] = now_us() - start;
    }
    qsort(times, REPEATS, sizeof *times, ascending);
    return times[REPEATS / 2];
}

static int ask_driver(void)
{
    size_t free_bytes, total;
    return cuMemGetInfo(&free_bytes, &total);
}

static int ask_nvml(void)
{
    int64_t used, free_bytes;
    return nvml_card(&used, &free_bytes);
}

static int list_processes(void)
{
    int64_t bytes;
    return nvml_listed(getpid(), &bytes);
}

static int allocate_and_free(void)
{
    CUdeviceptr address;
    return cuMemAlloc(&address, 2 * MIB) || cuMemFree(address);
}

static int load_and_unload(void)
{
    CUmodule module;
    return load_module(&module) || cuModuleUnload(module);
}

static CUfunction shallow;

/* A thousand of them, so that the microseconds read as nanoseconds for each. */
static int launch_many(void)
{
    for (int i = 0; i < 1000; i++)
        MUST(cuLaunchKernel(shallow, 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){&(uint64_t){0}}, NULL));
    return cuCtxSynchronize();
}

void probe_costs(void)
{
    open_context();
    int64_t start = now_us();
    nvml_start();
    figure("nvml_start_us", now_us() - start);
    figure("driver_us", median_us(ask_driver));
    figure("nvml_us", median_us(ask_nvml));
    figure("listing_us", median_us(list_processes));
    figure("allocation_us", median_us(allocate_and_free));
    figure("module_us", median_us(load_and_unload));
    CUmodule module;
    MUST(load_module(&module));
    MUST(cuModuleGetFunction(&shallow, module, "shallow"));
    figure("launch_ns", median_us(launch_many));
    run_out_of_memory();
    figure("driver_code", ask_driver());
    figure("nvml_start_code", nvml_start());
    figure("nvml_code", ask_nvml());
    figure("listing_code", list_processes());
}
