#include <dlfcn.h>
#include <semaphore.h>
#include <stdio.h>

#include "tests/programs/hosts/awkward.h"

/* Like the CUDA runtime's lock, which it holds in an allocation, and which the constructor of each
 * library with kernels takes. */
static pthread_mutex_t runtime_lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t loading;

void plugin_is_loading(void)
{
    sem_post(&loading);
    pthread_mutex_lock(&runtime_lock);
    pthread_mutex_unlock(&runtime_lock);
}

CASE(dlclose)
{
    sem_init(&loading, 0, 0);
    /* The runtime stays, as it does when others use it, so both plugins get the same address. */
    void *first = dlopen("plugin12.so", RTLD_NOW);
    CHECK(first && dlclose(first) == 0);
    load_weights(TOO_MUCH);
    for (int i = 0; i < 4; i++) {
        const char *name = i % 2 ? "plugin13.so" : "plugin12.so";
        void *plugin = dlopen(name, RTLD_NOW);
        CHECK(plugin);
        ((void (*)(size_t))dlsym(plugin, "plugin_run"))(i % 2 ? 25 * MIB : 50 * MIB);
        CHECK(dlclose(plugin) == 0 && !dlopen(name, RTLD_NOW | RTLD_NOLOAD));
    }
    allocate_and_free();
}

static void load_plugin(void)
{
    CHECK(dlopen("plugin13.so", RTLD_NOW));
}

static void allocate_from_new_frames(void)
{
    descend(3, allocate_and_free);
    churn_tensors(0, 1);
}

CASE(loader_lock)
{
    load_weights(100 * MIB);
    allocate_and_free();
    churn_tensors(0, 1);
    sem_init(&loading, 0, 0);
    pthread_mutex_lock(&runtime_lock);
    pthread_t loader = start_thread(load_plugin, 0);
    sem_wait(&loading);
    allocate_from_new_frames();
    pthread_mutex_unlock(&runtime_lock);
    join_thread(loader);
    allocate_kv_cache(50 * MIB);
}
