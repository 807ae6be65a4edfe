package audit

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Position is a place in the audit to read back from. It holds a place in each writer's files and no time, so calls
// that arrive later, share a time or follow a change of the clock cannot move it. Nil is the end of the audit.
type Position []place

// place stands for all of a writer's calls that start before an offset in one of its segments.
type place struct {
	writer, sequence int
	offset           int64
}

const placeLayout = "%d.%d.%d"

func (p place) String() string { return fmt.Sprintf(placeLayout, p.writer, p.sequence, p.offset) }

// String returns text that ParsePosition reads, and that an address can hold as it is.
func (p Position) String() string {
	var places []string
	for _, each := range p {
		places = append(places, each.String())
	}
	return strings.Join(places, "_")
}

// ParsePosition reads what String wrote.
func ParsePosition(text string) (Position, error) {
	if text == "" {
		return nil, nil
	}
	var position Position
	for part := range strings.SplitSeq(text, "_") {
		var p place
		_, err := fmt.Sscanf(part, placeLayout, &p.writer, &p.sequence, &p.offset)
		if err != nil || p.String() != part {
			return nil, errors.New("this is not a place in the audit; start again from the newest calls")
		}
		position = append(position, p)
	}
	return position, nil
}

// End returns the position after the last call. It moves whenever a call or an outcome is written, and opens no segment.
func End(dir string) (Position, error) {
	segments, err := listSegments(dir)
	var end Position
	for i, s := range segments {
		if isNewest := i == len(segments)-1 || segments[i+1].writer != s.writer; isNewest {
			end = append(end, place{writer: s.writer, sequence: s.sequence, offset: s.size})
		}
	}
	return end, err
}

// Page is some calls in a row.
type Page struct {
	Lines   []Line   // oldest first
	Omitted int      // how many more were within the limit, and had no room
	Older   Position // where the next page starts; nil if there are no older calls
}

// ReadPage returns the newest calls before a position that the filter picks, up to its limit and to room bytes.
// It opens no segment that is newer than the position, so a page costs the same at any depth.
func ReadPage(ctx context.Context, dir string, filter Filter, before Position, room int) (Page, error) {
	r, err := newReader(dir, filter, nil)
	if err != nil {
		return Page{}, err
	}
	walks := r.walksBack(before)
	var page Page
	for {
		newest, err := r.newest(ctx, walks)
		if err != nil {
			return Page{}, err
		}
		if newest == nil {
			break
		}
		line, ok := r.salvage(newest.head())
		if ok {
			room -= line.Size()
			pastLimit := len(page.Lines)+page.Omitted == filter.Limit
			noRoom := room < 0 && len(page.Lines) > 0
			if page.Older == nil && (pastLimit || noRoom) {
				page.Older = positionOf(walks)
			}
			if pastLimit {
				break
			}
			if noRoom {
				page.Omitted++
			} else {
				page.Lines = append(page.Lines, line.Clone())
			}
		}
		newest.rest = newest.rest[:len(newest.rest)-1]
	}
	slices.Reverse(page.Lines)
	return page, nil
}

// walk goes through one writer's calls from the newest to the oldest.
type walk struct {
	cursor

	from   place
	loaded segment   // the one that the cursor holds
	unread []segment // oldest first
}

// head returns the newest call that the walk has not passed.
func (w *walk) head() Line { return w.rest[len(w.rest)-1] }

// walksBack starts a walk for each writer that has calls before the position.
func (r *reader) walksBack(before Position) []*walk {
	var walks []*walk
	for _, segments := range r.writers {
		last := segments[len(segments)-1]
		from := place{writer: last.writer, sequence: last.sequence, offset: last.size}
		if before != nil {
			at := slices.IndexFunc(before, func(p place) bool { return p.writer == last.writer })
			if at < 0 {
				continue
			}
			from = before[at]
		}
		unread := slices.DeleteFunc(segments, func(s segment) bool { return s.sequence > from.sequence })
		walks = append(walks, &walk{from: from, unread: unread})
	}
	return walks
}

// newest returns the walk whose head is the newest, or nil once all are used up.
func (r *reader) newest(ctx context.Context, walks []*walk) (*walk, error) {
	var newest *walk
	for _, w := range walks {
		for len(w.rest) == 0 && len(w.unread) > 0 {
			if err := ctx.Err(); err != nil {
				return nil, err
			}
			if err := r.stepBack(w); err != nil {
				return nil, err
			}
		}
		if len(w.rest) > 0 && (newest == nil || byTime(w.head(), newest.head()) >= 0) {
			newest = w
		}
	}
	return newest, nil
}

// stepBack loads a walk's next segment. All of it is read, since a call's outcome may stand anywhere after the call.
func (r *reader) stepBack(w *walk) error {
	w.loaded = w.unread[len(w.unread)-1]
	w.unread = w.unread[:len(w.unread)-1]
	if err := r.load(&w.cursor, w.loaded, &tail{}); err != nil {
		return err
	}
	if w.loaded.sequence == w.from.sequence {
		w.rest = slices.DeleteFunc(w.rest, func(line Line) bool { return line.offset >= w.from.offset })
	}
	return nil
}

// positionOf returns the position that has each walk's head as its newest call.
func positionOf(walks []*walk) Position {
	var position Position
	for _, w := range walks {
		if len(w.rest) > 0 {
			next := place{writer: w.loaded.writer, sequence: w.loaded.sequence, offset: w.head().offset + 1}
			position = append(position, next)
		}
	}
	return position
}
