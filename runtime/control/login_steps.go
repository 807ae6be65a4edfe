package control

import (
	"context"
	"errors"
	"sync"

	"aura/runtime/server/upstream/oauth"
)

// A page cannot hold one request open through a login and also learn where to send the user, so it takes two.

var errLoginCancelled = errors.New("the login was cancelled")

// openLogins holds the latest login of each folder's server. The zero value is ready.
type openLogins struct {
	mu     sync.Mutex
	latest map[loginKey]*openLogin
}

type loginKey struct{ dir, server string }

type openLogin struct {
	cancel context.CancelCauseFunc
	pasted chan string
	done   chan struct{} // closed once the rest is set
	out    LoginOutcome
	err    error
}

// replace makes a login the latest, and ends the one before it, which may hold the port of the callback.
func (l *openLogins) replace(key loginKey, login *openLogin) {
	l.mu.Lock()
	earlier := l.latest[key]
	if l.latest == nil {
		l.latest = map[loginKey]*openLogin{}
	}
	l.latest[key] = login
	l.mu.Unlock()
	if earlier != nil {
		earlier.cancel(errLoginCancelled)
		<-earlier.done
	}
}

func (l *openLogins) find(key loginKey) *openLogin {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.latest[key]
}

// StartLoginInput names a remote server.
type StartLoginInput struct {
	Server string `json:"server" jsonschema:"The remote server."`
}

// LoginPage is where the user logs in.
type LoginPage struct {
	URL string `json:"url"` // http or https
}

// StartLogin begins a login, which goes on after the request until it ends, is cancelled or times out.
func (s loginService) StartLogin(ctx context.Context, caller Caller, in StartLoginInput) (LoginPage, error) {
	if _, _, err := s.remoteServer(ctx, caller, in.Server); err != nil {
		return LoginPage{}, err
	}
	flow, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	login := &openLogin{cancel: cancel, pasted: make(chan string), done: make(chan struct{})}
	s.logins.replace(loginKey{caller.Dir, in.Server}, login)

	pages := make(chan string, 1)
	browser := oauth.Browser{Open: func(page string) { pages <- page }, Pasted: login.pasted}
	go func() {
		defer close(login.done)
		defer cancel(nil)
		login.out, login.err = s.runLogin(flow, caller, LoginInput{Server: in.Server, Browser: browser})
	}()
	select {
	case page := <-pages:
		return LoginPage{URL: page}, nil
	case <-login.done:
		if login.err == nil {
			return LoginPage{}, errLoginCancelled
		}
		return LoginPage{}, login.err
	case <-ctx.Done():
		cancel(errLoginCancelled)
		return LoginPage{}, ctx.Err()
	}
}

// LoginOutcome is how a login has ended, if it did not fail.
type LoginOutcome struct {
	LoggedIn bool   `json:"loggedIn"`         // false if it was cancelled first
	Problem  string `json:"problem,omitzero"` // why the server cannot be used all the same
}

func (s loginService) runLogin(ctx context.Context, caller Caller, in LoginInput) (LoginOutcome, error) {
	_, err := s.Login(ctx, caller, in)
	if err != nil && errors.Is(context.Cause(ctx), errLoginCancelled) {
		return LoginOutcome{}, nil
	}
	if err != nil {
		return LoginOutcome{}, err
	}
	server := s.reconnect(context.WithoutCancel(ctx), caller, in.Server) // a cancel comes too late now
	return LoginOutcome{LoggedIn: true, Problem: whyNotRunning(server)}, nil
}

// EndLoginInput names a server whose login has begun.
type EndLoginInput struct {
	Server string `json:"server" jsonschema:"The remote server."`
	Cancel bool   `json:"cancel,omitzero" jsonschema:"Give the login up, unless it has succeeded."`
	Pasted string `json:"pasted,omitzero" jsonschema:"The address that a browser on another machine has ended on."`
}

// EndLogin waits for a login. Any number of requests may wait for the same one.
func (s loginService) EndLogin(ctx context.Context, caller Caller, in EndLoginInput) (LoginOutcome, error) {
	login := s.logins.find(loginKey{caller.Dir, in.Server})
	if login == nil {
		return LoginOutcome{}, Errorf(NotFound, "no login to %q has begun", in.Server)
	}
	if in.Cancel {
		login.cancel(errLoginCancelled)
	}
	var pasted chan<- string // nil blocks
	if in.Pasted != "" {
		pasted = login.pasted
	}
	for {
		select {
		case pasted <- in.Pasted:
			pasted = nil
		case <-login.done:
			return login.out, login.err
		case <-ctx.Done():
			return LoginOutcome{}, ctx.Err()
		}
	}
}
