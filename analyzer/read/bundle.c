#include "analyzer/read/bundle.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zip.h>

#include "analyzer/read/process.h"
#include "common/places.h"
#include "common/vocabulary.h"

#define MAX_BYTES (BUNDLE_MAX_MIB * VT_MIB)
#define MAX_RECORD_MIB 512
/* An entry is about 64 bytes that a replay has to remember. */
#define MAX_ENTRIES 4000000
#define ENTRY_BYTES 64

static bool is_regular(const char *path, struct stat *status)
{
    return stat(path, status) == 0 && S_ISREG(status->st_mode);
}

bool is_bundle(const char *path)
{
    struct stat status;
    char start[4] = "";
    int fd = is_regular(path, &status) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return false;
    bool signed_as_zip = read(fd, start, sizeof start) > 0 && memcmp(start, "PK\3\4", 4) == 0;
    close(fd);
    return signed_as_zip || vt_glob("*.zip", path);
}

/* What stays with the reader after a record has gone by. */
static uint64_t entries_left_by(const struct vt_event *event)
{
    bool kept = event->kind == VT_STRING || event->kind == VT_FACT || event->kind == VT_OCCUPANT ||
                event->kind == VT_FAILURE || event->kind == VT_EXCEPTION;
    return kept ? 1 + strlen(event->text) / ENTRY_BYTES : 0;
}

static uint64_t count_entries(const struct trace *trace, uint64_t enough)
{
    static const struct vt_rules no_rules;
    struct process process;
    if (process_open(&process, trace, &no_rules))
        return 0;
    const struct vt_stacks *stacks = &process.stacks;
    const struct vt_ledger *ledger = &process.ledger;
    uint64_t left = 0, most = 0;
    for (struct vt_event event; most <= enough && process_next_record(&process, &event);) {
        left += entries_left_by(&event);
        uint64_t now = left + stacks->strings.capacity + stacks->frames.capacity +
                       stacks->nodes.capacity + stacks->sites.capacity + ledger->blocks.count +
                       ledger->mappings.count + ledger->tensors.count;
        most = now > most ? now : most;
    }
    process_close(&process);
    return most;
}

const char *bundle_check_expansion(const struct bundle *bundle)
{
    uint64_t bytes = 0, entries = 0;
    LIST_EACH (bundle->traces, trace)
        if ((bytes += cursor_measure(trace, MAX_RECORD_MIB * VT_MIB - bytes)) >
            MAX_RECORD_MIB * VT_MIB)
            return arena_format("its traces expand to more than %d MiB of records", MAX_RECORD_MIB);
    LIST_EACH (bundle->traces, trace)
        if ((entries += count_entries(trace, MAX_ENTRIES - entries)) > MAX_ENTRIES)
            return arena_format("its traces hold more than %d allocations, frames and facts",
                                MAX_ENTRIES);
    return NULL;
}

/* The size that a member claims is all that is read; one more byte has libzip check its sum. */
static const char *read_member(zip_t *zip, const zip_stat_t *member, uint8_t *contents)
{
    zip_file_t *file = zip_fopen_index(zip, member->index, 0);
    if (!file)
        return arena_format("%s", zip_strerror(zip));
    uint8_t more;
    bool whole = zip_fread(file, contents, member->size) == (zip_int64_t)member->size &&
                 zip_fread(file, &more, 1) == 0;
    zip_fclose(file);
    return whole ? NULL : "the member is damaged";
}

static const char *read_traces(struct bundle *bundle, zip_t *zip, const char *path)
{
    zip_int64_t count = zip_get_num_entries(zip, 0);
    if (count > BUNDLE_MAX_MEMBERS)
        return arena_format("the bundle has more than %d members", BUNDLE_MAX_MEMBERS);
    uint64_t room = MAX_BYTES;
    for (zip_int64_t i = 0; i < count; i++) {
        zip_stat_t member;
        if (zip_stat_index(zip, (zip_uint64_t)i, 0, &member) != 0 || !vt_is_trace_name(member.name))
            continue;
        if (member.size > room)
            return arena_format("the bundle's traces unzip to more than %d MiB", BUNDLE_MAX_MIB);
        room -= member.size;
        uint8_t *contents = arena_alloc(member.size + 1);
        struct trace *trace = LIST_ADD(bundle->traces);
        const char *label = arena_format("%s/%.100s", path, member.name);
        const char *problem = read_member(zip, &member, contents);
        if (problem || (problem = trace_open_member(trace, label, contents, member.size)))
            return arena_format("%.100s: %s", member.name, problem);
        trace->run = path;
    }
    return bundle->traces.count ? bundle_check_expansion(bundle)
                                : "this zip holds no trace, so it is not a vramtrace bundle";
}

const char *bundle_open(struct bundle *bundle, const char *path)
{
    *bundle = (struct bundle){0};
    struct stat status;
    if (is_regular(path, &status) && (uint64_t)status.st_size > MAX_BYTES)
        return arena_format("the bundle is larger than %d MiB", BUNDLE_MAX_MIB);
    int error;
    zip_t *zip = zip_open(path, ZIP_RDONLY, &error);
    if (!zip)
        return error == ZIP_ER_OPEN ? strerror(errno)
                                    : "not a whole zip; the bundle is truncated or damaged";
    const char *problem = read_traces(bundle, zip, path);
    zip_discard(zip);
    return problem;
}
