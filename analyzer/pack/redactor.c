#include "analyzer/pack/redactor.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "analyzer/log/regex.h"
#include "common/input_limits.h"
#include "vramtrace/format.h"

#define SHORTEST_NAME 3
#define SHORTEST_SECRET 8

/* Accounts and hosts that images come with. They name nobody, and reports use the same words. */
static const char stock_names[] =
    "root admin user users ubuntu debian docker runner app dev test local localhost host node head "
    "master worker server main gpu nvidia ray ollama llama python lib usr bin site packages";

#define SECRET_NAME "(api[-_]?keys?|access[-_]?key\\w*|token|secret\\w*|passw(or)?d|credentials?)"
/* clang-format off */
static struct regex secret = {.pattern = "(?|"
    /* Tokens by their shape; hf_ also starts the names of functions */
    "(?<![A-Za-z0-9])(?<it>hf_([a-z0-9]{16}|(?=\\w*[A-Z])\\w{8})\\w*|eyJ[\\w-]{8,}\\.[\\w.-]+"
    "|(gh[opsu]_|github_pat_|glpat-|sk-|xox[abp]-|nvapi-|AKIA|AIza)[\\w-]{12,})"
    /* Anything by its label */
    "|(?i:Bearer |" SECRET_NAME "['\"]?(=|: ?)\\[?['\"]?)(?<it>[^\\s'\",;&)\\]}/]+))"};
static struct regex account = {.pattern =
    "(/home/|/Users/|torchinductor_|pytest-of-)(?<it>[\\w.@-]+)"};

static struct regex url = {.pattern =
    "\\b(?!file:)[a-z][a-z0-9+]*://(?!([\\w.]+\\.)?(pytorch\\.org|vllm\\.ai|nvidia\\.com)/)"
    "(?<it>[^\\s'\"<>]*[^\\s'\"<>.,;)])"};
static struct regex path = {.pattern =
    "(?|(?<=File \")(?<it>[^\"]+)"
    "|(?<![\\w.~/)%-])(file://)?(?<it>(~|\\.\\.?)?/[\\w.][^\\s'\",;:)\\]]*"
    "|[\\w.-]+(/[\\w.-]+)+\\.(py|gguf)\\b))"};
static struct regex address = {.pattern =
    "(?<![\\w.:])(?<it>[\\w.+-]+@[\\w-]+(\\.[A-Za-z][\\w-]*)+"
    "|(?!c10:)(?=[a-fA-F:]*\\d)[[:xdigit:]]*(:[[:xdigit:]]*){2,7}(\\.\\d+){0,3})(?![\\w:])"};
static struct regex ipv4 = {.pattern =
    "(?<![\\d.])(?!127\\.|0\\.0\\.0\\.0)(?<it>\\d{1,3}(\\.\\d{1,3}){3})(?!\\.?\\d)"};
static struct regex uuid = {.pattern = "\\b(GPU|MIG)-(?<it>[0-9a-f]{4,}(-[0-9a-f]+)*)\\b"};
/* clang-format on */

static const char *span_text(struct span span)
{
    return arena_format("%.*s", span.length, span.start);
}

static bool same_class(char a, char b)
{
    return (isalpha((unsigned char)a) && isalpha((unsigned char)b)) ||
           (isdigit((unsigned char)a) && isdigit((unsigned char)b));
}

/* Whether `word` is at `at`, and not as a piece of a longer one. */
static bool is_word_at(const char *text, const char *at, const char *word)
{
    size_t length = strlen(word);
    return strncasecmp(at, word, length) == 0 && (at == text || !same_class(at[-1], *at)) &&
           !same_class(at[length - 1], at[length]);
}

static bool has_word(const char *text, const char *word)
{
    for (const char *at = text; (at = strcasestr(at, word)); at++)
        if (is_word_at(text, at, word))
            return true;
    return false;
}

static bool is_ordinary(const struct redactor *redactor, const char *name)
{
    return strlen(name) < SHORTEST_NAME || !name[strspn(name, "0123456789")] ||
           has_word(stock_names, name) || has_word(vt_builtin_rules, name) ||
           has_word(redactor->hardware_and_model, name);
}

