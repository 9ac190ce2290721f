/* usage: probe EXPERIMENT [ARGUMENT]. All of them use the first visible GPU. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/gpu/probe/probe.h"

#define EXIT_NO_GPU 77

const char *argument = "";

void must(int result, const char *what)
{
    if (result) {
        fprintf(stderr, "probe: %s gave %d\n", what, result);
        _exit(1);
    }
}

void figure(const char *name, int64_t value)
{
    printf("%s %lld\n", name, (long long)value);
}

int attribute(CUdevice_attribute which)
{
    int value = 0;
    return cuDeviceGetAttribute(&value, which, 0) ? 0 : value;
}

void open_context(void)
{
    CUcontext context;
    MUST(cuInit(0));
    MUST(cuDevicePrimaryCtxRetain(&context, 0));
    MUST(cuCtxSetCurrent(context));
}

CUstream new_stream(void)
{
    CUstream stream;
    MUST(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    return stream;
}

/* The card as it is now, and what NVML lists for the process whose pid is the argument. */
static void probe_card(void)
{
    CUresult started = cuInit(0);
    if (started == CUDA_ERROR_NO_DEVICE || started == CUDA_ERROR_STUB_LIBRARY)
        exit(EXIT_NO_GPU);
    must(started, "cuInit");
    char name[128];
    int version;
    size_t total, free_without_nvml;
    MUST(cuDeviceGetName(name, sizeof name, 0));
    MUST(cuDriverGetVersion(&version));
    printf("name %s, with a driver for CUDA %d.%d\n", name, version / 1000, version % 1000 / 10);

    int64_t used, free_bytes, listed;
    bool has_nvml = nvml_card(&used, &free_bytes) == 0;
    if (!has_nvml) {
        open_context();
        MUST(cuMemGetInfo(&free_without_nvml, &total));
        free_bytes = (int64_t)free_without_nvml;
    }
    MUST(cuDeviceTotalMem(&total, 0));
    nvml_listed(atoi(argument), &listed);
    figure("nvml", has_nvml);
    figure("total", (int64_t)total);
    figure("free", free_bytes);
    figure("used", card_bytes());
    figure("listed", listed);
    figure("shares_ram", attribute(CU_DEVICE_ATTRIBUTE_INTEGRATED) || !access("/dev/dxg", F_OK));
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } experiments[] = {
        {"card", probe_card},           {"empty_name", probe_empty_name},
        {"addresses", probe_addresses}, {"granules", probe_granules},
        {"pools", probe_pools},         {"sizes", probe_sizes},
        {"costs", probe_costs},         {"exhaustion", probe_exhaustion},
        {"queries", probe_queries},     {"fork", probe_fork},
        {"import", probe_import},       {"stack", probe_stack},
    };
    setvbuf(stdout, NULL, _IOLBF, 0);
    if (argc > 2)
        argument = argv[2];
    for (size_t i = 0; argc > 1 && i < COUNT(experiments); i++) {
        if (strcmp(argv[1], experiments[i].name) == 0) {
            printf("experiment %s\n", argv[1]);
            experiments[i].run();
            return 0;
        }
    }
    fputs("usage: probe EXPERIMENT [ARGUMENT]\n", stderr);
    return 2;
}
