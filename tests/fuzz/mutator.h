/* libFuzzer changes bytes. For inputs made of lines, mutator.c also changes whole lines, numbers
 * and words. */
#ifndef VT_FUZZ_MUTATOR_H
#define VT_FUZZ_MUTATOR_H

#include <stdio.h>

/* From 0 to one less than `count`, as the fuzzer's seed decides. */
size_t choose(size_t count);
void write_number(FILE *out);
/* One from the dictionary that libFuzzer was given. */
void write_word(FILE *out);

/* A fuzzer may define this, to write a line that its parser is likely to know. */
void invent_line(FILE *out);

#endif
