package watch

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io/fs"

	"aura/config/fsys/textfile"
)

// largestRead is the size above which a file is known by its size and time alone.
const largestRead = 4 << 20

// Stamps sums up what files hold, and reads one again only when it may have changed.
// The zero value is ready for concurrent use, and a nil one remembers nothing.
type Stamps Memo[[sha256.Size]byte]

// Of returns a digest of the names and contents of the files that match. Saving the same bytes leaves it as it is.
func (s *Stamps) Of(patterns ...string) (string, error) {
	digest := sha256.New()
	for _, pattern := range patterns {
		base, glob := Split(pattern)
		files := []string{base}
		if glob != "" {
			var err error
			if files, _, err = walk(base, glob); err != nil {
				return "", err
			}
		}
		for _, file := range files {
			_, _ = fmt.Fprintf(digest, "%q %x\n", file, s.sum(file))
		}
	}
	return hex.EncodeToString(digest.Sum(nil)), nil
}

// sum returns the digest of a regular file, or zeros if there is none.
func (s *Stamps) sum(path string) [sha256.Size]byte {
	sum, _ := (*Memo[[sha256.Size]byte])(s).Of(path, sumOf)
	return sum
}

func sumOf(path string) ([sha256.Size]byte, error) {
	now, found := statusOf(path)
	if !found {
		return [sha256.Size]byte{}, fs.ErrNotExist
	}
	data, err := textfile.Read(path, largestRead)
	if err != nil {
		data = fmt.Append(nil, now.size, now.modified)
	}
	return sha256.Sum256(data), nil
}
