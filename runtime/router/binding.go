package router

import (
	"sync/atomic"
	"time"

	"aura/resolver"
	"aura/runtime/gate"
	"aura/runtime/router/catalogue"
	"aura/runtime/server/launch"
	"aura/runtime/server/supervisor"
	"aura/runtime/server/upstream"
)

// DefaultTimeout is how long a call may go without an answer or progress, unless its server states otherwise.
const DefaultTimeout = 5 * time.Minute

// binding is one server of a setup.
type binding struct {
	*link // nil until the client is known, and for a server that cannot start

	checkpoint *gate.Checkpoint
	server     *resolver.Server
	spec       *launch.Spec
	maxResult  int       // how many bytes of a result the client gets; 0 for all
	hidesLog   bool      // the caller may not read its log, so no failure quotes that
	err        error     // why it cannot start
	screened   screening // guarded by setup.merging
}

// link is a session's hold on one process. It lasts through reloads that leave the definition as it is.
type link struct {
	session *Session
	name    string
	project string
	lease   *supervisor.Lease
	// earlier is what the server listed under the definition that this one replaced.
	earlier *upstream.Catalogue
	// firstAwaited is when a list first waited for the server, in Unix nanoseconds.
	firstAwaited atomic.Int64
}

// lists returns what the server lists, or nil if that is not known. Until it has listed, earlier lists stand in.
func (b *binding) lists() *upstream.Catalogue {
	if b.link == nil {
		return nil
	}
	if lists := b.lease.Catalogue(); lists != nil {
		return lists
	}
	if b.earlier != nil {
		return b.earlier
	}
	return b.lease.StandIn()
}

// problem says why the server cannot be used, or is nil.
func (b *binding) problem() error {
	_, err := b.state()
	return err
}

// aboutToList reports whether the server is starting, or is being asked for its lists again.
func (b *binding) aboutToList() bool {
	state, _ := b.lease.State()
	return state == supervisor.Starting || b.lease.Listing()
}

func (b *binding) prefixed() bool { return catalogue.Prefixed(b.server) }

func (b *binding) timeout() time.Duration {
	if b.server.Timeout > 0 {
		return b.server.Timeout
	}
	return DefaultTimeout
}
