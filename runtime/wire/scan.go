package wire

import (
	"bytes"
	"errors"
	"io"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

// scanner is a tokenizer over bytes that it does not copy.
type scanner struct {
	jsontext.Decoder

	source bytes.Buffer
	data   []byte
}

var scanners = sync.Pool{New: func() any { return new(scanner) }}

func newScanner(data []byte, strict bool) *scanner {
	s := scanners.Get().(*scanner)
	s.data, s.source = data, *bytes.NewBuffer(data)
	s.Reset(&s.source, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(!strict))
	return s
}

func (s *scanner) release() {
	s.data, s.source = nil, bytes.Buffer{}
	s.Reset(&s.source)
	scanners.Put(s)
}

func (s *scanner) end() error {
	if _, err := s.ReadToken(); !errors.Is(err, io.EOF) {
		return errors.New("more follows the end of the object")
	}
	return nil
}

// value reads the next value, as a part of data that appending to cannot harm.
func (s *scanner) value() (jsontext.Value, error) {
	value, err := s.ReadValue()
	end := int(s.InputOffset())
	return s.data[end-len(value) : end : end], err
}

// members calls each for every member of the object that comes next, which must read the member's value.
func (s *scanner) members(each func(Member) error) error {
	if _, err := s.ReadToken(); err != nil {
		return err
	}
	for s.PeekKind() == '"' {
		from := int(s.InputOffset())
		name, err := s.value()
		if err != nil {
			return err
		}
		to := int(s.InputOffset())
		from += bytes.IndexByte(s.data[from:to-len(name)], ',') + 1
		to = len(s.data) - len(bytes.TrimLeft(s.data[to:], ": \t\r\n"))
		if err := each(Member{name: unquote(name), head: s.data[from:to:to]}); err != nil {
			return err
		}
	}
	_, err := s.ReadToken()
	return err
}

// object reads the next value. If it is an object, its members go into body, and those of its _meta into meta.
func (s *scanner) object(body, meta *Object) (jsontext.Value, error) {
	if s.PeekKind() != '{' {
		return s.value()
	}
	from := int(s.InputOffset())
	from += bytes.IndexByte(s.data[from:], '{')
	*body = (*body)[:0]
	err := s.members(func(member Member) (err error) {
		if meta != nil && string(member.name) == "_meta" {
			member.Value, err = s.object(meta, nil)
		} else {
			member.Value, err = s.value()
		}
		*body = append(*body, member)
		return err
	})
	to := max(from, int(s.InputOffset()))
	return s.data[from:to:to], err
}
