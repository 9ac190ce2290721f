/* Stacks, cancellation and signals. */
#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#include "tests/programs/hosts/awkward.h"
#include "tests/programs/hosts/lib/c10.h"

/* The first call, a sealed frame and a failure: all that takes the most stack in the shim. */
static void do_everything(void)
{
    load_weights(100 * MIB);
    churn_tensors(0, TENSORS_TO_SEAL);
    c10_report_failure(TOO_MUCH, 1, 2, C10_GPU(0));
    allocate_kv_cache(TOO_MUCH);
    allocate_kv_cache(50 * MIB);
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    printf("%ld reports, signals %s\n", c10_reports, sigisemptyset(&blocked) ? "open" : "blocked");
}

CASE(small_stack)
{
    join_thread(start_thread(do_everything, (size_t)PTHREAD_STACK_MIN));
}

/* Returns how much of the stack was used. */
static size_t run_as_coroutine(void (*work)(void), size_t bytes)
{
    size_t guard = 64 << 10;
    char *stack = mmap(NULL, guard + bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(stack != MAP_FAILED && mprotect(stack += guard, bytes, PROT_READ | PROT_WRITE) == 0);
    memset(stack, '.', bytes);
    ucontext_t caller, coroutine;
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = bytes};
    coroutine.uc_link = &caller;
    makecontext(&coroutine, work, 0);
    CHECK(swapcontext(&caller, &coroutine) == 0);
    return bytes - strspn(stack, ".");
}

/* Leaves the bytes of stack that it took in the file "used". */
CASE(coroutine)
{
    FILE *used = fopen("used", "w");
    CHECK(used);
    fprintf(used, "%zu\n", run_as_coroutine(do_everything, 64 << 10));
    fclose(used);
}

static void descend_to_the_end(const char *end)
{
    if ((const char *)__builtin_frame_address(0) > end + (8 << 10))
        descend_to_the_end(end);
    else
        do_everything();
}

static void fill_the_stack(void)
{
    pthread_attr_t attributes;
    void *end;
    size_t bytes;
    CHECK(pthread_getattr_np(pthread_self(), &attributes) == 0);
    pthread_attr_getstack(&attributes, &end, &bytes);
    descend_to_the_end(end);
}

/* A quarter of a million frames, with 8 KiB left below them. */
CASE(deep_stack)
{
    join_thread(start_thread(fill_the_stack, 8 * MIB));
}

static void work_while_cancelled(void)
{
    pthread_cancel(pthread_self());
    churn_tensors(1, TENSORS_TO_SEAL);
    c10_report_failure(TOO_MUCH, 1, 2, C10_GPU(0));
    for (int i = 0; i < 20; i++)
        if (fork() == 0)
            _exit(0);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
    puts("reached the cancellation point");
    pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, NULL);
    pthread_testcancel();
}

static void churn_until_cancelled(void)
{
    for (;; pthread_testcancel())
        churn_tensors(2, 1);
}

CASE(cancellation)
{
    load_weights(100 * MIB);
    pthread_t busy = start_thread(churn_until_cancelled, 0);
    CHECK(join_thread(start_thread(work_while_cancelled, 0)) == PTHREAD_CANCELED);
    for (int i = 0; i < 50; i++) {
        pthread_cancel(busy);
        CHECK(join_thread(busy) == PTHREAD_CANCELED);
        long before = c10_reports;
        busy = start_thread(churn_until_cancelled, 0);
        while (c10_reports < before + 10)
            usleep(50);
    }
    pthread_cancel(busy);
    join_thread(busy);
    while (wait(NULL) > 0)
        continue;
    allocate_kv_cache(50 * MIB);
}

static atomic_int handled;

static void report_from_handler(int signal)
{
    (void)signal;
    churn_tensors(1, 1);
    handled++;
}

/* Most of these signals land inside a hook, and their handler calls the same hook. */
CASE(signals)
{
    load_weights(100 * MIB);
    struct sigaction action = {.sa_handler = report_from_handler, .sa_flags = SA_RESTART};
    sigaction(SIGUSR1, &action, NULL);
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1};
    CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    timer_settime(timer, 0, &(struct itimerspec){{0, 100000}, {0, 100000}}, NULL);
    long tensors = 0;
    for (; handled < 500; tensors++)
        churn_tensors(0, 1);
    timer_delete(timer);
    CHECK(c10_reports == 2 * (tensors + handled));
    allocate_kv_cache(50 * MIB);
}
