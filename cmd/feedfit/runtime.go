package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"sync"

	"feedfit/config"
)

// heapFloor is never written, so it takes address space and no memory. The collector counts it, and so does not run
// several times a second on a small heap, which would show in the slowest 1% of plans.
var (
	heapFloor     []byte
	makeHeapFloor sync.Once
)

// tuneRuntime leaves alone whatever the environment sets.
func tuneRuntime(settings *config.Serve) {
	if os.Getenv("GOMEMLIMIT") == "" {
		makeHeapFloor.Do(func() { heapFloor = make([]byte, min(settings.MemoryBytes/16, 128<<20)) })
		// The rest is for the program itself, and for what the runtime overshoots by.
		debug.SetMemoryLimit(settings.MemoryBytes*7/8 - 40<<20 + int64(len(heapFloor)))
	}
	// A goroutine that waits for the disk keeps its processor for a while. With only one, every plan waits too.
	if os.Getenv("GOMAXPROCS") == "" && runtime.NumCPU() == 1 && settings.Valkey == nil {
		runtime.GOMAXPROCS(2)
	}
}
