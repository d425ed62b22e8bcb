package main

import (
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

const (
	// heapFloor is the heap below which nothing is collected. The engine makes short-lived
	// batches so fast that Go's own floor would have it collect hundreds of times a second.
	heapFloor = 64 << 20
	// runtimeFloor is Go's own at a GOGC of 100. It grows in proportion.
	runtimeFloor = 4 << 20
)

// heapGoal, unless it is zero, is the memory that the process should stay within for as long as its live heap allows.
var heapGoal atomic.Int64

// defaultMemoryLimit returns half of the machine's or the cgroup's memory, or zero if neither is known.
func defaultMemoryLimit() int64 {
	var least uint64
	for _, provider := range []memlimit.Provider{memlimit.FromSystem, memlimit.FromCgroup} {
		if bytes, err := provider(); err == nil && (least == 0 || bytes < least) {
			least = bytes
		}
	}
	return int64(least / 2)
}

// followMemoryLimit has the process give up its garbage and free pages as it nears what one query may take, unless GOMEMLIMIT is set.
func followMemoryLimit(limit int64) {
	if os.Getenv("GOMEMLIMIT") == "" {
		heapGoal.Store(limit + min(limit/4, math.MaxInt64-limit))
	}
}

// softLimit returns the runtime's memory limit. Tables and other queries may rightly take the
// heap beyond the goal, and a limit below the live heap would have the collector run without pause.
func softLimit(goal int64, live uint64) int64 { return max(goal, int64(live+live/4+heapFloor)) }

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
	if goal := heapGoal.Load(); goal > 0 {
		debug.SetMemoryLimit(softLimit(goal, samples[0].Value.Uint64()))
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
