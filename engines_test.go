package kintsugi_test

import (
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// knowEngines lists the code that may tell the engines apart.
var knowEngines = []string{
	"rewrite/", "algebra/functions/", "algebra/aggregates/", // the dialects, and the forms that they print
	"config/", "backends/", // from a URL's scheme to its protocol
	"ingest/cdc/session.go", "ingest/cdc/mirror.go", // from that to the kind of log, and what it carries
	"bench/", "testenv/", // these set up servers of their own
}

var engineTest = regexp.MustCompile(`\bschema\.(MySQL|Postgres|DuckDB)\b|(==|!=|case) rewrite\.(MySQL8?|MariaDB|Postgres|DuckDB)\b[^.]`)

func TestOtherPackagesAskTheDialect(t *testing.T) {
	matches := false
	err := fs.WalkDir(os.DirFS("."), ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
			return err
		}
		source, err := os.ReadFile(name)
		found := engineTest.Find(source)
		if slices.ContainsFunc(knowEngines, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
			matches = matches || found != nil
		} else if found != nil {
			t.Errorf("%s has %q: ask its rewrite.Dialect what the server can do", name, found)
		}
		return err
	})
	if err != nil || !matches {
		t.Fatalf("the pattern matches nowhere, or the walk failed: %v", err)
	}
}
