package store

import (
	"archive/tar"
	"bufio"
	"compress/gzip"
	"crypto/sha1" //nolint:gosec // the registry has no better hash for packages from before 2017
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"unicode/utf8"
)

// The limits of one package's archive.
const (
	maxUnpackedBytes  = 1 << 30
	maxArchiveEntries = 100_000
)

// packageRoot is the folder, beside its record, that holds a package's files.
const packageRoot = "package/"

var errTooLarge = errors.New("its archive is over the limit of 1 GiB or 100,000 files, unpacked")

// A digest is the strongest hash of an integrity field.
type digest struct {
	algorithm string
	hex       string
	newHash   func() hash.Hash
}

func parseIntegrity(integrity string) (digest, error) {
	for _, d := range []digest{
		{algorithm: "sha512", newHash: sha512.New},
		{algorithm: "sha384", newHash: sha512.New384},
		{algorithm: "sha256", newHash: sha256.New},
		{algorithm: "sha1", newHash: sha1.New},
	} {
		for field := range strings.FieldsSeq(integrity) {
			encoded, found := strings.CutPrefix(field, d.algorithm+"-")
			sum, err := base64.StdEncoding.DecodeString(encoded)
			if found && err == nil && len(sum) == d.newHash().Size() {
				d.hex = hex.EncodeToString(sum)
				return d, nil
			}
		}
	}
	return digest{}, ErrIntegrity
}

// key names the package's folder in the store.
func (d digest) key() string { return path.Join(packagesFolder, d.algorithm+"-"+d.hex) }

// unpackVerified unpacks an archive into dir as it arrives. After an error, dir must be thrown away.
func unpackVerified(archive io.Reader, want digest, dir string) (files, error) {
	hash := want.newHash()
	hashed := bufio.NewReaderSize(io.TeeReader(io.LimitReader(archive, maxUnpackedBytes), hash), 32<<10)
	unpacked, unpackErr := unpack(hashed, dir)
	if errors.Is(unpackErr, errTooLarge) {
		return nil, unpackErr
	}
	if _, err := io.Copy(io.Discard, hashed); err != nil {
		return nil, transientError{err}
	}
	if hex.EncodeToString(hash.Sum(nil)) != want.hex {
		return nil, ErrIntegrity
	}
	return unpacked, unpackErr
}

// unpack writes what npm would: the regular files, without the archive's top folder. It makes no link, so a path
// that reads as local is local.
func unpack(archive io.Reader, dir string) (files, error) {
	unzipped, err := gzip.NewReader(archive)
	if err != nil {
		return nil, fmt.Errorf("its archive cannot be read: %w", err)
	}
	// The limit also covers entries that are passed over, and has room for the headers.
	entries := tar.NewReader(io.LimitReader(unzipped, 2*maxUnpackedBytes))
	unpacked := files{}
	made := folders{}
	byLowerCase := map[string]string{}
	npmIgnores := map[string]bool{}
	room := int64(maxUnpackedBytes)
	for count := 1; ; count++ {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return unpacked, nil
		}
		if err != nil {
			return nil, fmt.Errorf("its archive cannot be read: %w", err)
		}
		if header.Size > room || count > maxArchiveEntries {
			return nil, errTooLarge
		}
		room -= max(header.Size, 0)
		_, name, _ := strings.Cut(header.Name, "/")
		isFile := header.Typeflag == tar.TypeReg || header.Typeflag == tar.TypeCont
		if !isFile || name == "" {
			continue
		}
		name = strings.TrimLeft(name, "/")
		if !filepath.IsLocal(name) || path.Clean(name) == "." || !utf8.ValidString(name) {
			return nil, fmt.Errorf("its archive holds %q, which is no path within the package", header.Name)
		}
		name = path.Join(packageRoot, name)

		// npm installs a .gitignore as .npmignore, unless the archive has one of those.
		switch path.Base(name) {
		case ".npmignore":
			npmIgnores[name] = true
		case ".gitignore":
			name = path.Join(path.Dir(name), ".npmignore")
			if npmIgnores[name] {
				continue
			}
		}
		target := filepath.Join(dir, name)
		if err := made.makeFor(target); err != nil {
			return nil, err
		}
		exec := header.Mode&0o100 != 0
		written, err := create(target, entries, readOnly, exec)
		if errors.Is(err, fs.ErrExist) { // the later of two entries wins, also where the disk ignores case
			if _, exact := unpacked[name]; !exact {
				delete(unpacked, byLowerCase[strings.ToLower(name)])
			}
			_ = os.Remove(target) // if it stays, the next line fails
			written, err = create(target, entries, readOnly, exec)
		}
		if err != nil {
			return nil, err
		}
		unpacked[name] = written
		byLowerCase[strings.ToLower(name)] = name
	}
}
