package dashboard

import (
	"context"
	"io"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"aura/config/fsys/watch"
	"aura/runtime/control"
	"aura/runtime/control/api"
	"aura/runtime/gate"
	"aura/runtime/gate/toolhash"
	"aura/runtime/secret/token"
)

const (
	// pollInterval catches edits to the files of a project that has no client, and so is not watched.
	pollInterval = time.Second
	// debounce joins a burst of changes into one.
	debounce = 50 * time.Millisecond
)

// changes writes a line whenever what the page shows may be different, for as long as the page is open.
func (d dashboard) changes(w http.ResponseWriter, r *http.Request) {
	user, ok := d.Service.SignedIn(credential(r))
	if !ok {
		api.Challenge(w, token.ErrUnknown)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("Cache-Control", "no-store")
	stream := http.NewResponseController(w)
	_ = stream.SetReadDeadline(time.Time{}) // the server's own would end the request
	for last := ""; ; time.Sleep(debounce) {
		servers, approvals := d.Service.Host.Changed(), d.Service.Host.Gate.Changed()
		// The page's own requests wake this loop too. Telling it of every wake-up would make it ask again forever.
		if now := d.state(r.Context(), user); now != last {
			last = now
			if _, err := io.WriteString(w, "data: change\n\n"); err != nil || stream.Flush() != nil {
				return
			}
		}
		select {
		case <-servers:
		case <-approvals:
		case <-time.After(pollInterval):
		case <-r.Context().Done():
			return
		}
		d.Service.SignedIn(credential(r)) // an open page keeps its session, and the daemon, alive
	}
}

func (d dashboard) state(ctx context.Context, user control.Caller) string {
	host := d.Service.Host
	snapshot := host.Look(ctx, user.Dir, user.Env)
	status := host.StatusOf(snapshot)
	status.Clients = nil
	dirs := d.Service.Dirs
	files := []string{watch.Literal(gate.OpenApprovals(dirs).Path()), watch.Literal(toolhash.Signal(dirs))}
	var waiting []string
	if snapshot.Project != nil {
		for _, file := range snapshot.Project.Watch {
			files = append(files, watch.Literal(file))
		}
	}
	stamp, _ := d.stamps.Of(files...) // it fails only for globs
	for _, request := range append(host.Gate.Pending(), host.Gate.Declined()...) {
		waiting = append(waiting, request.ID)
	}
	text, _ := json.Marshal(
		[]any{status, stamp, waiting},
		json.Deterministic(true),
		jsontext.AllowInvalidUTF8(true),
	) // as the API encodes them
	return string(text)
}
