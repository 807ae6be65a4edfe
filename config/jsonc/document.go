package jsonc

import (
	"sort"
	"strings"
	"sync"
	"unicode/utf8"

	"aura/config/diag"
)

const (
	blockSize  = 256 // bytes between the stored counts of characters
	quoteReach = 100 // bytes of a long line that are quoted on each side of a position
)

// Document is a parsed file. It never changes, and is safe to share.
type Document struct {
	Path string
	Root *Node // an empty object for a file that holds no value

	text  string
	blank bool // there is no value in the text

	indexed sync.Once
	lines   []int // where each line starts
	runes   []int // characters before each block, so that a column costs the same on a line of any length
}

// lineBreak is the byte that ends the text's lines.
func lineBreak(text string) byte {
	if !strings.Contains(text, "\n") && strings.Contains(text, "\r") {
		return '\r'
	}
	return '\n'
}

func (d *Document) index() {
	d.lines = []int{0}
	count, end := 0, lineBreak(d.text)
	for i := range len(d.text) {
		if i%blockSize == 0 {
			d.runes = append(d.runes, count)
		}
		if utf8.RuneStart(d.text[i]) {
			count++
		}
		if d.text[i] == end {
			d.lines = append(d.lines, i+1)
		}
	}
	d.runes = append(d.runes, count)
}

func (d *Document) runesBefore(offset int) int {
	count := d.runes[offset/blockSize]
	for i := offset - offset%blockSize; i < offset; i++ {
		if utf8.RuneStart(d.text[i]) {
			count++
		}
	}
	return count
}

// line returns the number of the line that holds offset, and the bounds of its text.
func (d *Document) line(offset int) (number, start, end int) {
	d.indexed.Do(d.index)
	number = sort.SearchInts(d.lines, offset+1)
	start, end = d.lines[number-1], len(d.text)
	if number < len(d.lines) {
		end = d.lines[number] - 1
	}
	if end > start && d.text[end-1] == '\r' {
		end--
	}
	return number, start, end
}

func (d *Document) position(from, to int) diag.Position {
	number, start, end := d.line(from)
	at := diag.Position{File: d.Path, Line: number, Column: 1 + d.runesBefore(from) - d.runesBefore(start)}
	from = min(from, end)
	start, end = max(start, from-quoteReach), min(end, from+2*quoteReach)
	for start < from && !utf8.RuneStart(d.text[start]) {
		start++
	}
	for end > from && end < len(d.text) && !utf8.RuneStart(d.text[end]) {
		end--
	}
	at.Quote = diag.Quote{Text: d.text[start:end], From: from - start, To: min(max(to, from), end) - start}
	return at
}
