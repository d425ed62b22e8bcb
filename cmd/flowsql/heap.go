package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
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
		go releaseWhenIdle()
	}
}

// releaseWhenIdle gives the garbage of a burst of work back to the system, once the process has stopped allocating.
func releaseWhenIdle() {
	const period, trickle = 4 * time.Second, 1 << 20
	allocated := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	var before, atRelease uint64
	for range time.Tick(period) {
		metrics.Read(allocated)
		now := allocated[0].Value.Uint64()
		if now-before < trickle && now-atRelease > heapFloor/4 {
			debug.FreeOSMemory()
			atRelease = now
		}
		before = now
	}
}

func retune(current int) {
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}}
	metrics.Read(samples)
	percent := gcPercent(samples[0].Value.Uint64(), samples[1].Value.Uint64())
	if percent != current {
		debug.SetGCPercent(percent)
	}
	// The next cycle finds this unreachable. A cleanup would wait for the end of the sweep, while the heap ran ahead.
	runtime.SetFinalizer(new(*byte), func(**byte) { retune(percent) })
}

// gcPercent returns the GOGC that spaces cycles by what they cost, given the live heap and the part of it with pointers.
// State has none, so a large heap is cheap to collect, and garbage in fresh pages would cost more.
func gcPercent(live, scanned uint64) int {
	garbage := max(heapFloor-min(live, heapFloor/2), live/8, min(8*scanned, live))
	return int(100 * garbage / max(live, runtimeFloor))
}
