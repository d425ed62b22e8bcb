package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// heapFloor is the heap below which nothing is collected. The engine makes short-lived
	// batches so fast that Go's own floor would have it collect hundreds of times a second.
	heapFloor = 64 << 20
	// runtimeFloor is Go's own at a GOGC of 100. It grows in proportion.
	runtimeFloor = 4 << 20
)

// keepHeapFloor retunes the collector after each cycle, unless GOGC is set.
// Unlike a ballast, this costs nothing once the live heap has outgrown the floor.
func keepHeapFloor() {
	if os.Getenv("GOGC") == "" {
		retune(0)
	}
}

func retune(current int) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	percent := gcPercent(live[0].Value.Uint64())
	if percent != current {
		debug.SetGCPercent(percent)
	}
	// The next cycle finds this unreachable. A cleanup would wait for the end of the sweep, while the heap ran ahead.
	runtime.SetFinalizer(new(*byte), func(**byte) { retune(percent) })
}

// gcPercent returns the GOGC at which the next cycle comes at the floor, or at twice the live heap if that is more.
func gcPercent(live uint64) int {
	return max(int(100*heapFloor/max(live, runtimeFloor))-100, 100)
}
