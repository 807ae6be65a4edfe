package audit

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"iter"
	"os"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	followEvery = 100 * time.Millisecond
	// modifiedSlack allows for file systems that keep coarse times.
	modifiedSlack = 2 * time.Second
)

// Read returns the calls that the filter picks, oldest first. An error ends the sequence.
func Read(dir string, filter Filter) iter.Seq2[Line, error] {
	return func(yield func(Line, error) bool) {
		r, err := newReader(dir, filter, yield)
		if err == nil {
			err = r.readStored()
		}
		if err != nil && !errors.Is(err, errStopped) {
			yield(Line{}, err)
		}
	}
}

// Follow is Read, and then each further call as it ends, until ctx does. It calls idle whenever it has caught up.
func Follow(ctx context.Context, dir string, filter Filter, idle func()) iter.Seq2[Line, error] {
	return func(yield func(Line, error) bool) {
		r, err := newReader(dir, filter, yield)
		if err == nil {
			err = r.readStored()
		}
		for err == nil {
			idle()
			select {
			case <-ctx.Done():
				return
			case <-time.After(followEvery):
				err = r.readNew()
			}
		}
		if !errors.Is(err, errStopped) {
			yield(Line{}, err)
		}
	}
}

var errStopped = errors.New("the consumer has had enough")

// reader merges the segments of all writers into one sequence of calls.
type reader struct {
	dir     string
	filter  Filter
	matcher *matcher
	yield   func(Line, error) bool
	writers [][]segment      // for each writer, the segments that are still to be read
	tails   map[string]*tail // by path

	joined  bytes.Buffer
	decoder jsontext.Decoder
}

// tail is how far a segment has been read, and the calls in it that are still running.
type tail struct {
	offset  int64
	running map[uint64]Line
}

func newReader(dir string, filter Filter, yield func(Line, error) bool) (*reader, error) {
	all, err := listSegments(dir)
	if err != nil {
		return nil, err
	}
	r := &reader{dir: dir, filter: filter, matcher: filter.compile(), yield: yield, tails: map[string]*tail{}}
	for _, s := range all {
		r.tails[s.path(dir)] = &tail{offset: s.size}
		if s.modified.Add(modifiedSlack).Before(filter.Since) {
			continue
		}
		if last := len(r.writers) - 1; last >= 0 && r.writers[last][0].writer == s.writer {
			r.writers[last] = append(r.writers[last], s)
		} else {
			r.writers = append(r.writers, []segment{s})
		}
	}
	return r, nil
}

// readStored yields the calls that were stored when the reader was made.
// Each writer's calls are in order already, so one segment of each is held at a time.
func (r *reader) readStored() error {
	cursors := make([]cursor, len(r.writers))
	surplus, err := r.seekNewest(cursors)
	if err != nil {
		return err
	}
	for {
		oldest, err := r.oldest(cursors)
		if err != nil || oldest == nil {
			return err
		}
		line, ok := r.salvage(oldest.rest[0])
		oldest.rest = oldest.rest[1:]
		if !ok {
			continue
		}
		if surplus > 0 {
			surplus--
			continue
		}
		if !r.yield(line, nil) {
			return errStopped
		}
	}
}

// oldest returns the cursor whose next call is the oldest, or nil once all are used up.
func (r *reader) oldest(cursors []cursor) (*cursor, error) {
	var oldest *cursor
	for i := range cursors {
		c := &cursors[i]
		for len(c.rest) == 0 && len(r.writers[i]) > 0 {
			if err := r.load(c, r.writers[i][0], &tail{}); err != nil {
				return nil, err
			}
			r.writers[i] = r.writers[i][1:]
		}
		if len(c.rest) > 0 && (oldest == nil || byTime(c.rest[0], oldest.rest[0]) < 0) {
			oldest = c
		}
	}
	return oldest, nil
}

