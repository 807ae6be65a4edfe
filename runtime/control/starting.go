package control

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"aura/config/diag"
	"aura/runtime/host"
	"aura/runtime/server/serverlog"
	"aura/runtime/server/supervisor"
)

const (
	firstStartReport = 3 * time.Second
	nextStartReport  = 10 * time.Second
	startReportLines = 5
)

// Starts is what a project's servers are doing, and where each one's log is.
type Starts struct {
	Servers []host.Server
	Logs    map[string]string // by server
}

// ReportSlowStarts tells progress of each server that is slow to start, with its newest lines, until stop is called.
func ReportSlowStarts(ctx context.Context, look func(context.Context) Starts, progress func(string)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var reporter sync.WaitGroup
	reporter.Go(func() {
		began := time.Now()
		readers := map[string]*serverlog.Reader{}
		for wait := firstStartReport; ; wait = nextStartReport {
			select {
			case <-ctx.Done():
				return
			case <-time.After(wait):
			}
			logs := look(ctx).pendingLogs()
			for _, name := range slices.Sorted(maps.Keys(logs)) {
				if readers[name] == nil {
					readers[name] = serverlog.NewReader(map[string]string{name: logs[name]})
				}
				progress(fmt.Sprintf("Waiting for %s to start (%.0f s)", name, time.Since(began).Seconds()))
				for _, line := range readers[name].Next(startReportLines) {
					progress(fmt.Sprintf("  %.300s", diag.Escape(line.Text)))
				}
			}
		}
	})
	return func() {
		cancel()
		reporter.Wait()
	}
}

// pendingLogs returns the log of each server that is starting.
func (s Starts) pendingLogs() map[string]string {
	logs := map[string]string{}
	for _, server := range s.Servers {
		if server.State == supervisor.Starting {
			logs[server.Name] = s.Logs[server.Name]
		}
	}
	return logs
}

// reportSlowStarts is ReportSlowStarts for the servers of this process's host.
func (s *Service) reportSlowStarts(ctx context.Context, caller Caller) (stop func()) {
	if s.Progress == nil {
		return func() {}
	}
	look := func(ctx context.Context) Starts {
		logs, _ := processService{s}.Logs(ctx, caller, LogsInput{Lines: 1}) // without them, the wait is still shown
		return Starts{Servers: s.Host.Status(ctx, caller.Dir, caller.Env).Servers, Logs: logs.Files}
	}
	return ReportSlowStarts(ctx, look, s.Progress)
}

// unanswered describes a server that is still starting when an install stops waiting for it.
func (s *Service) unanswered(ctx context.Context, caller Caller, name string) string {
	lines := []string{fmt.Sprintf("it gave no answer in %s", firstStartWait)}
	if !caller.OnPage {
		lines[0] += "; `aura up` waits longer"
	}
	lastLines := LogsInput{Server: name, Lines: startReportLines}
	logs, _ := processService{s}.Logs(ctx, caller, lastLines) // there may be none
	for _, line := range logs.Lines {
		lines = append(lines, fmt.Sprintf("  %.300s", diag.Escape(line.Text)))
	}
	return strings.Join(lines, "\n")
}

// settled returns a server's status once it is no longer starting, or ctx has ended.
func (s *Service) settled(ctx context.Context, caller Caller, snapshot *host.Snapshot, name string) host.Server {
	for {
		changed := s.Host.Changed()
		servers := s.statusOf(caller, snapshot).Servers
		at := slices.IndexFunc(servers, func(server host.Server) bool { return server.Name == name })
		if at < 0 {
			return host.Server{Name: name, Problem: "it is no longer among the project's servers"}
		}
		if servers[at].State != supervisor.Starting {
			return servers[at]
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return servers[at]
		}
	}
}

// whyNotRunning says why a server that was told to start cannot be called. It is empty if it can.
func whyNotRunning(server host.Server) string {
	switch {
	case server.Problem != "":
		return server.Problem
	case server.State == supervisor.Running:
		return ""
	case server.State == supervisor.Starting:
		return "it has given no answer yet"
	case len(server.Warnings) > 0: // it is held back
		return strings.Join(server.Warnings, "\n")
	}
	return "it was stopped"
}
