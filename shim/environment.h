/* getenv and setenv, straight on `environ`: bash replaces both with versions that misbehave when
 * called before its main. */
#ifndef VT_ENVIRONMENT_H
#define VT_ENVIRONMENT_H

const char *vt_environment_get(const char *name);
void vt_environment_set(const char *name, const char *value);

#endif
