package wire

import (
	"iter"

	"github.com/go-json-experiment/json/jsontext"
)

// Elements reads an array. Any other value has none.
func Elements(value jsontext.Value) []jsontext.Value { return FirstElements(value, len(value)) }

// Each walks an array that is known to be JSON, and keeps nothing of it. Any other value has no elements.
func Each(value jsontext.Value) iter.Seq[jsontext.Value] {
	return func(yield func(jsontext.Value) bool) {
		_ = elements(value, func(element jsontext.Value, _ int) bool { return yield(element) })
	}
}

// FirstElements reads no more of an array than count elements, which is at least one.
func FirstElements(value jsontext.Value, count int) []jsontext.Value {
	var first []jsontext.Value
	if elements(value, func(element jsontext.Value, _ int) bool {
		first = append(first, element)
		return len(first) < count
	}) != nil {
		return nil
	}
	return first
}

// Replace returns an array with each element replaced by what change gives for it, unless that is nil.
// If none is replaced, it returns nil.
func Replace(array jsontext.Value, change func(jsontext.Value) jsontext.Value) jsontext.Value {
	var changed jsontext.Value
	copied := 0
	if elements(array, func(element jsontext.Value, end int) bool {
		if other := change(element); other != nil {
			changed, copied = append(append(changed, array[copied:end-len(element)]...), other...), end
		}
		return true
	}) != nil || changed == nil {
		return nil
	}
	return append(changed, array[copied:]...)
}

func elements(value jsontext.Value, yield func(element jsontext.Value, end int) bool) error {
	s := newScanner(value, false)
	defer s.release()
	if open, err := s.ReadToken(); err != nil || open.Kind() != '[' {
		return err
	}
	for s.PeekKind() != ']' {
		if element, err := s.value(); err != nil || !yield(element, int(s.InputOffset())) {
			return err
		}
	}
	return nil
}

// Array encodes values as a JSON array.
func Array(values []jsontext.Value) jsontext.Value {
	size := 2
	for _, value := range values {
		size += len(value) + 1
	}
	data := append(make([]byte, 0, size), '[')
	for i, value := range values {
		if i > 0 {
			data = append(data, ',')
		}
		data = append(data, value...)
	}
	return append(data, ']')
}
