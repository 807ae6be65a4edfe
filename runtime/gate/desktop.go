package gate

import (
	"context"
	"fmt"
	"html"
	"os"
	"os/exec"
	"runtime"
	"time"

	"aura/config/diag"
)

const notifyWait = 5 * time.Second

// Desktop shows a notification, where there is a desktop. It leaves the arguments out,
// since a notification can be read on a locked screen.
func Desktop(request Request) {
	ctx, cancel := context.WithTimeout(context.Background(), notifyWait)
	defer cancel()
	const title = "aura: a call is waiting"
	body := diag.Escape(fmt.Sprintf("Allow %s? Run: aura approve", request.Tool))
	var command *exec.Cmd
	switch {
	case runtime.GOOS == "darwin":
		const script = "on run argv\ndisplay notification (item 2 of argv) with title (item 1 of argv)\nend run"
		command = exec.CommandContext(ctx, "/usr/bin/osascript", "-e", script, title, body)
	case os.Getenv("DBUS_SESSION_BUS_ADDRESS") != "" || os.Getenv("DISPLAY") != "" || os.Getenv("WAYLAND_DISPLAY") != "":
		command = exec.CommandContext(ctx, "notify-send", "--app-name=aura", "--", title, html.EscapeString(body))
	default:
		return
	}
	_ = command.Run() // the call waits in `aura approve` either way
}
