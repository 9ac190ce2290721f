/* Removes old traces and logs, so that a crash loop does not fill the disk. docs/retention.md has
 * the rule. It reads headers only, and a file is ours only if it says so itself. */
#ifndef VT_RETENTION_H
#define VT_RETENTION_H

#include <stdint.h>

#define VT_DEFAULT_KEEP 20
#define VT_KEEP_ALL UINT32_MAX
#define VT_BAD_KEEP "VRAMTRACE_KEEP must be a positive whole number, or all"

/* The first line of a log that `vramtrace run` keeps: the low bits of its name's mark, which
 * give no host name away in a bundle, and the Unix time in microseconds when it was started. */
#define VT_LOG_STAMP "# vramtrace log %04x %llu\n"
#define VT_LOG_MARK_BITS 0xffffU
#define VT_LOG_SUFFIX ".log"
#define VT_OLDER_LOG_SUFFIX ".1"

/* VRAMTRACE_KEEP: the default if it is NULL or empty, 0 if it is not valid. */
uint32_t vt_keep_count(const char *setting);

/* What a file holds to show that it is where we made it. Never 0. */
uint64_t vt_name_mark(const char *run, const char *file_name);

/* Prunes the runs in the directory `place`. On any trouble it removes less, and says nothing. */
void vt_prune(int place, uint32_t keep);

#endif
