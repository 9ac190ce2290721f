/* getenv and setenv, straight on `environ`: bash replaces both with versions that misbehave when
 * called before its main. */
#ifndef VT_ENVIRONMENT_H
#define VT_ENVIRONMENT_H

const char *vt_environment_get(const char *name);
void vt_environment_set(const char *name, const char *value);

/* Calls `visit` with each NAME=VALUE, cut to VT_MAX_TEXT. Safe while another thread calls setenv,
 * which frees the array under its readers; an entry may then be missed. */
void vt_environment_each(void (*visit)(const char *entry, void *context), void *context);

#endif
