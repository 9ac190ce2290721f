/* Replaces what would identify a person or a machine, the same way wherever it occurs. It is shown
 * every text first, because a name learned from one place must be replaced in all the others. */
#ifndef VT_REDACTOR_H
#define VT_REDACTOR_H

#include "analyzer/memory.h"
#include "common/map.h"
#include "common/rules.h"

#define WITHHELD "..."

enum private_kind {
    PRIVATE_USER,
    PRIVATE_HOST,
    PRIVATE_ADDRESS,
    PRIVATE_UUID,
    PRIVATE_SECRET,
    PRIVATE_KINDS
};

struct replacement {
    enum private_kind kind;
    const char *original, *alias;
    bool ordinary; /* also an ordinary word, so replaced only where it is known to be the name */
    bool used;
};

struct redactor {
    const struct vt_rules *rules;
    LIST(struct replacement) replacements;
    bool is_full; /* there were too many names, so its results are not to be used */
    size_t aliases[PRIVATE_KINDS];
    const char *hardware_and_model; /* a host may be named after either */
    struct strings directories;     /* that were withheld */
    struct vt_map done;
};

/* redactor.c. Results live in the arena. */
void redactor_start(struct redactor *redactor, const struct vt_rules *rules,
                    const char *hardware_and_model);
void redactor_learn_name(struct redactor *redactor, enum private_kind kind, const char *name);
/* From a text of any kind. */
void redactor_learn(struct redactor *redactor, const char *text);
/* What stands for a text that is known to be of that kind. */
const char *redactor_alias(struct redactor *redactor, enum private_kind kind, const char *original);
/* Only the names and secrets that were learned. */
const char *redact_names(struct redactor *redactor, const char *text);
/* Those, and any path or address in it. */
const char *redact_text(struct redactor *redactor, const char *text);
/* For a text that is one path, blanks and all. */
const char *redact_path(struct redactor *redactor, const char *path);
/* For an exception about memory, which a program may have wrapped in words about its request. */
const char *redact_message(struct redactor *redactor, const char *message);
void redactor_finish(struct redactor *redactor);

/* paths.c: keeps the last name, and the directories that say which library it is. */
const char *withhold_directories(struct redactor *redactor, const char *path);

#endif
