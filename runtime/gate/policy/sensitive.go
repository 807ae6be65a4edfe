package policy

import (
	"path"
	"slices"
	"strings"
)

// sensitivity says why a file needs a person's approval even where its tool does not.
type sensitivity int

const (
	ordinary sensitivity = iota
	// runsCode is for a file that other programs take commands from. Only writing it asks.
	runsCode
	credential
)

// sensitivityOf judges a path by its name and by the folders that it lies in. Letter case does not count.
func sensitivityOf(file string) sensitivity {
	found := ordinary
	parent := ""
	for name := range strings.SplitSeq(strings.ToLower(file), "/") {
		if name == "" || name == "." {
			continue
		}
		name = withoutCopyMarks(name)
		if credentialName(name) || credentialIn(parent, name) {
			return credential
		}
		if codeName(name) || codeIn(parent, name) {
			found = runsCode
		}
		parent = name
	}
	if credentialEnding(parent) || isProcessEnvironment(file) {
		return credential
	}
	return found
}

// Guarded reports whether reading a path in a project, or writing it, is what needs a person's approval in any call.
func Guarded(project, file string, writes bool) bool {
	found := new(Policy).Place(project).sensitivityOf(file)
	return found == credential || found == runsCode && writes
}

// withoutCopyMarks returns the name of the file that an editor's or a person's backup is a copy of.
func withoutCopyMarks(name string) string {
	name = strings.Trim(name, "#~")
	for oneOf(path.Ext(name), ".bak", ".backup", ".old", ".orig", ".save", ".swp", ".swo") {
		name = strings.TrimSuffix(name, path.Ext(name))
	}
	return name
}

// isProcessEnvironment reports whether a path is where Linux shows a process's variables.
func isProcessEnvironment(file string) bool {
	return strings.HasPrefix(file, "/proc/") && strings.HasSuffix(file, "/environ")
}

// credentialName reports whether a file or folder of this name holds credentials wherever it is.
func credentialName(name string) bool {
	switch name {
	case ".ssh", ".gnupg", ".aws", ".azure", ".kube", ".oci", ".password-store", ".secrets", ".mcp-auth",
		".npmrc", ".yarnrc.yml", ".pypirc", ".netrc", "_netrc", ".git-credentials", ".dockercfg", ".terraformrc",
		".pgpass", ".my.cnf", ".mylogin.cnf", ".htpasswd", ".s3cfg", ".boto", ".databrickscfg", ".vault-token", ".sentryclirc",
		".dev.vars", ".claude.json", ".credentials.json", "credentials.json", "credentials.toml", "credentials.tfrc.json",
		"application_default_credentials.json", "kubeconfig", "aura.local.jsonc", "aura.local.json":
		return true
	}
	switch {
	case strings.HasPrefix(name, ".env"):
		return !isSample(name)
	case strings.HasPrefix(name, "id_"):
		return isSSHKey(name)
	case strings.HasSuffix(name, ".json"):
		isKey := hasAnyPrefix(name, "client_secret", "service-account", "service_account", "serviceaccountkey") ||
			strings.Contains(name, "-firebase-adminsdk-")
		return isKey && !isSample(name)
	}
	return false
}

// credentialIn is credentialName for the names that mean a login only in one folder.
func credentialIn(parent, name string) bool {
	if oneOf(name, "secrets.json", "secrets.toml", "secrets.yaml", "secrets.yml", "secrets.tfvars") {
		return parent != "templates" // a Helm chart's holds no value
	}
	switch parent {
	case "run":
		return name == "secrets" // where Docker and Kubernetes mount them
	case ".git":
		return name == "config" // a remote's URL may hold a token
	case ".config":
		return oneOf(name, "gcloud", "gh", "glab-cli", "hub", "doctl", "rclone", "sops", "op", "github-copilot")
	case ".docker":
		return name == "config.json"
	case ".cargo", ".gem", "git":
		return name == "credentials"
	case ".m2":
		return oneOf(name, "settings.xml", "settings-security.xml")
	case ".gradle":
		return name == "gradle.properties"
	case ".codex", ".composer", "composer", "containers", "opencode":
		return name == "auth.json"
	case ".gemini":
		return name == "oauth_creds.json"
	case "huggingface", ".huggingface":
		return oneOf(name, "token", "stored_tokens")
	}
	return false
}

