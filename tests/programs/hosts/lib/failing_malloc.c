/* Refuses the shim's FAIL_FROM-th allocation and all up to its FAIL_TO-th, counting those that
 * libc, the loader and libunwind make for it. A refusal leaves the file "refused".
 *
 * As in any malloc with a cache for each thread, a request succeeds if the thread has just freed
 * its last block, and that was of the same size. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <unwind.h>

void *__libc_malloc(size_t bytes);
void *__libc_calloc(size_t count, size_t bytes);
void *__libc_realloc(void *old, size_t bytes);
void __libc_free(void *block);

static _Thread_local __attribute__((tls_model("initial-exec"))) struct {
    void *block;
    size_t bytes;
    bool freed;
} last;

static _Unwind_Reason_Code find_asker(struct _Unwind_Context *context, void *is_shim)
{
    static const char *const helpers[] = {"failing_malloc", "/libc.so", "/ld-linux", "libunwind"};
    Dl_info info;
    if (!dladdr((void *)_Unwind_GetIP(context), &info))
        return _URC_END_OF_STACK;
    for (size_t i = 0; i < sizeof helpers / sizeof *helpers; i++)
        if (strstr(info.dli_fname, helpers[i]))
            return _URC_NO_REASON;
    if (info.dli_sname && strcmp(info.dli_sname, "dlclose") == 0) /* the shim only forwards it */
        return _URC_NO_REASON;
    *(bool *)is_shim = strstr(info.dli_fname, "libvramtrace") != NULL;
    return _URC_END_OF_STACK;
}

static bool refuses(void)
{
    static _Atomic long count;
    const char *from = getenv("FAIL_FROM"), *to = getenv("FAIL_TO");
    bool is_shim = false;
    if (from && to && count < atol(to))
        _Unwind_Backtrace(find_asker, &is_shim);
    if (!is_shim || ++count < atol(from))
        return false;
    close(open("refused", O_WRONLY | O_CREAT, 0600));
    errno = ENOMEM;
    return true;
}

void *malloc(size_t bytes)
{
    bool cached = last.freed && last.bytes == bytes;
    last.block = !cached && refuses() ? NULL : __libc_malloc(bytes);
    last.bytes = bytes;
    last.freed = false;
    return last.block;
}

void free(void *block)
{
    last.freed |= block && block == last.block;
    __libc_free(block);
}

void *calloc(size_t count, size_t bytes)
{
    return refuses() ? NULL : __libc_calloc(count, bytes);
}

void *realloc(void *old, size_t bytes)
{
    return refuses() ? NULL : __libc_realloc(old, bytes);
}