// seekNewest goes back through each writer's calls, no further than the limit needs, and leaves its cursor there.
// It returns by how many calls all of them together are over the limit.
func (r *reader) seekNewest(cursors []cursor) (surplus int, err error) {
	limit := r.filter.Limit
	if limit <= 0 {
		return 0, nil
	}
	for w, segments := range r.writers {
		c := &cursors[w]
		found := 0
		var matching []segment // only these need reading again
		for i := len(segments) - 1; i >= 0 && found < limit; i-- {
			if err := r.load(c, segments[i], &tail{}); err != nil {
				return 0, err
			}
			from := len(c.rest)
			before := found
			for ; from > 0 && found < limit; from-- {
				if _, ok := r.salvage(c.rest[from-1]); ok {
					found++
				}
			}
			c.rest = c.rest[from:]
			r.writers[w] = matching
			if found > before {
				matching = append(matching, segments[i])
			}
		}
		slices.Reverse(r.writers[w])
		surplus += found
	}
	return surplus - limit, nil
}

// readNew passes on the calls that have ended since the last look.
func (r *reader) readNew() error {
	all, err := listSegments(r.dir)
	if err != nil {
		return err
	}
	var found []Line
	known := r.tails
	r.tails = make(map[string]*tail, len(all))
	for _, s := range all {
		from := known[s.path(r.dir)]
		if from == nil || s.size < from.offset {
			from = &tail{}
		}
		r.tails[s.path(r.dir)] = from
		if s.size == from.offset {
			continue
		}
		var c cursor
		if err := r.load(&c, s, from); err != nil {
			return err
		}
		for _, line := range c.rest {
			if line.ended && r.intact(line) {
				found = append(found, line)
			}
		}
	}
	slices.SortStableFunc(found, byTime)
	for _, line := range found {
		if !r.yield(line, nil) {
			return errStopped
		}
	}
	return nil
}

// cursor holds one segment's calls, in memory that the next segment reuses.
type cursor struct {
	data      []byte
	all, rest []Line
}

// load reads a segment on from a tail, and notes where that leaves it.
func (r *reader) load(c *cursor, s segment, from *tail) error {
	c.rest = nil
	path := s.path(r.dir)
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil // rotated away since it was listed
	} else if err != nil {
		return err
	}
	defer file.Close()
	size := int(s.size - from.offset)
	c.data = slices.Grow(c.data[:0], size)[:size]
	n, err := file.ReadAt(c.data, from.offset)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	p := parser{matcher: r.matcher, lines: c.all[:0], open: map[uint64]int{}}
	for number, line := range from.running {
		p.open[number] = len(p.lines)
		p.lines = append(p.lines, line)
	}
	if n, err = p.parse(c.data[:n], path); err != nil {
		return err
	}
	next := &tail{offset: from.offset + int64(n), running: map[uint64]Line{}}
	for number, at := range p.open {
		next.running[number] = p.lines[at].Clone()
	}
	r.tails[path] = next
	c.all = p.lines
	c.rest = p.lines
	if r.filter.Failed {
		c.rest = slices.DeleteFunc(c.rest, func(line Line) bool { return !line.failed() })
	}
	return nil
}

// salvage returns a call without its outcome if that alone is torn, and false if the call itself is.
func (r *reader) salvage(line Line) (Line, bool) {
	if r.intact(line) {
		return line, true
	}
	begun := Line{call: line.call}
	return begun, line.outcome != nil && r.intact(begun)
}

// intact tells a whole record from one that was torn just after a closing brace.
func (r *reader) intact(line Line) bool {
	r.joined.Reset()
	r.joined.Write(line.AppendJSON(r.joined.AvailableBuffer()))
	size := r.joined.Len()
	r.decoder.Reset(&r.joined, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	value, err := r.decoder.ReadValue()
	return err == nil && len(value) == size
}

func byTime(a, b Line) int { return bytes.Compare(a.time(), b.time()) }
