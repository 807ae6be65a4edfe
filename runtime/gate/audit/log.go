package audit

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"aura/config/fsys/filelock"
	"aura/runtime/secret"
)

const (
	segmentBytes = 8 << 20
	keptBytes    = 1 << 30
)

// Log appends records. It is safe for concurrent use, and touches the disk only once there is a call.
type Log struct {
	dir    string
	masker *secret.Masker

	segmentBytes, keptBytes int64

	mu      sync.Mutex
	closed  bool
	writer  int      // this process's number among those that share the folder
	claim   *os.File // held for as long as that number is in use
	current *openSegment
	calls   uint64
}

// openSegment stays open after rotation until the calls that began in it have ended,
// so that a reader never has to look for an outcome in another file.
type openSegment struct {
	file *os.File

	users int  // the log while this is its current segment, and each call that has not ended
	torn  bool // its last line lacks a line end
}

// New returns a log that writes in dir.
func New(dir string, masker *secret.Masker) *Log {
	return &Log{dir: dir, masker: masker, segmentBytes: segmentBytes, keptBytes: keptBytes}
}

// Begun is a call that is on record and has no outcome yet.
type Begun struct {
	segment *openSegment
	number  uint64
	at      time.Time
	masker  *secret.Masker
	private bool // its result is not recorded
	seen    *observed
}

// Begin records a call that is about to be dispatched. Once it returns, the record outlives this process.
func (l *Log) Begin(call *Call) (Begun, error) {
	masker := l.masker.For(call.Project)
	line := newCallLine(call, Allow, masker)

	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.prepare(); err != nil {
		return Begun{}, err
	}
	l.calls++
	now := time.Now() // taken under the lock, so that a segment's calls are in order of time
	line.Number = l.calls
	line.Time = formatTime(now)
	data, err := encodeLine(&line)
	if err != nil {
		return Begun{}, err
	}
	if err := l.current.write(data); err != nil {
		return Begun{}, err
	}
	l.current.users++
	return Begun{
		segment: l.current,
		number:  l.calls,
		at:      now,
		masker:  masker,
		private: call.Redacted != nil,
		seen:    observe(call, &line),
	}, nil
}

// End records the outcome of a call, once. result is JSON.
func (l *Log) End(begun Begun, result []byte, failed bool) error {
	if begun.private {
		result = []byte(Hidden)
	}
	ended := newOutcome(result, failed, time.Since(begun.at), begun.masker)
	data, err := encodeLine(&endLine{Version: formatVersion, Number: begun.number, outcome: ended})
	defer begun.seen.end(begun.at, ended)

	l.mu.Lock()
	defer l.mu.Unlock()
	if err == nil {
		err = begun.segment.write(data)
	}
	return errors.Join(err, begun.segment.release())
}

// Refuse records a call that is not dispatched, with the text that its caller is given.
func (l *Log) Refuse(call *Call, why string, waited time.Duration) error {
	result, _ := jsontext.AppendQuote(nil, why) // invalid UTF-8 is replaced
	line := refusalLine{
		callLine: newCallLine(call, Deny, l.masker.For(call.Project)),
		// The reason is in aura's own words, so the project's secrets are not looked for in it.
		outcome: newOutcome(result, false, waited, l.masker),
	}
	defer observe(call, &line.callLine).end(time.Now().Add(-waited), line.outcome)

	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.prepare(); err != nil {
		return err
	}
	line.Time = formatTime(time.Now())
	data, err := encodeLine(&line)
	if err != nil {
		return err
	}
	return l.current.write(data)
}

// Close refuses further calls. Those that have begun can still end.
func (l *Log) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
	return errors.Join(l.leaveSegment(), l.leaveFolder())
}

// write appends a line. After a write that a full disk cut short, it first ends the torn line.
func (s *openSegment) write(line []byte) error {
	if s.torn {
		line = append([]byte{'\n'}, line...)
	}
	n, err := s.file.Write(line)
	if n > 0 {
		s.torn = n < len(line)
	}
	return err
}

// takesMore reports whether the segment is smaller than limit, and nobody has removed its file.
func (s *openSegment) takesMore(limit int64) bool {
	info, err := s.file.Stat()
	return err == nil && info.Size() < limit && !removed(info)
}

// prepare makes sure that the current segment has room, and that nobody has removed it.
func (l *Log) prepare() error {
	if l.closed {
		return errors.New("aura is shutting down")
	}
	if l.current != nil {
		if l.current.takesMore(l.segmentBytes) {
			return nil
		}
		if err := l.leaveSegment(); err != nil {
			return err
		}
	}
	if err := l.claimWriter(); err != nil {
		return err
	}
	return l.openSegment()
}

// claimWriter takes the lowest number that no living process holds.
func (l *Log) claimWriter() error {
	if l.claim != nil {
		if _, err := os.Stat(l.claim.Name()); err == nil {
			return nil
		}
		if err := l.leaveFolder(); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(l.dir, 0o700); err != nil {
		return err
	}
	for l.writer = 1; ; l.writer++ {
		claim, err := filelock.TryPath(filepath.Join(l.dir, fmt.Sprintf(".writer-%d.lock", l.writer)))
		if errors.Is(err, filelock.ErrHeld) {
			continue
		}
		l.claim = claim
		return err
	}
}

// openSegment carries on in this writer's last segment, or starts the next and drops the oldest.
func (l *Log) openSegment() error {
	all, err := listSegments(l.dir)
	if err != nil {
		return err
	}
	next := segment{writer: l.writer, sequence: 1}
	for _, s := range all {
		if s.writer == l.writer {
			next = s
			if s.size >= l.segmentBytes {
				next = segment{writer: l.writer, sequence: s.sequence + 1}
			}
		}
	}
	if next.size == 0 {
		prune(l.dir, all, l.keptBytes-l.segmentBytes)
	}
	file, err := os.OpenFile(next.path(l.dir), os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	last := []byte{'\n'}
	if next.size > 0 {
		if _, err := file.ReadAt(last, next.size-1); err != nil {
			return errors.Join(err, file.Close())
		}
	}
	// Every line is longer than a byte, so counting on from the size repeats no earlier process's number.
	l.calls = uint64(next.size) //nolint:gosec // a size is not negative
	l.current = &openSegment{file: file, users: 1, torn: last[0] != '\n'}
	return nil
}

func (l *Log) leaveSegment() error {
	left := l.current
	l.current = nil
	if left == nil {
		return nil
	}
	return left.release()
}

func (l *Log) leaveFolder() error {
	claim := l.claim
	l.claim = nil
	if claim == nil {
		return nil
	}
	return claim.Close()
}

func (s *openSegment) release() error {
	s.users--
	if s.users > 0 {
		return nil
	}
	return s.file.Close()
}
