package endpoint

import (
	"crypto/rand"
	"strings"
	"testing"
)

func TestCompression(t *testing.T) {
	_, admin := serve(t, "shop")
	fillNumbers(admin.connect(t, ""))
	const state = "SHOW STATUS LIKE 'Compression'"
	admin.connect(t, "").want(state, "Variable_name|Value\nCompression|OFF")
	for _, options := range []string{"compress=true", "compress=true&tls=skip-verify"} {
		c := admin.connect(t, options)
		c.want(state, "Variable_name|Value\nCompression|ON")
		c.want("SELECT nothing", "error 1054 42S22")
		// The last takes two packets and two frames, in each direction.
		for _, value := range []string{"", rand.Text() + rand.Text(), strings.Repeat("x", 17<<20)} {
			c.want("SELECT ? v", "v\n"+value, value)
		}
	}
	const query = "SELECT a.n, b.n FROM numbers a, numbers b WHERE b.n < 50 ORDER BY 1, 2; SHOW TABLES"
	plain := must(admin.stock(t, "mysql", query, "shop"))(t)
	if got := must(admin.stock(t, "mysql", query, "--compression-algorithms=zlib", "shop"))(t); got != plain {
		t.Errorf("mysql got %d bytes with compression, and %d without", len(got), len(plain))
	}
}
