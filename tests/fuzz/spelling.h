/* Traces spelled as text, a record a line, so that a fuzzer's changes land on fields instead of on
 * checksums, and a finding can be read. Numbers that are left out are 0.
 *
 *   process PID PARENT START LAST FLAGS END STATUS DISMISSED IDLE |HOST     starts a file
 *   block 1 0 0 4096 |TEXT      a record: its kind by name or number, then as in common/event.h
 *   raw |BYTES                  goes among the records as it is
 *   seal                        ends a frame
 *   chunk SKIPPED               ends a chunk; so many were lost to the ring before the next
 *   poke OFFSET BYTE            damages the finished file; offsets wrap round
 *   cut BYTES                   shortens it */
#ifndef VT_SPELLING_H
#define VT_SPELLING_H

#include <stdio.h>

#include "analyzer/pack/archive.h"
#include "analyzer/read/trace.h"

/* Adds a member for each process, up to `most`. */
void spelling_read(FILE *in, size_t most, struct archive *traces);
/* The other way, for up to `most_tensors` of its tensor records. */
void spelling_write(const struct trace *trace, size_t most_tensors, FILE *out);

#endif
