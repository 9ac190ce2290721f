#include "tests/support/ggml.h"

#include <stdlib.h>
#include <string.h>

#include "tests/support/models.h"

bool is_ggml_release(void)
{
    return is_release(LLAMA_CPP) || is_release("ollama");
}

/* Once for a suite: the kernel takes seconds to fill a new file's holes with zeros. */
void use_gguf(void)
{
    static const char *path;
    if (sh("test -f $VRAMTRACE_CACHE/$RELEASE/.installed").status)
        skip();
    if (!path) {
        path = format_text("%s-%s.gguf", realpath("/proc/self/exe", NULL), getenv("RELEASE"));
        write_gguf(path,
                   "general.architecture=llama llama.vocab_size=128256 llama.context_length=131072 "
                   "llama.embedding_length=3072 llama.block_count=28 "
                   "llama.feed_forward_length=8192 llama.attention.head_count=24 "
                   "llama.attention.head_count_kv=8 llama.attention.layer_norm_rms_epsilon=0.00001 "
                   "llama.rope.dimension_count=128 llama.rope.freq_base=500000.0 "
                   "tokenizer.ggml.model=llama tokenizer.ggml.tokens=*128256 "
                   "tokenizer.ggml.token_type=*128256 tokenizer.ggml.scores=*128256 "
                   "tokenizer.ggml.bos_token_id=1 tokenizer.ggml.eos_token_id=2",
                   "token_embd.weight:3072x128256:Q4_K output_norm.weight:3072 "
                   "output.weight:3072x128256:Q4_K blk.#.attn_norm.weight:3072 "
                   "blk.#.attn_q.weight:3072x3072:Q4_K blk.#.attn_k.weight:3072x1024:Q4_K "
                   "blk.#.attn_v.weight:3072x1024:Q4_K blk.#.attn_output.weight:3072x3072:Q4_K "
                   "blk.#.ffn_norm.weight:3072 blk.#.ffn_gate.weight:3072x8192:Q4_K "
                   "blk.#.ffn_up.weight:3072x8192:Q4_K blk.#.ffn_down.weight:8192x3072:Q4_K",
                   28);
    }
    sh_ok("ln -sf %s model.gguf", path);
}

int assert_buffers_as_logged(json_t *report, const char *log)
{
    static const char *const buffers[][2] = {
        {"model", "weights"}, {"KV", "kv_cache"}, {"compute", "activations"}};
    int figures = 0;
    for (size_t card = 0; card < json_array_size(at(report, "devices")); card++) {
        for (size_t i = 0; i < COUNT(buffers); i++) {
            const char *label = format_text("CUDA%zu %s buffer size =", card, buffers[i][0]);
            if (!strstr(log, label))
                continue;
            assert_within_percent(
                number_at(report, format_text("devices.%zu.stages.%s", card, buffers[i][1])),
                logged_gib(log, label) / 1024, 1); /* the figure is in MiB */
            figures++;
        }
    }
    return figures;
}
