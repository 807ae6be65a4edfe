package pdftext

import (
	"bytes"
	"errors"
	"math"
	"strings"
	"unicode"

	"github.com/ledongthuc/pdf"
	"golang.org/x/text/unicode/norm"
)

const maxDepth = 32

// reader follows the pen across each page, since a PDF seldom holds the spaces and line breaks of its text.
// The parser's own text functions run words together, and miss text in forms.
type reader struct {
	text     bytes.Buffer
	limit    int
	pages    int
	unmapped int
	fonts    map[string]*font
	x, y     float64 // where the last text ended
	started  bool    // whether the page has text yet
}

// matrix is a PDF transformation: a b c d e f.
type matrix [6]float64

func move(x, y float64) matrix { return matrix{1, 0, 0, 1, x, y} }

func (m matrix) then(n matrix) matrix {
	return matrix{
		m[0]*n[0] + m[1]*n[2], m[0]*n[1] + m[1]*n[3],
		m[2]*n[0] + m[3]*n[2], m[2]*n[1] + m[3]*n[3],
		m[4]*n[0] + m[5]*n[2] + n[4], m[4]*n[1] + m[5]*n[3] + n[5],
	}
}

// pen is the part of the graphics state that places text.
type pen struct {
	page, text, line                   matrix
	font                               *font
	size, scale, letter, word, leading float64
}

func (r *reader) tree(node, resources pdf.Value, depth int) error {
	if own := node.Key("Resources"); !own.IsNull() {
		resources = own
	}
	if kids := node.Key("Kids"); !kids.IsNull() {
		if depth > maxDepth {
			return errors.New("the PDF is damaged")
		}
		for i := range kids.Len() {
			if err := r.tree(kids.Index(i), resources, depth+1); err != nil {
				return err
			}
		}
		return nil
	}
	r.pages++
	r.started = false
	if contents := node.Key("Contents"); !contents.IsNull() {
		r.draw(contents, resources, pen{page: move(0, 0), scale: 1}, 0)
	}
	r.text.WriteByte('\f')
	r.checkLimit()
	return nil
}

// checkLimit panics, which is the only way out of the parser's loop over a page.
func (r *reader) checkLimit() {
	if r.text.Len() > r.limit {
		panic("too much text")
	}
}

func (r *reader) draw(stream, resources pdf.Value, p pen, depth int) {
	var saved []pen
	fonts := map[string]*font{}
	pdf.Interpret(stream, func(stack *pdf.Stack, operator string) {
		var args [6]pdf.Value
		var n matrix
		for i := stack.Len() - 1; i >= 0; i-- {
			if value := stack.Pop(); i < len(args) {
				args[i], n[i] = value, value.Float64()
			}
		}
		switch operator {
		case "q":
			saved = append(saved, p)
		case "Q":
			if len(saved) > 0 {
				p, saved = saved[len(saved)-1], saved[:len(saved)-1]
			}
		case "Tf":
			name := args[0].Name()
			if fonts[name] == nil {
				fonts[name] = r.font(resources.Key("Font").Key(name))
			}
			p.font, p.size = fonts[name], n[1]
		case "Tj", "TJ":
			r.show(&p, args[0])
		case "'":
			p.set("T*", n)
			r.show(&p, args[0])
		case `"`:
			p.word, p.letter = n[0], n[1]
			p.set("T*", n)
			r.show(&p, args[2])
		case "Do":
			r.form(resources.Key("XObject").Key(args[0].Name()), resources, p, depth+1)
		default:
			p.set(operator, n)
		}
	})
}

func (r *reader) form(form, resources pdf.Value, p pen, depth int) {
	if form.Key("Subtype").Name() != "Form" || depth > maxDepth {
		return
	}
	if own := form.Key("Resources"); !own.IsNull() {
		resources = own
	}
	if stated := form.Key("Matrix"); stated.Len() == len(matrix{}) {
		var m matrix
		for i := range m {
			m[i] = stated.Index(i).Float64()
		}
		p.page = m.then(p.page)
	}
	r.draw(form, resources, p, depth)
}

func (p *pen) set(operator string, n matrix) {
	startLine := func(at matrix) { p.line, p.text = at, at }
	switch operator {
	case "cm":
		p.page = n.then(p.page)
	case "BT":
		startLine(move(0, 0))
	case "Tm":
		startLine(n)
	case "TD":
		p.leading = -n[1]
		fallthrough
	case "Td":
		startLine(move(n[0], n[1]).then(p.line))
	case "T*":
		startLine(move(0, -p.leading).then(p.line))
	case "TL":
		p.leading = n[0]
	case "Tc":
		p.letter = n[0]
	case "Tw":
		p.word = n[0]
	case "Tz":
		p.scale = n[0] / 100
	}
}

// show draws a string, or an array of strings and the distances between them.
func (r *reader) show(p *pen, value pdf.Value) {
	advance := func(distance float64) { p.text = move(distance*p.scale, 0).then(p.text) }
	if value.Kind() != pdf.String {
		for i := range value.Len() {
			r.show(p, value.Index(i))
		}
		advance(-value.Float64() / 1000 * p.size)
		return
	}
	for raw := value.RawString(); p.font != nil && len(raw) >= p.font.codeBytes; raw = raw[p.font.codeBytes:] {
		code := raw[:p.font.codeBytes]
		text, width := p.font.glyph(code)
		r.separate(p.text.then(p.page), p.size)
		r.write(text)
		r.checkLimit()
		advance(width*p.size + p.letter)
		end := p.text.then(p.page)
		if r.x, r.y = end[4], end[5]; code == " " {
			advance(p.word)
		}
	}
}

// separate writes the space or line break that the gap before a glyph stands for.
func (r *reader) separate(at matrix, size float64) {
	length := math.Hypot(at[0], at[1])
	if !r.started || length == 0 {
		r.started = true
		return
	}
	dx, dy, em := at[4]-r.x, at[5]-r.y, math.Abs(size)*length
	along, across := (dx*at[0]+dy*at[1])/length/em, math.Abs(dy*at[0]-dx*at[1])/length/em
	switch {
	case across > 2:
		r.text.WriteString("\n\n")
	case across > 0.6:
		r.newLine()
	case along > 0.12 || along < -1:
		r.write(" ")
	}
}

// newLine joins a word that a hyphen has split across lines.
func (r *reader) newLine() {
	text := bytes.TrimRight(r.text.Bytes(), " ")
	if n := len(text); n > 1 && text[n-1] == '-' && 'a' <= text[n-2] && text[n-2] <= 'z' {
		r.text.Truncate(n - 1)
		return
	}
	r.text.Truncate(len(text))
	r.text.WriteByte('\n')
}

func (r *reader) write(text string) {
	for _, c := range text {
		switch {
		case unicode.IsSpace(c):
			if n := r.text.Len(); n > 0 && !strings.ContainsRune(" \n\f", rune(r.text.Bytes()[n-1])) {
				r.text.WriteByte(' ')
			}
		case c == unicode.ReplacementChar || unicode.IsControl(c):
			r.unmapped++
		case 0xfb00 <= c && c <= 0xfb06 || 0x2f00 <= c && c <= 0x2fdf: // ligatures, and radicals put for their ideographs
			r.text.WriteString(norm.NFKC.String(string(c)))
		default:
			r.text.WriteRune(c)
		}
	}
}
