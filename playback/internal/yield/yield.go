// Package yield lets requests go ahead of background work that shares a processor with them.
package yield

import "runtime"

// AfterSleep is for a goroutine that a timer has just woken. An idle Go program looks at its timers only on whole
// milliseconds, or when a request arrives. So most sleeps end with a request, which would wait for all that follows.
func AfterSleep() {
	runtime.Gosched()
	Core()
}

// Core gives a program's only core to any other thread that is ready, which the kernel would
// keep waiting for up to a few milliseconds. With more cores it does nothing.
func Core() {
	if runtime.NumCPU() == 1 {
		yieldThread()
	}
}
