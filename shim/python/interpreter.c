#include "shim/python/interpreter.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "shim/guard.h"
#include "shim/python/exceptions.h"
#include "shim/symbols.h"

/* Tells, without a lookup, whether the program started with Python in it. */
extern int Py_IsInitialized(void) __attribute__((weak, visibility("default")));

/* Release builds on 64-bit platforms, from 3.9. The members are in the struct's order. */
static const struct vt_python_layout fixed_layouts[] = {
    {24, -1, 24, 32, 104, -1, 104, 112, 40, 0, 16, 32, 48, 2},
    {24, -1, 24, 32, 96, -1, 104, 112, 40, 0, 16, 32, 48, 2},
    {56, 8, 48, 32, 56, -1, 112, 120, 72, 184, 16, 32, 48, 2},
    {56, 0, 8, 0, 56, 70, 112, 120, 68, 192, 16, 32, 40, 2},
};

/* From 3.13 the runtime begins with a table of its own offsets, whose sections move between
 * versions. These are their positions in it, in 64-bit words. */
static const struct {
    int thread, frame, code, string;
} offset_sections[] = {{19, 28, 34, 67}, {22, 31, 39, 77}};

static VT_HOT_DATA struct vt_python python;
static VT_HOT_DATA struct vt_python_layout layout;
static VT_HOT_DATA _Atomic(const struct vt_python *) published;
static atomic_bool attached;

VT_HOT const struct vt_python *vt_python(void)
{
    return atomic_load_explicit(&published, memory_order_acquire);
}

static const struct vt_python_layout *read_own_offsets(void)
{
    const uint64_t *table = vt_symbol_in(RTLD_DEFAULT, "_PyRuntime");
    /* Pre-releases may still be moving things about. */
    if (!table || memcmp(table, "xdebugpy", 8) != 0 || (table[1] & 0xf0) < 0xc0)
        return NULL;
    const uint64_t *thread = table + offset_sections[python.minor - 13].thread;
    const uint64_t *frame = table + offset_sections[python.minor - 13].frame;
    const uint64_t *code = table + offset_sections[python.minor - 13].code;
    const uint64_t *string = table + offset_sections[python.minor - 13].string;
    layout = (struct vt_python_layout){
        .thread_frame = (int)thread[4],
        .cframe_frame = -1,
        .frame_previous = (int)frame[1],
        .frame_code = (int)frame[2],
        .frame_instruction = (int)frame[3],
        .frame_owner = (int)frame[5],
        .code_file = (int)code[1],
        .code_name = (int)code[2],
        .code_first_line = (int)code[5],
        .string_state = (int)string[1],
        .string_length = (int)string[2],
        .string_ascii_data = (int)string[3],
        .string_kind_shift = table[2] && python.minor >= 14 ? 8 : 2, /* free-threaded */
    };
    /* Each section starts with its struct's size, which shows whether we are reading it right. */
    bool sane = thread[4] < thread[0] && frame[5] < frame[0] && code[2] == code[1] + 8 &&
                code[5] < code[0] && string[1] == string[2] + 16 && string[3] < string[0];
    return sane ? &layout : NULL;
}

static const struct vt_python_layout *choose_layout(void)
{
    /* Up to 3.12, a build that traces references has a longer object header. */
    if (python.minor < 9 || python.minor > 14 ||
        (python.minor <= 12 && vt_symbol_in(RTLD_DEFAULT, "_Py_ForgetReference")) ||
        (python.minor >= 12 && !python.PyUnstable_InterpreterFrame_GetLine))
        return NULL;
    if (python.minor > 12)
        return read_own_offsets();
    layout = fixed_layouts[python.minor - 9];
    return &layout;
}

static bool find_interpreter(void)
{
#define X(result, name, parameters)                                    \
    if (!(*(void **)&python.name = vt_symbol_in(RTLD_DEFAULT, #name))) \
        return false;
    VT_PYTHON_FUNCTIONS(X)
#undef X
    *(void **)&python.PyUnstable_InterpreterFrame_GetLine =
        vt_symbol_in(RTLD_DEFAULT, "PyUnstable_InterpreterFrame_GetLine");
    python.none = vt_symbol_in(RTLD_DEFAULT, "_Py_NoneStruct");
    const char *version = python.Py_GetVersion();
    snprintf(python.version, sizeof python.version, "%.*s", (int)strcspn(version, " "), version);
    python.minor = strncmp(version, "3.", 2) == 0 ? atoi(version + 2) : 0;
    python.layout = choose_layout();
    atomic_store_explicit(&published, &python, memory_order_release);
    return true;
}

void vt_python_notice_lookup(const char *symbol)
{
    static atomic_flag busy = ATOMIC_FLAG_INIT;
    struct vt_guard guard;
    if (atomic_load(&attached) ||
        !(strncmp(symbol, "PyInit_", 7) == 0 || (Py_IsInitialized && Py_IsInitialized())) ||
        !vt_enter(&guard))
        return;
    if (!atomic_flag_test_and_set(&busy)) {
        if (!vt_python() && !find_interpreter()) {
            atomic_store(&attached, true); /* too old, or not CPython: do not try again */
        } else if (python.PyGILState_GetThisThreadState() && python.PyGILState_Check()) {
            /* Added before initialisation instead, the hook would be freed at exit by another
             * allocator than made it, which is fatal under -X dev. */
            if (python.layout)
                vt_exceptions_watch(&python);
            atomic_store(&attached, true);
        }
        atomic_flag_clear(&busy);
    }
    vt_leave(&guard);
}
