package main

import (
	"cmp"
	"os/exec"
	"runtime"
)

// openBrowser opens a page with $BROWSER, or else the desktop's own opener. It does not wait for the browser.
func (c *invocation) openBrowser(url string) error {
	opener := "xdg-open"
	if runtime.GOOS == "darwin" {
		opener = "open"
	}
	cmd := exec.Command(cmp.Or(c.env["BROWSER"], opener), url) // no context: the browser outlives the command
	cmd.Env = c.env.Pairs()
	if err := cmd.Start(); err != nil {
		return err
	}
	return cmd.Process.Release()
}
