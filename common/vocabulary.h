/* The words that reports and rules use. They are part of the public interface. */
#ifndef VT_VOCABULARY_H
#define VT_VOCABULARY_H

#include <stdint.h>

#define VT_MIB (UINT64_C(1) << 20)
#define VT_GIB (UINT64_C(1) << 30)
#define VT_COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* What memory is for. */
enum vt_stage {
    VT_STAGE_UNKNOWN,
    VT_STAGE_WEIGHTS,
    VT_STAGE_KV_CACHE,
    VT_STAGE_CUDA_GRAPH,
    VT_STAGE_WORKSPACE,
    VT_STAGE_ACTIVATIONS,
    VT_STAGE_COMMUNICATION,
    VT_STAGE_ADAPTERS,
    VT_STAGE_MULTIMODAL,
    VT_STAGE_HYBRID_STATE,
    VT_STAGE_SPECULATIVE,
    VT_STAGE_COMPILE,
    VT_STAGE_CONTEXT,
    VT_STAGES
};

/* When it was allocated. Traces store these numbers in their peak records. */
enum vt_phase {
    VT_PHASE_UNKNOWN,
    VT_PHASE_STARTUP,
    VT_PHASE_LOAD,
    VT_PHASE_PROFILE,
    VT_PHASE_KV_INIT,
    VT_PHASE_WARMUP,
    VT_PHASE_CAPTURE,
    VT_PHASE_PREFILL,
    VT_PHASE_DECODE,
    VT_PHASE_SERVE,
    VT_PHASES
};

enum vt_outcome {
    VT_OUTCOME_UNKNOWN,
    VT_OUTCOME_OK,
    VT_OUTCOME_RUNNING,
    VT_OUTCOME_OOM,
    VT_OUTCOME_REFUSED,
    VT_OUTCOME_DEGRADED,
    VT_OUTCOME_HOST_OOM,
    VT_OUTCOME_KILLED,
    VT_OUTCOME_OTHER_ERROR,
    VT_OUTCOMES
};

extern const char *const vt_stage_names[VT_STAGES];
extern const char *const vt_phase_names[VT_PHASES];
extern const char *const vt_outcome_names[VT_OUTCOMES];

/* The position of `word` among `names`, or -1. */
int vt_word_index(const char *const *names, int count, const char *word);

#endif
