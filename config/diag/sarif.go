package diag

import (
	"net/url"
	"path/filepath"
)

type sarifLog struct {
	Schema  string     `json:"$schema"`
	Version string     `json:"version"`
	Runs    []sarifRun `json:"runs"`
}

type sarifRun struct {
	Tool struct {
		Driver struct {
			Name    string      `json:"name"`
			Version string      `json:"version,omitempty"`
			Rules   []sarifRule `json:"rules"`
		} `json:"driver"`
	} `json:"tool"`
	ColumnKind string        `json:"columnKind"`
	Results    []sarifResult `json:"results"`
}

type sarifRule struct {
	ID string `json:"id"`
}

type sarifResult struct {
	RuleID  string   `json:"ruleId"`
	Level   Severity `json:"level"`
	Message struct {
		Text string `json:"text"`
	} `json:"message"`
	Locations [1]struct {
		Physical struct {
			Artifact struct {
				URI string `json:"uri"`
			} `json:"artifactLocation"`
			Region sarifRegion `json:"region"`
		} `json:"physicalLocation"`
	} `json:"locations"`
}

type sarifRegion struct {
	StartLine   int `json:"startLine"`
	StartColumn int `json:"startColumn"`
	EndColumn   int `json:"endColumn"`
}

func sarifOf(list List, version string) sarifLog {
	run := sarifRun{ColumnKind: "unicodeCodePoints"}
	driver := &run.Tool.Driver
	driver.Name, driver.Version = "aura", version
	listed := map[string]bool{}
	for _, d := range list {
		if !listed[d.Code] {
			listed[d.Code] = true
			driver.Rules = append(driver.Rules, sarifRule{d.Code})
		}
		address := url.URL{Path: d.File}
		if filepath.IsAbs(d.File) {
			address.Scheme = "file"
		}
		result := sarifResult{RuleID: d.Code, Level: d.Severity}
		result.Message.Text = d.withHint()
		place := &result.Locations[0].Physical
		place.Artifact.URI = address.String()
		place.Region = sarifRegion{d.Line, d.Column, d.endColumn()}
		run.Results = append(run.Results, result)
	}
	return sarifLog{Schema: "https://json.schemastore.org/sarif-2.1.0.json", Version: "2.1.0", Runs: []sarifRun{run}}
}
