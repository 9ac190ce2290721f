#include "analyzer/pack/excerpt.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "analyzer/log/lines.h"
#include "analyzer/log/regex.h"
#include "analyzer/words.h"

/* Beyond this the middle goes: a server may log the same traceback for hours. */
#define MAX_LINES 4000
#define MAX_LENGTH 2000
#define MAX_SPEAKERS 65536 /* then they are forgotten */

/* clang-format off */
static struct regex start_up = {.pattern = "^("
    /* vLLM */
    "vLLM (API )?server version |Resolved architecture: |Using max model len |Chunked prefill is "
    "|Using \\S+( \\S+)? (attention )?backend|Starting to load model |Loading weights took "
    "|Model loading took |Memory profiling takes |Available KV cache memory: |GPU KV cache size: "
    "|Maximum concurrency for |Graph capturing finished |Free memory on device |Memory after warmup: "
    "|Extended KV cache to |Estimated CUDA graph memory|torch\\.compile (takes|took|and) "
    "|init engine \\(|rank \\d+ in world size |vLLM is using nccl|Enforce eager set|# (GPU|cuda) blocks: "
    /* SGLang */
    "|(Init torch distributed|Load weight|Memory pool|Capture cuda graph) (begin|end)s?\\."
    "|KV Cache is allocated\\. |max_total_num_tokens=\\d"
    /* llama.cpp and Ollama */
    "|build: \\d|ggml_cuda_init: |\\s*Device \\d+: |print_info: (file|model|arch|n_)"
    "|(llm_)?load_tensors: |llama_(context|new_context_with_model|kv_cache\\w*|params_fit\\w*): "
    "|NCCL version \\d)"};

/* These are kept at any time, and only as far as they match. */
static struct regex trouble = {.pattern = "^("
    "Traceback \\(most recent call last\\):|During handling of the above exception, another exception occurred:"
    "|The above exception was the direct cause of the following exception:"
    "|(EngineCore|WorkerProc) (failed to start|encountered a fatal error|hit an exception)\\."
    "|vramtrace: GPU \\d+ is out of memory in \\w+:( [a-z_]+ [\\d.]+,?)+ of [\\d.]+ GiB"
    "|ggml_\\w+: allocating [\\d.]+ MiB on device \\d+: cudaMalloc failed: out of memory"
    "|CUDA error: out of memory|Killed$)"};

static struct regex configuration = {.pattern =
    "^(non-default args:|args: Namespace|server_args=|Initializing an? (V\\d )?LLM engine \\(v[\\w.+]+\\) with config:)"};
static struct regex setting = {.pattern =
    "['\"]?(?<name>\\w+)['\"]?(=|: ?)\\[?"
    "(?<value>'([^'\\\\]|\\\\.)*+'|\"([^\"\\\\]|\\\\.)*+\"|[^\\s,(){}\\[\\]'\"]+)"
    "|'([^'\\\\]|\\\\.)*+'|\"([^\"\\\\]|\\\\.)*+\""};

/* From here on a line that looks like start-up may be a line of a prompt. */
static struct regex serving = {.pattern =
    "Application startup complete|server is (listening|fired up)|(Received|Added) request|Receive: obj"
    "|Processed prompts|Adding requests|\"(POST|GET) /|[Pp]rompt['\"]?[:=]"};

static struct regex frame = {.pattern = "^ +File \"(?<path>[^\"]+)\", line \\d+(, in [\\w<>.]+)?$"};
static struct regex exception = {.pattern = "^(?<type>([a-z_]\\w*\\.)*[A-Z]\\w*(Error|Exception|Interrupt|Exit)|Exception)(: (?<message>.*)|$)"};
static struct regex fixed_message = {.pattern =
    "^(Engine core initialization failed\\.|EngineCore encountered an issue\\.|NCCL error: [a-z ]+"
    "|WorkerProc initialization failed)"};
/* clang-format on */

/* What the last line of one process was. Processes write their tracebacks into each other's. */
struct speaker {
    uint64_t key;
    bool in_traceback, after_library_frame;
};

struct reading {
    const struct vt_rules *rules;
    struct vt_map speakers;
    bool serving;
    int64_t serving_pid;
};

static const char *group_text(const struct regex *regex, const char *text, unsigned group)
{
    struct span span = regex_group(regex, text, group);
    return arena_format("%.*s", span.length, span.start ? span.start : "");
}

/* As in a trace: of most settings only the name. */
static bool may_show(const struct vt_rules *rules, const char *name, const char *value)
{
    bool is_number = !value[strspn(value, "-.0123456789")] && !vt_glob("*key|*token|*pass*", name);
    return is_number || vt_glob("True|False|true|false|null", value) ||
           vt_rules_find(rules, VT_RULE_FLAG, flag_for(name), NULL) ||
           vt_rules_find(rules, VT_RULE_SETTING, name, NULL);
}

static const char *safe_configuration(const struct vt_rules *rules, const struct log_line *line)
{
    const char *kept = group_text(&configuration, line->text, 0);
    for (size_t from = regex_end(&configuration);
         strlen(kept) < MAX_LENGTH && regex_find(&setting, line->text, line->length, from);
         from = regex_end(&setting)) {
        const char *name = group_text(&setting, line->text, 1);
        const char *value = group_text(&setting, line->text, 2);
        if (*name && strcmp(value, "None") != 0)
            kept = arena_format("%s %s=%s", kept, name,
                                may_show(rules, name, value) ? value : WITHHELD);
    }
    return kept;
}

