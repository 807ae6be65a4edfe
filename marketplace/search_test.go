package marketplace

import (
	"fmt"
	"testing"

	"aura/config/home"
)

func TestSearch(t *testing.T) {
	const run = `"version":"1.0.0","install":{"command":"x","prompt":"x"}`
	sources := Sources{parse(t, "team", `{"plugins":[
		{"id":"mcp.tool",`+run+`,"tools":[{"name":"run_sql"}]},
		{"id":"mcp.text",`+run+`,"summary":"Runs SQL on A\/B \u00c9tudes","localized":{"ja":{"summary":"問い合わせ"}}},
		{"id":"skill.tagged",`+run+`,"tags":["SQL"]},
		{"id":"mcp.mysql",`+run+`},
		{"id":"mcp.sqlite",`+run+`},
		{"id":"mcp.sql",`+run+`},
		{"id":"mcp.escaped",`+run+`,"summary":"\u0077ord"}]}`)}
	for query, want := range map[Query]string{
		{Text: "Sql"}:                   "[sql sqlite mysql tagged text tool] 0",
		{Text: "sql", Limit: 2}:         "[sql sqlite] 4",
		{Text: "sql", Kind: Skill}:      "[tagged] 0",
		{Text: "runs  SQL"}:             "[text] 0",
		{Text: "a/b études"}:            "[text] 0",
		{Text: "word"}:                  "[escaped] 0",
		{Text: "問い合わせ", Language: "ja"}: "[text] 0",
		{Text: "install"}:               "[] 0",
		{Text: "sqlte"}:                 "[] 0sqlite",
	} {
		found := sources.Search(query)
		var names []string
		for _, entry := range found.Entries {
			names = append(names, entry.Name)
		}
		if got := fmt.Sprint(names, found.More, found.Suggest); got != want {
			t.Errorf("%+v: got %s, want %s", query, got, want)
		}
	}
}

func TestLanguage(t *testing.T) {
	for wanted, want := range map[string]string{
		"pt_BR.UTF-8": "pt", "DE": "de", "zh": "zh-CN", "zh_TW.Big5": "zh-TW", "zh-Hant-HK": "zh-TW", "zh-Hans-HK": "zh-CN",
		"sv-SE, fa;q=0.8, en": "fa", "sv": "", "": "",
	} {
		if got := Language(wanted); got != want {
			t.Errorf("%q: got %q, want %q", wanted, got, want)
		}
	}
	for want, env := range map[string]home.Env{
		"ja": {"LANG": "de_DE", "LC_MESSAGES": "ja_JP"}, "en": {"LC_ALL": "C", "LANG": "de_DE", "LANGUAGE": "fr"}, "fr": {"LANG": "de_DE", "LANGUAGE": "sv:fr"},
	} {
		if got := Locale(env); got != want {
			t.Errorf("%v: got %q, want %q", env, got, want)
		}
	}
}
