/* A libcuda.so.1 that checks what NVIDIA's real libcudart receives from its start-up lookups.
 *
 * It answers every lookup with a function of its own and remembers where the answer went. When the
 * runtime moves on to its first real call, it prints, for each function, which library's address
 * ended up in the runtime's hands. It has no private export tables, so the runtime then gives up.
 */
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define MAX_LOOKUPS 2048
#define NOT_SUPPORTED 801
#define STACK_BYTES (1UL << 16) /* in use, on either side of a frame */

static struct {
    char name[96];
    int version;
    uint64_t flags;
    void **answer;
} lookups[MAX_LOOKUPS];
static int count;

static int any_function(void)
{
    return NOT_SUPPORTED;
}

/* Runtime 12 gives up at a failed cuInit, before it asks for a table. */
static int initialise(void)
{
    return 0;
}

static int driver_version(int *version)
{
    *version = 13000;
    return 0;
}

static int export_table(void)
{
    int on_stack;
    for (int i = 0; i < count; i++) {
        Dl_info info;
        /* The first few answers went to variables on the stack, which are gone by now. */
        if ((uintptr_t)lookups[i].answer - (uintptr_t)&on_stack + STACK_BYTES > 2 * STACK_BYTES &&
            dladdr(*lookups[i].answer, &info))
            printf("%s %d %d %s\n", lookups[i].name, lookups[i].version, (int)lookups[i].flags,
                   basename(info.dli_fname));
    }
    count = 0;
    return NOT_SUPPORTED;
}

int cuGetProcAddress_v2(const char *name, void **answer, int version, uint64_t flags, int *status)
{
    (void)status;
    *answer = !*name                                    ? NULL
              : strcmp(name, "cuGetProcAddress") == 0   ? (void *)cuGetProcAddress_v2
              : strcmp(name, "cuGetExportTable") == 0   ? (void *)export_table
              : strcmp(name, "cuInit") == 0             ? (void *)initialise
              : strcmp(name, "cuDriverGetVersion") == 0 ? (void *)driver_version
                                                        : (void *)any_function;
    if (*answer && count < MAX_LOOKUPS) {
        snprintf(lookups[count].name, sizeof lookups[count].name, "%s", name);
        lookups[count].version = version;
        lookups[count].flags = flags;
        lookups[count++].answer = answer;
    }
    return 0;
}

/* The only lookup that CUDA 11 knows. */
int cuGetProcAddress(const char *name, void **answer, int version, uint64_t flags)
{
    return cuGetProcAddress_v2(name, answer, version, flags, NULL);
}
