package files

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"sort"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/mark3labs/mcp-go/mcp"

	"aura/config/textfile"
	"aura/runtime/builtin/confine"
	"aura/runtime/builtin/grep"
	"aura/runtime/builtin/tool"
)

const maxEditBytes = 64 << 20

type editInput struct {
	Path       string `json:"path"`
	Old        string `json:"old"`
	New        string `json:"new"`
	ReplaceAll bool   `json:"replace_all"`
}

func (f *files) edit(_ context.Context, in editInput) (*mcp.CallToolResult, error) {
	place, err := f.folders.Writable(in.Path)
	if err != nil {
		return nil, err
	}
	defer place.Close()
	f.writing.Lock()
	defer f.writing.Unlock()
	file, info, err := place.Open()
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	if info.Size() > maxEditBytes {
		return nil, fmt.Errorf("%s has %d bytes, and at most %d can be edited", place.Name, info.Size(), maxEditBytes)
	}
	data, err := io.ReadAll(file)
	if err != nil {
		return nil, confine.Explain(place.Name, err)
	}
	data, lines, err := edited(data, in)
	if err == nil {
		err = replace(place, data)
	}
	if err != nil {
		return nil, confine.Explain(place.Name, err)
	}
	return tool.Noted(fmt.Sprintf("Made %s in %s, at %s.", tool.Plural(len(lines), "replacement"), place.Name, listLines(lines))), nil
}

// edited returns the new content, in the file's own encoding, and the lines where replacements start.
func edited(data []byte, in editInput) ([]byte, []int, error) {
	text, encoding := textfile.Decode(data)
	if grep.Binary(text) || len(text) > 0 && !bytes.Equal(encoding.Encode(text), data) {
		return nil, nil, errors.New("this is a binary file, which cannot be edited as text")
	}
	if both := in.Old + in.New; !utf8.Valid(text) && utf8.RuneCountInString(both) != len(both) {
		return nil, nil, errors.New("the file is not UTF-8, so only ASCII text can be matched or added without damage; convert it first")
	}
	result, lines, err := substitute(string(text), in)
	if err != nil {
		return nil, nil, err
	}
	return encoding.Encode([]byte(result)), lines, nil
}

// substitute matches with LF and CRLF taken as equal, and gives new lines the ending of the line that they go in.
func substitute(text string, in editInput) (string, []int, error) {
	toLF := strings.NewReplacer("\r\n", "\n").Replace
	plain, old, replacement := toLF(text), toLF(in.Old), toLF(in.New)
	if old == replacement {
		return "", nil, errors.New("old and new are the same, so there is nothing to change")
	}
	starts, lines, err := occurrences(plain, old, in.ReplaceAll)
	if err != nil {
		return "", nil, err
	}
	if len(text)+len(starts)*(len(replacement)-len(old)) > 2*maxEditBytes {
		return "", nil, fmt.Errorf("the result would have more than %d bytes", 2*maxEditBytes)
	}
	var dropped []int // where in plain each LF stands that follows a CR in text
	for i := 1; i < len(text); i++ {
		if text[i] == '\n' && text[i-1] == '\r' {
			dropped = append(dropped, i-1-len(dropped))
		}
	}
	inText := func(at int) int { return at + sort.SearchInts(dropped, at) }

	var result strings.Builder
	done, lineEnd, lastEnd := 0, -1, strings.LastIndexByte(plain, '\n')
	withCRLF := strings.ReplaceAll(replacement, "\n", "\r\n")
	for _, start := range starts {
		result.WriteString(text[done:inText(start)])
		if start > lastEnd {
			lineEnd = lastEnd
		} else if lineEnd < start {
			lineEnd = start + strings.IndexByte(plain[start:], '\n')
		}
		if lineEnd >= 0 && text[inText(lineEnd)] == '\r' {
			result.WriteString(withCRLF)
		} else {
			result.WriteString(replacement)
		}
		done = inText(start + len(old))
	}
	result.WriteString(text[done:])
	return result.String(), lines, nil
}

func occurrences(text, old string, all bool) (starts, lines []int, err error) {
	const enoughToRefuse = 100
	step := len(old)
	if !all {
		step = 1 // "aa" in "aaa" is ambiguous too
	}
	for from, counted, line := 0, 0, 1; all || len(starts) < enoughToRefuse; {
		found := strings.Index(text[from:], old)
		if found < 0 {
			break
		}
		start := from + found
		line += strings.Count(text[counted:start], "\n")
		starts, lines = append(starts, start), append(lines, line)
		from, counted = start+step, start
	}
	squeeze := func(s string) string { return strings.Join(strings.Fields(s), " ") }
	switch {
	case len(starts) == 0 && squeeze(old) != "" && strings.Contains(squeeze(text), squeeze(old)):
		return nil, nil, errors.New("the old text is there only with other spaces or indentation; read the file and copy it exactly")
	case len(starts) == 0:
		return nil, nil, errors.New("the old text was not found; read the file and copy it exactly")
	case len(starts) > 1 && !all:
		return nil, nil, fmt.Errorf("the old text occurs more than once, at %s; include more of the lines around it, or set replace_all", listLines(lines))
	}
	return starts, lines, nil
}

func listLines(lines []int) string {
	const most = 10
	if len(lines) == 1 {
		return "line " + strconv.Itoa(lines[0])
	}
	var numbers []string
	for _, line := range lines[:min(len(lines), most)] {
		numbers = append(numbers, strconv.Itoa(line))
	}
	if len(lines) > most {
		numbers = append(numbers, "…")
	}
	return "lines " + strings.Join(numbers, ", ")
}