// credentialEnding reports whether a file's extension is that of a key or of stored secrets.
func credentialEnding(name string) bool {
	extension := path.Ext(name)
	return oneOf(extension, ".pem", ".p8", ".p12", ".pfx", ".ppk", ".jks", ".keystore", ".kdbx", ".tfstate") ||
		looksLikeCode(name) && !isSample(name)
}

// looksLikeCode reports whether a credential file's name could as well be an expression or a variable,
// as process.env, item.key and deploy_key are.
func looksLikeCode(name string) bool {
	endings := []string{".env", ".key", "_rsa", "_ecdsa", "_ed25519", "deploy_key", "deploy-key", "ssh_key", "ssh-key"}
	return slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(name, ending) })
}

// isSample reports whether a name marks a file that is committed in place of the real one.
func isSample(name string) bool {
	for word := range strings.FieldsFuncSeq(name, func(r rune) bool { return r == '.' || r == '-' || r == '_' }) {
		if oneOf(word, "example", "sample", "template", "dist") {
			return true
		}
	}
	return false
}

func isSSHKey(name string) bool {
	isKey := hasAnyPrefix(name, "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519")
	return isKey && !strings.HasSuffix(name, ".pub")
}

// codeName reports whether programs take commands from a file or folder of this name wherever it is.
func codeName(name string) bool {
	switch name {
	case ".mcp.json", "mcp.json", "mcp_config.json", "mcp_config.local.json", "mcp-config.json",
		"mcp_settings.json", "cline_mcp_settings.json",
		"claude_desktop_config.json", "opencode.json", "opencode.jsonc", "aura.jsonc", "aura.json",
		".husky", ".githooks", ".gitconfig", ".pre-commit-config.yaml", "lefthook.yml", ".lefthook.yml", "lefthook-local.yml",
		".devcontainer", ".devcontainer.json", ".direnv", "mise.toml", ".mise.toml", ".pnpmfile.cjs",
		".profile", ".bashrc", ".bash_profile", ".bash_login", ".zshrc", ".zshenv", ".zprofile", ".zlogin":
		return true
	}
	return false
}

// codeIn is codeName for the names that mean commands only in one folder.
func codeIn(parent, name string) bool {
	switch parent {
	case ".claude",
		".cursor",
		".gemini",
		".codex",
		".vscode",
		".zed",
		"zed",
		".windsurf",
		".continue",
		".devin",
		"devin":
		return oneOf(
			name,
			"settings.json",
			"settings.local.json",
			"config.toml",
			"config.json",
			"config.local.json",
			"config.yaml",
			"cli.json",
			"cli-config.json",
			"hooks",
			"hooks.json",
			"tasks.json",
			"launch.json",
			"mcpservers",
		)
	case ".opencode":
		return oneOf(name, "plugin", "plugins", "tool", "tools")
	case ".git":
		return name == "hooks"
	case ".github":
		return oneOf(name, "workflows", "hooks")
	case ".config":
		return oneOf(name, "fish", "git", "direnv", "autostart", "systemd")
	case "user": // of VS Code and its forks
		return name == "settings.json"
	case "library":
		return name == "launchagents"
	}
	return false
}

func oneOf(name string, names ...string) bool { return slices.Contains(names, name) }

func hasAnyPrefix(name string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// spellsSensitive reports whether a condition's operand spells out a sensitive name, as *.pem does and src/** does not.
func spellsSensitive(operand string) bool {
	before, rest, _ := strings.Cut(operand, "{")
	if choices, after, ok := strings.Cut(rest, "}"); ok {
		for choice := range strings.SplitSeq(choices, ",") {
			if spellsName(before + choice + after) {
				return true
			}
		}
	}
	return spellsName(operand)
}

func spellsName(operand string) bool {
	for part := range strings.FieldsFuncSeq(operand, func(r rune) bool { return strings.ContainsRune(`{},|()"*^$`, r) }) {
		if sensitivityOf(strings.ReplaceAll(part, `\`, "")) != ordinary {
			return true
		}
	}
	return false
}
