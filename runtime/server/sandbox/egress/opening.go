package egress

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/textproto"
	"net/url"
	"strings"

	"aura/config/network"
)

const (
	// maxOpening bounds a TLS hello, or the head of an HTTP request.
	maxOpening = 256 << 10
	// postgresTLSRequest is what a PostgreSQL client sends before its TLS hello. Hosted databases route by that hello.
	postgresTLSRequest = "\x00\x00\x00\x08\x04\xd2\x16\x2f"
)

// asksPostgresForTLS reports whether a connection opens with postgresTLSRequest, and if so skips that.
func asksPostgresForTLS(reader *bufio.Reader) bool {
	if !startsWith(reader, postgresTLSRequest) {
		return false
	}
	_, err := reader.Discard(len(postgresTLSRequest))
	return err == nil
}

// startsWith waits for another byte only while those so far match, so a short message of another protocol gets by.
func startsWith(reader *bufio.Reader, prefix string) bool {
	for size := 1; size <= len(prefix); size++ {
		if start, _ := reader.Peek(size); string(start) != prefix[:size] {
			return false
		}
	}
	return true
}

// statedName returns the host for which a connection's opening asks: a TLS hello's name or an HTTP request's Host.
// One address often serves many, so the address alone does not say who gets the bytes. It is empty if none is stated.
func statedName(reader *bufio.Reader) (string, error) {
	switch {
	case opensTLS(reader):
		return tlsName(io.LimitReader(reader, maxOpening))
	case opensHTTP(reader):
		return httpName(io.LimitReader(reader, maxOpening))
	}
	return "", nil
}

// opensTLS reports whether the first record is a hello, or one that a lenient host would skip on its way to a hello.
// It looks past the first byte, since database protocols start with a length, which can be anything.
func opensTLS(reader *bufio.Reader) bool {
	const changeCipher, alert, handshake, clientHello = 20, 21, 22, 1
	if first, _ := reader.Peek(1); len(first) == 0 || first[0] < changeCipher || first[0] > handshake {
		return false
	}
	record, err := reader.Peek(6) // its type, version, length and first byte
	if err != nil {
		return false
	}
	length := int(record[3])<<8 | int(record[4])
	switch record[0] {
	case handshake:
		return length == 0 || record[5] == clientHello
	case alert:
		return length == 2
	}
	return length == 1 && record[5] == 1
}

// tlsName lets crypto/tls read the hello, however it is split into records, and stops the handshake there.
func tlsName(reader io.Reader) (string, error) {
	var hello *tls.ClientHelloInfo
	config := &tls.Config{GetConfigForClient: func(read *tls.ClientHelloInfo) (*tls.Config, error) {
		hello = read
		return nil, io.EOF
	}}
	err := tls.Server(readOnly{reader: reader}, config).Handshake() //nolint:noctx // closing the connection ends it
	if hello == nil {
		return "", err
	}
	return network.Canonical(hello.ServerName), nil
}

// readOnly is as much of a connection as reading a hello uses.
type readOnly struct {
	net.Conn

	reader io.Reader
}

func (c readOnly) Read(into []byte) (int, error) { return c.reader.Read(into) }
func (readOnly) Write([]byte) (int, error)       { return 0, errors.ErrUnsupported }

// opensHTTP reports whether what has arrived starts with the line of an HTTP/1 request.
func opensHTTP(reader *bufio.Reader) bool {
	arrived, _ := reader.Peek(reader.Buffered())
	line, _, whole := bytes.Cut(arrived, []byte("\n"))
	if whole {
		return bytes.Contains(line, []byte(" HTTP/1."))
	}
	method, _, found := strings.Cut(string(line), " /") // the path may be longer than what has arrived
	return found && method != "" && strings.Trim(method, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") == ""
}

func httpName(reader io.Reader) (string, error) {
	head := textproto.NewReader(bufio.NewReader(reader))
	line, err := head.ReadLine()
	if err != nil {
		return "", err
	}
	header, err := head.ReadMIMEHeader()
	if err != nil {
		return "", err
	}
	// Hosts differ on which of two names counts, so a request must give only one.
	stated := header.Values("Host")
	if target := targetHost(line); target != "" {
		stated = append(stated, target)
	}
	var name string
	for i, host := range stated {
		other := network.Canonical((&url.URL{Host: host}).Hostname())
		if i > 0 && other != name {
			return "", errors.New("the request names two hosts")
		}
		name = other
	}
	return name, nil
}

// targetHost returns the host in a request's first line, which has one if it gives a whole URL or is a CONNECT.
func targetHost(line string) string {
	method, rest, _ := strings.Cut(line, " ")
	target, _, _ := strings.Cut(rest, " ")
	if strings.HasPrefix(target, "/") {
		return ""
	}
	if method != "CONNECT" {
		_, target, _ = strings.Cut(target, "://")
	}
	if end := strings.IndexAny(target, "/?"); end >= 0 {
		target = target[:end]
	}
	return target[strings.LastIndexByte(target, '@')+1:]
}
