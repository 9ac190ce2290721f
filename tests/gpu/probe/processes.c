/* Fork, exit, and memory shared between two processes. */
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/gpu/probe/probe.h"

#define SHARED_BYTES (256 * MIB)

static CUdeviceptr kept;

static void free_at_exit(void)
{
    figure("exit_code", cuMemFree(kept));
}

static int status_of(pid_t child)
{
    int status = 0;
    MUST(waitpid(child, &status, 0) != child);
    return status;
}

void probe_fork(void)
{
    int64_t used, free_bytes;
    CUdeviceptr address;
    atexit(free_at_exit); /* first, so that it runs after any handler of the driver's */
    open_context();
    MUST(cuMemAlloc(&kept, 2 * MIB));
    nvml_card(&used, &free_bytes);
    pid_t child = fork();
    if (child == 0) {
        CUcontext context;
        figure("child_allocation_code", cuMemAlloc(&address, 2 * MIB));
        figure("child_context_code", cuDevicePrimaryCtxRetain(&context, 0));
        nvml_start();
        figure("child_nvml_code", nvml_card(&used, &free_bytes));
        _exit(0);
    }
    figure("child_status", status_of(child));
    figure("parent_allocation_code", cuMemAlloc(&address, 2 * MIB));
}

static void import_from(int pipe)
{
    CUipcMemHandle handle;
    CUdeviceptr address;
    if (read(pipe, &handle, sizeof handle) != sizeof handle)
        return;
    open_context();
    int64_t before = card_bytes();
    growth();
    figure("open_code", cuIpcOpenMemHandle(&address, handle, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS));
    figure("importer_growth", growth());
    figure("card_growth", card_bytes() - before);
}

void probe_import(void)
{
    int ends[2];
    MUST(pipe(ends));
    pid_t child = fork(); /* before cuInit, or the child could not use the GPU */
    close(ends[child == 0]);
    if (child == 0) {
        import_from(ends[0]);
        _exit(0);
    }
    CUipcMemHandle handle;
    CUdeviceptr address;
    int64_t listed;
    open_context();
    growth();
    MUST(cuMemAlloc(&address, SHARED_BYTES));
    nvml_listed(getpid(), &listed);
    figure("listed", listed);
    figure("shared", SHARED_BYTES);
    figure("owner_growth", growth());
    CUresult exported = cuIpcGetMemHandle(&handle, address);
    figure("export_code", exported);
    if (!exported)
        MUST(write(ends[1], &handle, sizeof handle) != sizeof handle);
    close(ends[1]);
    MUST(status_of(child));
}
