package egress

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/net/dns/dnsmessage"

	"aura/config/network"
)

// recorder keeps what a TLS client sends first, and gives it no answer.
type recorder struct {
	net.Conn

	sent bytes.Buffer
}

func (r *recorder) Write(data []byte) (int, error) { return r.sent.Write(data) }
func (*recorder) Read([]byte) (int, error)         { return 0, io.EOF }

func FuzzAHelloNamesItsHostHoweverItIsSplit(f *testing.F) {
	f.Add("API.example.com", uint8(0))
	f.Add("a.example", uint8(200))
	f.Fuzz(func(t *testing.T, host string, size uint8) {
		if !network.IsName(network.Canonical(host)) {
			return
		}
		var client recorder
		_ = tls.Client(&client, &tls.Config{ServerName: host}).HandshakeContext(t.Context())
		const headerSize = 5
		hello := client.sent.Bytes()[headerSize:]
		var records []byte
		for len(hello) > 0 {
			length := min(len(hello), int(size)+1)
			records = append(records, 22, 3, 1, byte(length>>8), byte(length))
			records = append(records, hello[:length]...)
			hello = hello[length:]
		}
		name, err := statedName(bufio.NewReader(iotest.OneByteReader(bytes.NewReader(records))))
		if name != network.Canonical(host) {
			t.Errorf("the name is %q, %v", name, err)
		}
	})
}

func FuzzAHeadNamesTheHostThatAServerReads(f *testing.F) {
	for _, seed := range []string{
		"GET / HTTP/1.1\r\nHost: A.example:80\r\n\r\n", "POST /x HTTP/1.0\nhost:[::1]\n\n",
		"GET http://b.example/ HTTP/1.1\r\nHost: a.example\r\n\r\n", "CONNECT b.example:443 HTTP/1.1\r\n\r\n",
		"GET http://a.example/ HTTP/1.1\r\nHost: a.example\r\n\r\n", "\x16\x03\x01\x00\x04\x01\x00\x00\x00",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, opening string) {
		name, err := statedName(bufio.NewReaderSize(strings.NewReader(opening), maxOpening))
		request, unread := http.ReadRequest(bufio.NewReader(strings.NewReader(opening)))
		if err != nil || unread != nil || request.ProtoMajor != 1 {
			return
		}
		if read := network.Canonical((&url.URL{Host: request.Host}).Hostname()); network.IsName(read) && name != read {
			t.Errorf("the guard reads %q, and net/http %q", name, read)
		}
	})
}

// The guard has no rule, so it sends no query.
func FuzzAnAnswerFitsItsQuery(f *testing.F) {
	for _, kind := range []dnsmessage.Type{dnsmessage.TypeA, dnsmessage.TypeTXT} {
		question := dnsmessage.Question{Name: dnsmessage.MustNewName("A.example."), Type: kind}
		query, _ := (&dnsmessage.Message{Questions: []dnsmessage.Question{question}}).Pack()
		f.Add(query)
	}
	f.Fuzz(func(t *testing.T, query []byte) {
		packed, err := New(Options{}).answer(t.Context(), query, maxDatagram)
		if err != nil {
			return
		}
		var reply dnsmessage.Message
		if err := reply.Unpack(packed); err != nil {
			t.Fatal(err)
		}
		if len(packed) > maxDatagram || !reply.Response || !bytes.Equal(packed[:2], query[:2]) {
			t.Errorf("the answer is %+v", reply)
		}
	})
}
