#ifndef VT_HOSTS_C10_H
#define VT_HOSTS_C10_H

#include "tests/programs/c10.h"

/* Calls whose arguments arrived intact: `allocated` must be 1, and `reserved` 2. */
extern _Atomic long c10_reports;

#endif
