#ifndef VT_SAY_H
#define VT_SAY_H

/* Writes "vramtrace: ...\n" to standard error, unless that would block or raise a signal. */
void vt_say(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
