// Frees and allocates from destructors while the stack unwinds. Ends with 100 MiB of weights and
// 50 MiB of KV cache.
#include <cuda_runtime_api.h>
#include <pthread.h>

#include <cstdio>
#include <initializer_list>
#include <new>

struct Buffer {
    void *pointer = nullptr;

    explicit Buffer(size_t mib)
    {
        if (cudaMalloc(&pointer, mib << 20) != cudaSuccess)
            throw std::bad_alloc();
    }

    ~Buffer()
    {
        void *scratch;
        int allocated = cudaMalloc(&scratch, 2 << 20);
        std::printf("destroyed: %d %d\n", allocated | cudaFree(scratch), cudaFree(pointer));
    }
};

static void *leave_by_exception(void *)
{
    try {
        Buffer fits(10), too_large(1 << 22);
    } catch (const std::bad_alloc &error) {
        std::printf("caught %s\n", error.what());
    }
    return nullptr;
}

static void *leave_by_exit(void *)
{
    thread_local Buffer own(20);
    Buffer buffer(30);
    pthread_exit(nullptr);
}

static void *leave_by_cancellation(void *)
{
    Buffer buffer(40);
    pthread_cancel(pthread_self());
    pthread_testcancel();
    return nullptr;
}

extern "C" void load_weights()
{
    new Buffer(100);
}

extern "C" void allocate_kv_cache()
{
    new Buffer(50);
}

static struct Last {
    ~Last()
    {
        allocate_kv_cache();
    }
} last;

int main()
{
    load_weights();
    for (auto work : {leave_by_exception, leave_by_exit, leave_by_cancellation}) {
        pthread_t thread;
        void *result;
        if (pthread_create(&thread, nullptr, work, nullptr) || pthread_join(thread, &result))
            return 1;
        std::puts(result == PTHREAD_CANCELED ? "cancelled" : "ended");
    }
}
