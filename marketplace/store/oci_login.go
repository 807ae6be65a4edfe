package store

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"

	"aura/config/network"
)

var challengeParameter = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(\w+)="([^"]*)"`) })

// signIn answers a registry's challenge, with the user's login if there is one. Public images need a token too.
func (r *imageRegistry) signIn(ctx context.Context, challenge string) error {
	r.authorization = ""
	if login := r.login(ctx); login != "" {
		r.authorization = "Basic " + login
	}
	if scheme, _, _ := strings.Cut(challenge, " "); !strings.EqualFold(scheme, "Bearer") {
		return nil
	}
	parameters := url.Values{}
	for _, match := range challengeParameter().FindAllStringSubmatch(challenge, -1) {
		parameters.Set(match[1], match[2])
	}
	realm, err := url.Parse(parameters.Get("realm"))
	secure := err == nil && (realm.Scheme == "https" || network.OnLoopback(realm) && network.OnLoopback(&r.base))
	if !secure {
		return fmt.Errorf("%s names no HTTPS address to sign in at", r.host)
	}
	parameters.Del("realm")
	realm.RawQuery = parameters.Encode()
	answer, err := fetchDocument(ctx, realm.String(), r.authorization)
	if err != nil {
		return err
	}
	if err := r.explain(answer.status); err != nil {
		return err
	}
	var granted struct {
		Token       string `json:"token"`
		AccessToken string `json:"access_token"`
	}
	if err := json.Unmarshal(answer.body, &granted); err != nil {
		return fmt.Errorf("%s did not answer with a token", realm.Host)
	}
	r.authorization = "Bearer " + cmp.Or(granted.Token, granted.AccessToken)
	return nil
}

// An engineLogins is the file that `docker login` and `podman login` write.
type engineLogins struct {
	Auths map[string]struct {
		Auth string `json:"auth"`
	} `json:"auths"`
	Helpers       map[string]string `json:"credHelpers"`
	DefaultHelper string            `json:"credsStore"`
}

// login returns USER:PASSWORD for this registry in base64, or "".
func (r *imageRegistry) login(ctx context.Context) string {
	names := []string{r.host, "https://" + r.host}
	if r.host == dockerHub {
		names = []string{"https://index.docker.io/v1/", dockerHub}
	}
	for _, file := range []string{
		r.env["REGISTRY_AUTH_FILE"],
		filepath.Join(cmp.Or(r.env["DOCKER_CONFIG"], filepath.Join(r.env["HOME"], ".docker")), "config.json"),
		filepath.Join(r.env["XDG_RUNTIME_DIR"], "containers", "auth.json"),
		filepath.Join(r.env["HOME"], ".config", "containers", "auth.json"),
	} {
		if !filepath.IsAbs(file) {
			continue // its variable is not set
		}
		var logins engineLogins
		data, _ := os.ReadFile(file)
		_ = json.Unmarshal(data, &logins) // a file that is missing or damaged holds no login
		login := cmp.Or(logins.Auths[names[0]].Auth, logins.Auths[names[1]].Auth)
		if helper := cmp.Or(logins.Helpers[names[0]], logins.DefaultHelper); login == "" && helper != "" {
			login = r.askHelper(ctx, helper, names[0])
		}
		if login != "" {
			return login
		}
	}
	return ""
}

// askHelper gets a login from one of Docker's credential helpers, or returns "".
func (r *imageRegistry) askHelper(ctx context.Context, helper, registry string) string {
	ctx, cancel := context.WithTimeout(ctx, imageTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, "/usr/bin/env", "docker-credential-"+helper, "get")
	cmd.Env = r.env.Pairs()
	cmd.Stdin = strings.NewReader(registry)
	out, err := cmd.Output()
	var login struct {
		Username string `json:"Username"`
		Secret   string `json:"Secret"`
	}
	if err != nil || json.Unmarshal(out, &login) != nil {
		return ""
	}
	return base64.StdEncoding.EncodeToString([]byte(login.Username + ":" + login.Secret))
}
