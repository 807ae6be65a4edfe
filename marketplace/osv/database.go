package osv

import (
	"archive/zip"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/sync/errgroup"

	"aura/config/fsys/atomicfile"
)

const (
	// maxRecord is the size of the largest advisory, or answer of the API, in bytes.
	maxRecord    = 64 << 20
	indexVersion = 1
)

// Database is a folder that holds ECOSYSTEM/all.zip, as OSV publishes it.
type Database struct {
	Dir   string
	Cache string // the folder for each archive's index
}

// Find returns the releases' advisories. An ecosystem that is asked about must have an archive that can be read.
func (d Database) Find(ctx context.Context, releases []Release) (Found, error) {
	if _, err := os.ReadDir(d.Dir); err != nil {
		return nil, fmt.Errorf("cannot read the database %s: %w", d.Dir, atomicfile.Cause(err))
	}
	found := Found{}
	for _, ecosystem := range []string{NPM, PyPI, Go} {
		byName := map[string][]Release{}
		for _, release := range releases {
			if p := release.Package; p.Ecosystem == ecosystem {
				byName[p.Name] = append(byName[p.Name], release)
			}
		}
		if len(byName) == 0 {
			continue
		}
		path := filepath.Join(d.Dir, ecosystem, "all.zip")
		if err := d.search(ctx, path, ecosystem, byName, found); err != nil {
			return nil, fmt.Errorf("cannot read the database %s: %w", path, atomicfile.Cause(err))
		}
	}
	return found, nil
}

// search adds to found what one archive says of the releases. It unpacks only the advisories that name their packages.
func (d Database) search(ctx context.Context, path, ecosystem string, byName map[string][]Release, found Found) error {
	archive, err := zip.OpenReader(path)
	if err != nil {
		return err
	}
	defer func() { _ = archive.Close() }()
	files := slices.DeleteFunc(archive.File, func(f *zip.File) bool { return !isRecord(f.Name) })
	names, err := d.index(ctx, ecosystem, files)
	if err != nil {
		return err
	}
	var wanted []*zip.File
	var asked [][]Release
	for i, file := range files {
		var releases []Release
		for _, name := range names[i] {
			releases = append(releases, byName[name]...)
		}
		if len(releases) > 0 {
			wanted = append(wanted, file)
			asked = append(asked, releases)
		}
	}
	advisories := make([]*Advisory, len(wanted))
	err = readEach(ctx, wanted, func(i int, advisory *Advisory) {
		advisories[i] = advisory
		asked[i] = slices.DeleteFunc(asked[i], func(release Release) bool { return !advisory.Affects(release) })
	})
	if err != nil {
		return err
	}
	for i, releases := range asked {
		for _, release := range releases {
			found[release] = append(found[release], advisories[i])
		}
	}
	return nil
}

// isRecord leaves out folders, and the files that macOS adds to an archive.
func isRecord(name string) bool {
	return strings.HasSuffix(name, ".json") && !strings.HasPrefix(name, "__MACOSX/")
}

// An index says which packages each advisory of an archive is about.
type index struct {
	Version int        `json:"version"`
	Digest  string     `json:"digest"`
	Names   [][]string `json:"names"` // in the archive's order
}

// index returns the packages that each file names. It reads them all only if the archive is new to the cache.
func (d Database) index(ctx context.Context, ecosystem string, files []*zip.File) ([][]string, error) {
	path := filepath.Join(d.Cache, ecosystem+".json")
	digest := digestOf(files)
	var cached index
	data, _ := os.ReadFile(path) // one that is missing or damaged is made again
	current := json.Unmarshal(data, &cached) == nil && cached.Version == indexVersion && cached.Digest == digest
	if current && len(cached.Names) == len(files) {
		return cached.Names, nil
	}

	names := make([][]string, len(files))
	err := readEach(ctx, files, func(i int, advisory *Advisory) {
		for _, entry := range advisory.Affected {
			if p := entry.Package.normal(); p.Ecosystem == ecosystem {
				names[i] = append(names[i], p.Name)
			}
		}
		slices.Sort(names[i])
		names[i] = slices.Compact(names[i])
	})
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(names, func(named []string) bool { return len(named) > 0 }) {
		return nil, fmt.Errorf("it holds no advisory for %s", ecosystem)
	}
	if data, err := json.Marshal(index{indexVersion, digest, names}); err == nil {
		_ = atomicfile.WriteCache(path, data) // without a cache, the next scan is only slower
	}
	return names, nil
}

// digestOf identifies an archive by the checksums that it lists, so neither its path nor its date matters.
func digestOf(files []*zip.File) string {
	var listing []byte
	for _, file := range files {
		listing = append(listing, file.Name...)
		listing = binary.LittleEndian.AppendUint32(listing, file.CRC32)
		listing = binary.LittleEndian.AppendUint64(listing, file.UncompressedSize64)
	}
	sum := sha256.Sum256(listing)
	return hex.EncodeToString(sum[:])
}

// readEach gives each file's advisory to visit, on all cores.
func readEach(ctx context.Context, files []*zip.File, visit func(index int, advisory *Advisory)) error {
	group, ctx := errgroup.WithContext(ctx)
	workers := runtime.GOMAXPROCS(0)
	for worker := range workers {
		group.Go(func() error {
			for i := worker; i < len(files) && ctx.Err() == nil; i += workers {
				advisory, err := readAdvisory(files[i])
				if err != nil {
					return fmt.Errorf("%s is not an advisory: %w", files[i].Name, err)
				}
				visit(i, advisory)
			}
			return ctx.Err()
		})
	}
	return group.Wait()
}

func readAdvisory(file *zip.File) (*Advisory, error) {
	content, err := file.Open()
	if err != nil {
		return nil, err
	}
	defer func() { _ = content.Close() }()
	advisory := new(Advisory)
	if err := decode(content, advisory); err != nil {
		return nil, err
	}
	if advisory.ID == "" {
		return nil, errors.New("it has no id")
	}
	return advisory, nil
}

func decode[T any](from io.Reader, into *T) error {
	data, err := io.ReadAll(io.LimitReader(from, maxRecord+1))
	if err != nil {
		return err
	}
	if len(data) > maxRecord {
		return fmt.Errorf("it is larger than the limit of %d MiB", maxRecord>>20)
	}
	if json.Unmarshal(data, into, jsontext.AllowInvalidUTF8(true)) != nil {
		return errors.New("it is not JSON in OSV's format")
	}
	return nil
}