static struct replacement *find_or_add(struct redactor *redactor, enum private_kind kind,
                                       const char *original)
{
    static const char *const stems[] = {"user", "host", "address", "uuid", "secret"};
    LIST_EACH (redactor->replacements, known) {
        /* CUDA_VISIBLE_DEVICES may give only the start of a UUID. */
        size_t length = strlen(original) + (kind != PRIVATE_UUID);
        if (known->kind == kind && strncmp(known->original, original, length) == 0)
            return known;
    }
    if ((redactor->is_full |= redactor->replacements.count >= VT_LIMIT_REDACTED_NAMES))
        return redactor->replacements.items;
    struct replacement *added = LIST_ADD(redactor->replacements);
    *added = (struct replacement){
        .kind = kind,
        .original = arena_copy(original),
        .alias = arena_format("%s%zu", stems[kind], ++redactor->aliases[kind]),
        .ordinary = is_ordinary(redactor, original) ||
                    (kind == PRIVATE_UUID && strlen(original) < SHORTEST_SECRET),
    };
    return added;
}

void redactor_learn_name(struct redactor *redactor, enum private_kind kind, const char *name)
{
    if (!*name || redactor->is_full || (kind == PRIVATE_SECRET && strlen(name) < SHORTEST_SECRET))
        return;
    struct replacement known = *find_or_add(redactor, kind, name);
    if (kind == PRIVATE_HOST && *name != '.' && strchr(name, '.')) {
        known.original = arena_format("%.*s", (int)strcspn(name, "."), name);
        known.ordinary = is_ordinary(redactor, known.original);
        *LIST_ADD(redactor->replacements) = known;
    }
}

static void learn_matches(struct redactor *redactor, struct regex *regex, enum private_kind kind,
                          const char *text)
{
    for (size_t from = 0; regex_find(regex, text, strlen(text), from); from = regex_end(regex)) {
        char name[2 * VT_MAX_TEXT + 1]; /* as long as the longest line that is kept of a log */
        SPAN_COPY(name, regex_group(regex, text, 1));
        redactor_learn_name(redactor, kind, name);
    }
}

void redactor_learn(struct redactor *redactor, const char *text)
{
    learn_matches(redactor, &secret, PRIVATE_SECRET, text);
    learn_matches(redactor, &account, PRIVATE_USER, text);
    learn_matches(redactor, &uuid, PRIVATE_UUID, text);
}

const char *redactor_alias(struct redactor *redactor, enum private_kind kind, const char *original)
{
    struct replacement *replacement = find_or_add(redactor, kind, original);
    replacement->used = true;
    return replacement->alias;
}

static struct replacement *longest_at(struct redactor *redactor, const char *text, const char *at)
{
    struct replacement *best = NULL;
    LIST_EACH (redactor->replacements, one) {
        if (one->ordinary || one->kind == PRIVATE_ADDRESS ||
            tolower((unsigned char)*at) != tolower((unsigned char)*one->original))
            continue;
        bool found = one->kind == PRIVATE_SECRET
                         ? strncmp(at, one->original, strlen(one->original)) == 0
                         : is_word_at(text, at, one->original);
        if (found && (!best || strlen(one->original) > strlen(best->original)))
            best = one;
    }
    return best;
}

const char *redact_names(struct redactor *redactor, const char *text)
{
    static struct regex domain = {.pattern = "^(\\.[a-z][a-z0-9-]*){2,}"};
    struct text_stream stream;
    FILE *out = text_stream_open(&stream);
    for (const char *at = text; *at;) {
        struct replacement *found = longest_at(redactor, text, at);
        if (!found) {
            fputc(*at++, out);
            continue;
        }
        found->used = true;
        fputs(found->alias, out);
        at += strlen(found->original);
        if (found->kind == PRIVATE_HOST && regex_matches(&domain, at))
            at += regex_end(&domain);
    }
    return text_stream_close(&stream);
}

typedef const char *substitute(struct redactor *redactor, const char *found);