static void keep_exception(const struct vt_rules *rules, const char *text,
                           struct excerpt_line *kept)
{
    const char *type = group_text(&exception, text, 1), *message = group_text(&exception, text, 2);
    const struct vt_rule *rule = vt_rules_find(rules, VT_RULE_ERROR, "", message);
    kept->lead = arena_format("%s%s%s", kept->lead, type, *message ? ": " : "");
    kept->is_message = rule != NULL;
    kept->text = rule || !*message                        ? message
                 : regex_matches(&fixed_message, message) ? group_text(&fixed_message, message, 0)
                                                          : WITHHELD;
}

/* The program's own source may spell out a prompt or a key; a library's does not. */
static void keep_traceback(const struct vt_rules *rules, struct speaker *speaker, const char *text,
                           struct excerpt_line *kept)
{
    bool source_is_public = speaker->after_library_frame;
    speaker->after_library_frame = false;
    if (regex_matches(&frame, text)) {
        speaker->after_library_frame = vt_glob("*/lib/python3*|*-packages/*", text);
        kept->text = text;
    } else if (source_is_public && vt_glob("    *", text)) {
        kept->text = text;
    } else if (regex_matches(&exception, text)) {
        keep_exception(rules, text, kept);
        speaker->in_traceback = false;
    }
}

/* Leaves `kept->text` NULL if nothing of the line is to be kept. */
static void choose(struct reading *reading, const struct log_line *line, struct excerpt_line *kept)
{
    if (reading->speakers.count == MAX_SPEAKERS)
        vt_map_clear(&reading->speakers);
    struct speaker *speaker = vt_map_insert(&reading->speakers, line->speaker | 1);
    if (!speaker)
        out_of_memory();
    bool configures = regex_matches(&configuration, line->text);
    if (configures && line->pid != reading->serving_pid && line->pid) /* it was started again */
        reading->serving = false;
    if (regex_matches(&trouble, line->text)) {
        kept->text = group_text(&trouble, line->text, 0);
        speaker->in_traceback |= vt_glob("Traceback*", line->text);
    } else if (!reading->serving && configures) {
        kept->text = safe_configuration(reading->rules, line);
    } else if (!reading->serving && regex_matches(&start_up, line->text)) {
        kept->text = line->text;
    } else if (speaker->in_traceback) {
        keep_traceback(reading->rules, speaker, line->text, kept);
    } else if (regex_matches(&serving, line->text)) {
        reading->serving = true;
        reading->serving_pid = line->pid;
    }
}

static void free_lines(struct excerpt_line *lines, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        free((char *)lines[i].lead);
        free((char *)lines[i].text);
    }
}

static void add_line(struct excerpt *excerpt, struct excerpt_line line)
{
    if (excerpt->lines.count == MAX_LINES) {
        struct excerpt_line *middle = excerpt->lines.items + MAX_LINES / 4;
        free_lines(middle, MAX_LINES / 4);
        memmove(middle, middle + MAX_LINES / 4, MAX_LINES / 2 * sizeof *middle);
        excerpt->lines.count -= MAX_LINES / 4;
    }
    *LIST_ADD_WITHIN(excerpt->lines, MAX_LINES) = line;
}

/* What is kept is malloc's, and the rest is freed: the log may be far larger than memory. */
static bool copy_chosen(struct reading *reading, const struct log_line *line,
                        struct excerpt_line *kept)
{
    const void *mark = arena_mark();
    choose(reading, line, kept);
    bool keeps = kept->text && strlen(kept->text) + strlen(kept->lead) <= 2 * MAX_LENGTH;
    if (keeps && line->pid)
        kept->lead = arena_format("(%s pid=%" PRId64 ") %s", line->title, line->pid, kept->lead);
    if (keeps &&
        (!(kept->lead = strdup(kept->lead)) || !(kept->text = strdup(printable(kept->text)))))
        out_of_memory();
    arena_rewind(mark);
    return keeps;
}

const char *excerpt_read(struct excerpt *excerpt, const char *path, struct redactor *redactor)
{
    struct log_lines *lines = log_lines_open(path);
    if (!lines)
        return strerror(errno);
    struct reading reading = {.rules = redactor->rules, .speakers = VT_MAP_OF(struct speaker)};
    uint64_t before = excerpt->lines_read;
    for (struct log_line line; log_lines_next(lines, &line);) {
        excerpt->lines_read = before + line.number;
        struct excerpt_line kept = {.number = excerpt->lines_read, .lead = ""};
        if (!copy_chosen(&reading, &line, &kept))
            continue;
        redactor_learn(redactor, kept.text);
        add_line(excerpt, kept);
    }
    vt_map_clear(&reading.speakers);
    return log_lines_close(lines, &(bool){false});
}

void excerpt_free(struct excerpt *excerpt)
{
    free_lines(excerpt->lines.items, excerpt->lines.count);
    excerpt->lines.count = 0;
}

void excerpt_write(const struct excerpt *excerpt, struct redactor *redactor, FILE *out)
{
    fputs("Start-up lines and tracebacks, by their numbers in the log. " WITHHELD
          " stands for what is withheld.\n\n",
          out);
    LIST_EACH (excerpt->lines, line)
        fprintf(out, "%6" PRIu64 "  %s%s\n", line->number, redact_text(redactor, line->lead),
                (line->is_message ? redact_message : redact_text)(redactor, line->text));
}
