/* Modules, libraries and their kernels. Images are never read, and all kernels are alike. */
#include "driver/driver.h"

static char the_kernel;

static CUresult load(void *handle)
{
    ENTER();
    REQUIRE(handle);
    return resource_create(handle, MODULE, MODULE_BYTES, 0);
}

static CUresult unload(void *handle)
{
    ENTER();
    return resource_destroy(handle, MODULE);
}

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    ENTER_CONTEXT();
    REQUIRE(module);
    return resource_create((struct resource **)module, MODULE, MODULE_BYTES, 0);
}

CUresult cuModuleLoad(CUmodule *module, const char *path)
{
    return cuModuleLoadData(module, NULL);
}

CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned count,
                            CUjit_option *options, void **values)
{
    return cuModuleLoadData(module, image);
}

CUresult cuModuleLoadFatBinary(CUmodule *module, const void *image)
{
    return cuModuleLoadData(module, image);
}

CUresult cuModuleUnload(CUmodule module)
{
    return unload(module);
}

CUresult cuLibraryLoadData(CUlibrary *library, const void *image, CUjit_option *jit_options,
                           void **jit_values, unsigned jit_count, CUlibraryOption *options,
                           void **values, unsigned count)
{
    return load(library);
}

CUresult cuLibraryLoadFromFile(CUlibrary *library, const char *path, CUjit_option *jit_options,
                               void **jit_values, unsigned jit_count, CUlibraryOption *options,
                               void **values, unsigned count)
{
    return load(library);
}

CUresult cuLibraryUnload(CUlibrary library)
{
    return unload(library);
}

CUresult cuModuleGetLoadingMode(CUmoduleLoadingMode *mode)
{
    *mode = CU_MODULE_LAZY_LOADING;
    return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name)
{
    *function = (CUfunction)&the_kernel;
    return CUDA_SUCCESS;
}

CUresult cuLibraryGetKernel(CUkernel *kernel, CUlibrary library, const char *name)
{
    *kernel = (CUkernel)&the_kernel;
    return CUDA_SUCCESS;
}

CUresult cuKernelGetFunction(CUfunction *function, CUkernel kernel)
{
    return cuModuleGetFunction(function, NULL, NULL);
}

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction function)
{
    static const int attributes[CU_FUNC_ATTRIBUTE_MAX] = {
        [CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK] = 1024,
        [CU_FUNC_ATTRIBUTE_NUM_REGS] = 32,
        /* CUB rejects an architecture that the program was not compiled for; all have x.0. */
        [CU_FUNC_ATTRIBUTE_PTX_VERSION] = CARD_MAJOR * 10,
        [CU_FUNC_ATTRIBUTE_BINARY_VERSION] = CARD_MAJOR * 10,
        [CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES] = 48 * KIB,
    };
    REQUIRE(value && (unsigned)attribute < COUNT(attributes));
    *value = attributes[attribute];
    return CUDA_SUCCESS;
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, CUfunction function,
                                                     int block_size, size_t shared_bytes)
{
    *blocks = 2;
    return CUDA_SUCCESS;
}
