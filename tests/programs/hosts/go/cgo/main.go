// Allocates from many goroutines, while the runtime preempts them with signals and starts children.
// Ends with 100 MiB of weights and 50 MiB of KV cache.
package main

/*
#cgo CFLAGS: -O0
#cgo LDFLAGS: -rdynamic
#include <stddef.h>

int cudaMalloc(void **out, size_t bytes);
int cudaFree(void *pointer);

int load_weights(size_t bytes) { void *kept; return cudaMalloc(&kept, bytes); }
int allocate_kv_cache(size_t bytes) { void *kept; return cudaMalloc(&kept, bytes); }
int allocate_and_free(void) { void *brief; return cudaMalloc(&brief, 1 << 20) || cudaFree(brief); }
*/
import "C"

import (
	"fmt"
	"os/exec"
	"runtime"
	"sync"
)

func main() {
	fmt.Println(C.load_weights(100 << 20))
	var group sync.WaitGroup
	failures := make([]int, 16)
	for worker := range failures {
		group.Add(1)
		go func(failed *int) {
			defer group.Done()
			for i := 0; i < 200; i++ {
				*failed += int(C.allocate_and_free())
				if i%50 == 0 {
					runtime.GC()
				}
			}
			if exec.Command("true").Run() != nil {
				*failed++
			}
		}(&failures[worker])
	}
	group.Wait()
	fmt.Println(failures, C.allocate_kv_cache(1<<42), C.allocate_kv_cache(50<<20))
}
