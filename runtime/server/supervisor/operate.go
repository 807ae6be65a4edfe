package supervisor

import (
	"context"
	"errors"
	"slices"

	"aura/runtime/server/launch"
	"aura/runtime/server/upstream"
)

// upHolder holds the processes that Up starts, until a caller takes them over.
const upHolder = "up"

// Up starts a server afresh if it has failed, and waits until it has listed. The process is there for the next caller.
func (s *Supervisor) Up(ctx context.Context, spec *launch.Spec) (*upstream.Catalogue, error) {
	s.Keep([]*launch.Spec{spec})
	if catalogue := s.keepReady(spec); catalogue != nil {
		return catalogue, nil
	}
	if underWay := s.startingRun(spec); underWay != nil {
		catalogue, err := underWay.await(ctx)
		if !errors.Is(err, upstream.ErrStopped) {
			return catalogue, err
		}
	}
	lease := s.Acquire(spec, LeaseOptions{Holder: upHolder, Changed: func() {}})
	defer lease.Release(Left)
	var (
		started *run
		err     error
	)
	s.locked(func() {
		lease.slot.launch()
		started = lease.slot.run
		_, _, err = lease.outcome()
	})
	if started == nil {
		return lease.Catalogue(), err
	}
	return started.await(ctx)
}

// startingRun returns a run of a definition that is not ready yet, or nil.
func (s *Supervisor) startingRun(spec *launch.Spec) *run {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, slot := range s.slots {
		if slot.key.process == spec.Key && slot.retiring == nil && slot.starting() {
			return slot.run
		}
	}
	return nil
}

// await waits until the run is ready or has failed, in whichever slot has it by then.
func (r *run) await(ctx context.Context) (*upstream.Catalogue, error) {
	for {
		var (
			waiter  *Lease // the slot does not list it, so it keeps no process alive
			conn    *upstream.Conn
			changed <-chan struct{}
			err     error
		)
		r.supervisor.locked(func() {
			waiter = &Lease{supervisor: r.supervisor, slot: r.slot}
			conn, changed, err = waiter.outcome()
		})
		if conn != nil || err != nil {
			return waiter.Catalogue(), err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return waiter.Catalogue(), context.Cause(ctx)
		}
	}
}

// keepReady forgets a definition's failures. If one of its processes is ready, it keeps that and returns its catalogue.
func (s *Supervisor) keepReady(spec *launch.Spec) *upstream.Catalogue {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.health, spec.Key)
	for _, slot := range s.slots {
		if slot.key.process == spec.Key && slot.retiring == nil && slot.ready.Load() != nil {
			slot.run.onlyToCheck = false
			return slot.catalogue.Load()
		}
	}
	return nil
}

// Stop ends the processes that match, and returns once they have ended. A client's next call starts its server again.
func (s *Supervisor) Stop(match func(*launch.Spec) bool) {
	var ended []chan struct{}
	s.locked(func() { ended = s.stopAll(match, atOnce) })
	for _, done := range ended {
		<-done
	}
}

// stopAll stops the processes that match, and forgets their failures. Each channel is closed once one has ended.
// The caller holds the lock.
func (s *Supervisor) stopAll(match func(*launch.Spec) bool, mode stopMode) (ended []chan struct{}) {
	for key, health := range s.health {
		if match(health.spec) {
			delete(s.health, key)
		}
	}
	for _, slot := range s.slots {
		if !match(slot.spec) {
			continue
		}
		slot.stop(mode)
		if len(slot.leases) == 0 && mode == atOnce {
			slot.remove()
		}
	}
	for r := range s.runs {
		if match(r.spec) {
			r.halt(mode)
			ended = append(ended, r.ended)
		}
	}
	for _, spare := range s.spares {
		if match(spare.spec) {
			s.dropSpare(spare)
			ended = append(ended, spare.ended)
		}
	}
	return ended
}

// Restart replaces the processes that match, letting their calls in flight finish, and forgets their failures.
// It waits for the new ones, and returns how many there are. Call Up if that is none.
func (s *Supervisor) Restart(ctx context.Context, match func(*launch.Spec) bool) (int, error) {
	runs := s.relaunch(match)
	var failure error
	for _, r := range runs {
		_, err := r.await(ctx)
		if err != nil && !errors.Is(err, upstream.ErrStopped) {
			failure = err
		}
	}
	return len(runs), failure
}

// relaunch stops the processes that match, and launches again the slots that were in use or had failed.
func (s *Supervisor) relaunch(match func(*launch.Spec) bool) []*run {
	s.mu.Lock()
	defer s.mu.Unlock()
	var slots []*slot
	for _, slot := range s.slots {
		state, _ := slot.state()
		if match(slot.spec) && state != Idle && slot.retiring == nil {
			slots = append(slots, slot)
		}
	}
	s.stopAll(match, afterCalls)
	var runs []*run
	for _, slot := range slots {
		slot.launch()
		if slot.run != nil && !slices.Contains(runs, slot.run) { // it may have adopted another's
			runs = append(runs, slot.run)
		}
	}
	return runs
}

// Retire ends the processes that match and that no client holds, once their calls in flight are answered.
// One that was removed, and not replaced, is kept for two seconds, in case it comes back: see Keep.
func (s *Supervisor) Retire(why Reason, match func(*launch.Spec) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, slot := range s.slots {
		if len(slot.leases) > 0 || !match(slot.spec) {
			continue
		}
		if why == Removed {
			slot.removeAfterGrace()
		} else {
			slot.remove()
		}
	}
	for _, spare := range s.spares {
		if match(spare.spec) {
			s.dropSpare(spare)
		}
	}
}

// Keep calls off the retirement of processes whose definition is back in a plan.
func (s *Supervisor) Keep(specs []*launch.Spec) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, slot := range s.slots {
		if slot.retiring == nil || slot.session {
			continue
		}
		if slices.ContainsFunc(specs, func(spec *launch.Spec) bool { return spec.Key == slot.key.process }) {
			slot.retiring = nil
		}
	}
}
