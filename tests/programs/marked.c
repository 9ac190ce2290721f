/* Built by the tests in many ways, as C and as C++. */
#include <cuda.h>
#include <vramtrace/vramtrace.h>

int main(void)
{
    CUcontext context;
    CUdeviceptr pool;
    if (cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context))
        return 1;
    vramtrace_begin("adapters");
    int result = cuMemAlloc(&pool, 64 << 20);
    vramtrace_end();
    return result;
}
