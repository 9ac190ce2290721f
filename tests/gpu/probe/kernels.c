/* Two kernels as PTX text, which the driver compiles for whatever card it has. */
#include "tests/gpu/probe/probe.h"

#define QUOTED(text) #text
#define NUMBER(macro) QUOTED(macro)

/* `deep` indexes its frame by a parameter, so that the compiler cannot do away with it. */
/* clang-format off */
static const char ptx[] =
    ".version 7.0\n"
    ".target sm_60\n"
    ".address_size 64\n"
    ".visible .global .align 4 .b8 data[" NUMBER(MODULE_DATA_BYTES) "];\n"
    ".visible .entry shallow(.param .u64 offset) { ret; }\n"
    ".visible .entry deep(.param .u64 offset) {\n"
    "  .local .align 4 .b8 frame[" NUMBER(FRAME_BYTES) "];\n"
    "  .reg .u64 %at, %base;\n"
    "  .reg .u32 %word;\n"
    "  ld.param.u64 %at, [offset];\n"
    "  mov.u64 %base, frame;\n"
    "  add.u64 %at, %at, %base;\n"
    "  mov.u32 %word, %tid.x;\n"
    "  st.local.u32 [%at], %word;\n"
    "  ld.local.u32 %word, [frame];\n"
    "  st.global.u32 [data], %word;\n"
    "  ret;\n"
    "}\n";
/* clang-format on */

int load_module(CUmodule *module)
{
    return cuModuleLoadData(module, ptx);
}

int launch(CUmodule module, const char *kernel, CUstream stream)
{
    CUfunction function;
    uint64_t offset = 0;
    CUresult result = cuModuleGetFunction(&function, module, kernel);
    if (result)
        return result;
    return cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, (void *[]){&offset}, NULL);
}

CUgraph capture_kernels(CUmodule module, CUstream stream)
{
    CUgraph graph;
    MUST(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    for (int i = 0; i < GRAPH_KERNELS; i++)
        MUST(launch(module, "shallow", stream));
    MUST(cuStreamEndCapture(stream, &graph));
    return graph;
}
