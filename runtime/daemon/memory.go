package daemon

import (
	"context"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	restCheck = time.Second
	// restless is how much may be allocated between two checks of a daemon at rest.
	restless = 256 << 10
	// worthReturning is how much must have been allocated before memory is returned again.
	worthReturning = 2 << 20
)

// returnMemory gives the system back what a burst of work took, once the burst is over. Go would keep it until
// its next collection, which in a resting process is minutes away.
func returnMemory(ctx context.Context) {
	ticker := time.NewTicker(restCheck)
	defer ticker.Stop()
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	for checked, returned := uint64(0), uint64(0); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		metrics.Read(sample)
		allocated := sample[0].Value.Uint64()
		if allocated-checked < restless && allocated-returned > worthReturning {
			runtime.GC() // pools are emptied only by the second collection
			debug.FreeOSMemory()
			if returned == 0 {
				releaseProgram()
			}
			returned = allocated
		}
		checked = allocated
	}
}
