/* Refuses the first cuIpcCloseMemHandle, which the simulator never does to a good pointer. */
#include <cuda.h>
#include <dlfcn.h>

CUresult cuIpcCloseMemHandle(CUdeviceptr address)
{
    static int calls;
    CUresult (*real)(CUdeviceptr) = dlsym(RTLD_NEXT, "cuIpcCloseMemHandle");
    return calls++ ? real(address) : CUDA_ERROR_INVALID_CONTEXT;
}
