package host

import (
	"context"

	"aura/config/home"
	"aura/resolver"
)

// Follow follows a folder's files for as long as the host runs. The function that it returns gives their plan as it is
// now, and is cheap enough to call for every request.
func (h *Host) Follow(ctx context.Context, dir string, env home.Env) (plan func() *resolver.Plan) {
	v, _ := h.openView(ctx, dir, env, "")
	v.loading.Unlock()
	return func() *resolver.Plan {
		h.refresh(v)
		return h.snapshotOf(v).Plan
	}
}
