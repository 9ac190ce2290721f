/* Makes one call to whichever CUDA runtime it is linked with, and nothing else. */
#include <cuda_runtime_api.h>
#include <stdio.h>

int main(void)
{
    void *pointer;
    printf("cudaMalloc gave %d\n", cudaMalloc(&pointer, 1 << 20));
    return 0;
}
