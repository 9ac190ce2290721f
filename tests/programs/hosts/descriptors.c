#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/programs/hosts/awkward.h"
#include "tests/programs/hosts/lib/c10.h"

#define LIMIT 64

static void take_every_descriptor(void)
{
    CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){LIMIT, LIMIT}) == 0);
    while (open("/dev/null", O_RDONLY) >= 0)
        continue;
}

static void close_from(int first)
{
    for (int fd = first; fd < LIMIT; fd++)
        close(fd);
}

CASE(no_descriptors)
{
    load_weights(100 * MIB);
    take_every_descriptor();
    allocate_kv_cache(TOO_MUCH);
    allocate_kv_cache(50 * MIB);
}

/* Weights only. */
CASE(no_descriptors_to_seal)
{
    load_weights(100 * MIB);
    take_every_descriptor();
    churn_tensors(0, TENSORS_TO_SEAL);
    close_from(3);
    load_weights(TOO_MUCH);
    printf("%ld reports\n", c10_reports);
}

CASE(no_descriptors_at_first)
{
    take_every_descriptor();
    churn_tensors(0, 10);
    close_from(3);
    load_weights(100 * MIB);
    allocate_kv_cache(TOO_MUCH);
    allocate_kv_cache(50 * MIB);
}

/* As a daemon does, except that what it prints still reaches the test. */
static void close_all(void)
{
    CHECK(dup2(STDOUT_FILENO, LIMIT) == LIMIT && (stdout = fdopen(LIMIT, "w")));
    close_from(0);
}

static void reuse_and_allocate(void)
{
    for (int fd = 0; fd < 16; fd++)
        CHECK(open("data", O_RDWR | O_CREAT | O_CLOEXEC, 0600) == fd);
    CHECK(write(15, "0123456789", 10) == 10);
    churn_tensors(0, TENSORS_TO_SEAL);
    allocate_kv_cache(TOO_MUCH);
    allocate_kv_cache(50 * MIB);
    for (int fd = 0; fd < 16; fd++) {
        struct stat status;
        CHECK(fstat(fd, &status) == 0);
        printf("%d: at %ld of %ld\n", fd, lseek(fd, 0, SEEK_CUR), status.st_size);
    }
}

CASE(closed_at_first)
{
    close_all();
    load_weights(100 * MIB);
    reuse_and_allocate();
}

CASE(closed_later)
{
    load_weights(100 * MIB);
    close_all();
    reuse_and_allocate();
}
