/* usage: victim PROGRESS_FILE [CALLS]
 * Reports tensors as PyTorch does until it is killed, or each thread has made CALLS calls. */
#include "tests/programs/victim.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "tests/programs/c10.h"

static c10_usage_function *report_tensor;
static struct victim_progress *progress;
static uint64_t most_calls = UINT64_MAX;

static void *work(void *own)
{
    unsigned thread = (unsigned)((struct victim_progress *)own - progress);
    for (uint64_t calls = 0; calls < most_calls;) {
        bool frees = victim_freed(calls + 1) > victim_freed(calls);
        uint64_t number = frees ? victim_freed(calls) : victim_allocated(calls);
        int64_t bytes = (int64_t)victim_size(thread, number);
        report_tensor(victim_address(thread, number), frees ? -bytes : bytes, 0, 0, C10_GPU(0));
        progress[thread].calls = ++calls;
    }
    return NULL;
}

int main(int argc, char **argv)
{
    report_tensor = dlsym(RTLD_DEFAULT, C10_REPORT_USAGE);
    if (argc < 2 || !report_tensor)
        return 99;
    if (argc > 2)
        most_calls = strtoull(argv[2], NULL, 10);
    progress = mmap(NULL, VICTIM_THREADS * sizeof *progress, PROT_READ | PROT_WRITE, MAP_SHARED,
                    open(argv[1], O_RDWR), 0);
    pthread_t threads[VICTIM_THREADS];
    for (int i = 0; i < VICTIM_THREADS; i++)
        if (progress == MAP_FAILED || pthread_create(&threads[i], NULL, work, &progress[i]))
            return 99;
    for (int i = 0; i < VICTIM_THREADS; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
