package daemon

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// releaseProgram unmaps the pages of aura's own file that have been touched so far. Starting up touches every
// library, most of which a daemon never uses again. What it does use comes back from the page cache.
func releaseProgram() {
	program, _ := os.Executable()
	maps, _ := os.ReadFile("/proc/self/smaps")
	var from, to uintptr
	for line := range strings.Lines(string(maps)) {
		switch fields := strings.Fields(line); {
		case len(fields) > 4 && strings.HasSuffix(line, " "+program+"\n") && !strings.Contains(fields[1], "w"):
			_, _ = fmt.Sscanf(line, "%x-%x", &from, &to)
		case strings.HasPrefix(line, "Anonymous:"):
			if fields[1] == "0" && from < to { // otherwise a loader or a debugger has written to it
				_, _, _ = unix.Syscall(unix.SYS_MADVISE, from, to-from, unix.MADV_DONTNEED)
			}
			from, to = 0, 0
		}
	}
}
