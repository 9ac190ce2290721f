/* cmocka, with the headers that it expects before it. */
#ifndef VT_UNIT_H
#define VT_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "common/vocabulary.h"

#endif
