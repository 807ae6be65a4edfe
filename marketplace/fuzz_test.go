package marketplace

import "testing"

// Anyone may publish a row, and a bad one must cost only its own version.
func FuzzARowDoesNotHideAnother(f *testing.F) {
	const good = `{"name":"io.example/a","version":"1.0.0","remotes":[{"type":"sse","url":"https://a.example/"}]}`
	f.Add(`{"name":"io.example/a","version":"2","packages":[{"registryType":"oci","identifier":"a.example/a:2",` +
		`"runtimeArguments":[{"type":"named","name":"-v","value":"{d}:/d","variables":{"d":{"isSecret":true}}}]}]}`)
	f.Add(`{"server":{"name":"io.example/a","version":"2.0.0","packages":[{"registryType":"npm","identifier":"a",` +
		`"environmentVariables":[{"name":"KEY"}]}]},"_meta":{"io.modelcontextprotocol.registry/official":{"isLatest":true}}}`)
	f.Fuzz(func(t *testing.T, row string) {
		entry, err := readServers([][]byte{[]byte(row), []byte(good)})
		if err != nil || entry.Release("1.0.0") == nil {
			t.Errorf("the good version is gone: %+v, %v", entry, err)
		}
	})
}
