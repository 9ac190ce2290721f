/* PyTorch's allocator, and transformers with accelerate. */
#include "analyzer/log/signs.h"

/* clang-format off */
static const struct sign pytorch[] = {
    {"(CUDA|HIP) out of memory\\. Tried to allocate", .outcome = VT_OUTCOME_OOM},
    {"Tried to allocate {requested}", DETAIL, .call = "PyTorch's allocator"},
    {"(GPU {gpu} )?has a total capaci?ty of {total}( of which {free} is free)?", DETAIL},
    {"this process has {in_use} memory in use", DETAIL},
    {"memory in use\\. Process \\d+ has {second_process} memory in use", DETAIL},
    {"allocated memory {allocated} is allocated by PyTorch", DETAIL},
    {"with {graphs} allocated in private pools", DETAIL},
    {"and {cached} is reserved by PyTorch but unallocated", DETAIL},
    /* With cudaMallocAsync. */
    {"Currently allocated +: {allocated} Requested +: {requested} Device limit +: {total}( Free \\(according to CUDA\\): {free})?", DETAIL},
    /* Before 2.1. */
    {"\\(GPU {gpu}; {total} total capacity; {allocated} already allocated(; {free} free)?", DETAIL},
    {"; {reserved} reserved in total", DETAIL},

    /* The allocator tries again after these, and raises an exception if that fails too. */
    {"memory (allocation|mapping) failed with OOM on device", SURVIVED},
    {"(?i)out of memory.*(ignoring this choice|retrying|falling back)|(Skipping tactic|during autotuning).*(?i)(out of memory|OOM)",
     SURVIVED},
};

static const struct sign transformers[] = {
    {"[/\\\\](transformers|accelerate|peft)[/\\\\]\\S+\\.py\\b"},
    {"Loading checkpoint shards: +(\\d|\\d\\d)%", .stage = VT_STAGE_WEIGHTS, .phase = VT_PHASE_LOAD},
    {"Loading checkpoint shards: +100%", .after = VT_PHASE_LOAD},
    {"offloaded to the (disk and )?cpu", ON_CPU},
    {"offloaded to the (cpu and )?disk", ON_DISK},
    {"Some modules are dispatched on the CPU or the disk|trying to offload the whole model to the disk",
     .stage = VT_STAGE_WEIGHTS, .phase = VT_PHASE_LOAD, .outcome = VT_OUTCOME_REFUSED,
     .says = "the weights do not fit in the GPU memory that it may use"},
};
/* clang-format on */

const struct dialect pytorch_dialect = {"torch", SIGNS(pytorch)};
const struct dialect transformers_dialect = {"transformers", SIGNS(transformers)};