/* Replaces the one group of each match. */
static const char *replace_all(struct redactor *redactor, struct regex *regex, substitute *with,
                               const char *text)
{
    size_t length = strlen(text), from = 0;
    if (!regex_find(regex, text, length, 0))
        return text;
    struct text_stream stream;
    FILE *out = text_stream_open(&stream);
    do {
        struct span found = regex_group(regex, text, 1);
        fprintf(out, "%.*s%s", (int)(found.start - text - from), text + from,
                with(redactor, span_text(found)));
        from = (size_t)(found.start - text + found.length);
    } while (regex_find(regex, text, length, from));
    fputs(text + from, out);
    return text_stream_close(&stream);
}

static const char *alias_of_address(struct redactor *redactor, const char *found)
{
    return redactor_alias(redactor, PRIVATE_ADDRESS, found);
}

/* The rest of a URL may be a secret too, so it is never listed as an address. */
static const char *alias_of_url(struct redactor *redactor, const char *found)
{
    const char *at = strrchr(found, '@'), *host = at ? at + 1 : found;
    return alias_of_address(redactor, arena_format("%.*s", (int)strcspn(host, ":/?#"), host));
}

static const char *alias_if_address(struct redactor *redactor, const char *found)
{
    struct in6_addr parsed;
    bool is_ipv6 = inet_pton(AF_INET6, found, &parsed) == 1 && !IN6_IS_ADDR_LOOPBACK(&parsed);
    return is_ipv6 || strchr(found, '@') ? alias_of_address(redactor, found) : found;
}

static const char *alias_of_uuid(struct redactor *redactor, const char *found)
{
    return redactor_alias(redactor, PRIVATE_UUID, found);
}

static const char *redact_words(struct redactor *redactor, const char *text)
{
    text = replace_all(redactor, &uuid, alias_of_uuid, text);
    text = replace_all(redactor, &address, alias_if_address, text);
    return replace_all(redactor, &ipv4, alias_of_address, redact_names(redactor, text));
}

/* A neighbour's name comes with every sample. */
struct redacted {
    uint64_t hash;
    const char *text;
};

const char *redact_text(struct redactor *redactor, const char *text)
{
    struct redacted *done = vt_map_insert(&redactor->done, vt_hash_text(1, text) | 1);
    if (!done)
        out_of_memory();
    if (!done->text) {
        text = replace_all(redactor, &url, alias_of_url, text);
        done->text =
            redact_words(redactor, replace_all(redactor, &path, withhold_directories, text));
    }
    return done->text;
}

const char *redact_path(struct redactor *redactor, const char *whole)
{
    return redact_words(redactor, withhold_directories(redactor, whole));
}

static const char *unless_about_memory(struct redactor *redactor, const char *quoted)
{
    bool known = vt_rules_find(redactor->rules, VT_RULE_ERROR, "", quoted);
    return known || strcmp(quoted, "out of memory") == 0 ? quoted : WITHHELD;
}

const char *redact_message(struct redactor *redactor, const char *message)
{
    static struct regex quotation = {.pattern = "(?<!\\w)(?|'(?<it>([^'\\\\]|\\\\.|(?<=\\w)'(?=\\w)"
                                                ")++)'|\"(?<it>([^\"\\\\]|\\\\.)++)\")"};
    const struct vt_rules *rules = redactor->rules;
    const struct vt_rule *rule = vt_rules_find(rules, VT_RULE_ERROR, "", message);
    const char *unquoted = replace_all(redactor, &quotation, unless_about_memory, message);
    if (vt_rules_find(rules, VT_RULE_ERROR, "", unquoted) == rule)
        message = unquoted;
    for (const char *rest; rule && (rest = strstr(message, ": ")) &&
                           vt_rules_find(rules, VT_RULE_ERROR, "", rest + 2) == rule;)
        message = rest + 2;
    return redact_text(redactor, message);
}

void redactor_start(struct redactor *redactor, const struct vt_rules *rules,
                    const char *hardware_and_model)
{
    *redactor = (struct redactor){.rules = rules,
                                  .hardware_and_model = hardware_and_model,
                                  .done = VT_MAP_OF(struct redacted)};
}

void redactor_finish(struct redactor *redactor)
{
    vt_map_clear(&redactor->done);
}
