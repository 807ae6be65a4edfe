package dashboard

import (
	"io"
	"net/http"
	"time"

	"aura/runtime/control/api"
	"aura/runtime/secret/token"
)

// debounce joins a burst of changes into one.
const debounce = 50 * time.Millisecond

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
	lookout := d.Service.Host.Lookout(user.Dir, user.Env)
	defer lookout.Close()
	for {
		if lookout.Changed(r.Context()) {
			if _, err := io.WriteString(w, "data: change\n\n"); err != nil || stream.Flush() != nil {
				return
			}
		}
		if lookout.Wait(r.Context()) != nil {
			return
		}
		d.Service.SignedIn(credential(r)) // an open page keeps its session, and the daemon, alive
		time.Sleep(debounce)
	}
}
