package supervisor

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"aura/config"
	"aura/runtime/server/launch"
	"aura/runtime/server/upstream"
)

// checking returns a lease on a process that runs only to check its cached catalogue.
func (r *rig) checking(client LeaseOptions) (*launch.Spec, *Lease) {
	spec := locking(config.Server{})
	spec.Server.Package = nil
	r.use(r.Acquire(spec, client))
	r.Close()
	r.Supervisor = New(r.options)
	lease := r.Acquire(spec, client)
	r.expect(2, 1)
	return spec, lease
}

func TestACheckThatWasCalledEndsWithItsClient(t *testing.T) {
	withRig(t, func(_ *testing.T, r *rig) {
		_, lease := r.checking(LeaseOptions{Holder: "a", Session: true, Changed: func() {}})
		lease.Use()
		lease.Release(Left)
		r.expect(2, 0)
	})
}

func TestUpKeepsAProcessThatWasOnlyBeingChecked(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		spec, _ := r.checking(LeaseOptions{Holder: "a", Session: true, Changed: func() {}})
		if _, err := r.Up(t.Context(), spec); err != nil {
			t.Fatal(err)
		}
		time.Sleep(2 * grace)
		r.expect(2, 1)
	})
}

func TestAProcessThatMayKnowAClientsRootsGoesToNoOther(t *testing.T) {
	withRig(t, func(_ *testing.T, r *rig) {
		client := LeaseOptions{
			Holder:  "a",
			Session: true,
			Changed: func() {},
			Hello:   upstream.Hello{Capabilities: jsontext.Value(`{"roots":{}}`)},
		}
		spec, lease := r.checking(client)
		lease.Release(Left)
		client.Holder = "b"
		r.use(r.Acquire(spec, client))
		r.expect(3, 1)
	})
}

func TestRestartStartsNothingForAClientThatHasLeft(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		spec := locking(config.Server{})
		var leases []*Lease
		for i := range 20 {
			leases = append(leases, r.hold(spec, string(rune('a'+i))))
			r.use(leases[i])
		}
		synctest.Wait()
		r.options.Dial = func(ctx context.Context, spec *launch.Spec, sink upstream.Sink) (upstream.Transport, error) {
			time.Sleep(time.Second)
			return r.dial(ctx, spec, sink)
		}
		go func() { _, _ = r.Restart(t.Context(), all) }()
		synctest.Wait()
		for _, lease := range leases {
			lease.Release(Left)
		}
		time.Sleep(time.Minute)
		synctest.Wait()
		r.expect(len(r.starts), 0)
	})
}

func TestANewDefinitionWaitsForTheProcessThatItReplaces(t *testing.T) {
	withRig(t, func(_ *testing.T, r *rig) {
		spec := locking(config.Server{Eager: true})
		old := r.hold(spec, "a")
		r.expect(1, 1)
		next := *spec
		next.Key = "next"
		r.hold(&next, "a")
		r.expect(1, 1)
		old.Release(Replaced)
		r.expect(2, 1)
	})
}

func TestUpAndAListingAtOnceStartOneProcess(t *testing.T) {
	for _, upFirst := range []bool{true, false} {
		withRig(t, func(t *testing.T, r *rig) {
			r.options.Dial = func(ctx context.Context, spec *launch.Spec, sink upstream.Sink) (upstream.Transport, error) {
				time.Sleep(time.Second)
				return r.dial(ctx, spec, sink)
			}
			spec := locking(config.Server{})
			first := func() {
				if catalogue, err := r.Up(t.Context(), spec); catalogue == nil || err != nil {
					t.Errorf("Up gave %v, %v", catalogue, err)
				}
			}
			second := func() { r.use(r.Acquire(spec, LeaseOptions{Holder: "identity", Changed: func() {}})) }
			if !upFirst {
				first, second = second, first
			}
			go first()
			synctest.Wait()
			second()
			r.expect(1, 1)
		})
	}
}

func TestUpCallsOffARetirement(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		spec := locking(config.Server{})
		for range 2 {
			r.Retire(Removed, all)
			if _, err := r.Up(t.Context(), spec); err != nil {
				t.Fatal(err)
			}
		}
		time.Sleep(2 * grace)
		r.expect(1, 1)
	})
}
