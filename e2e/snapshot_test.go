package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"kintsugi/testenv/fake"
)

// eachCase runs a subtest for each query in some files. A case has comment lines, SET lines
// and the query. A blank line ends a case.
func eachCase(t *testing.T, pattern string, test func(t *testing.T, query string, settings []string)) {
	paths := must(filepath.Glob(pattern))(t)
	if len(paths) == 0 {
		t.Fatalf("no file matches %s", pattern)
	}
	for _, path := range paths {
		for text := range strings.SplitSeq(string(must(os.ReadFile(path))(t)), "\n\n") {
			var comments, settings, query []string
			for line := range strings.SplitSeq(strings.TrimSpace(text), "\n") {
				if comment, ok := strings.CutPrefix(line, "-- "); ok {
					comments = append(comments, comment)
				} else if strings.HasPrefix(line, "SET ") {
					settings = append(settings, strings.TrimSuffix(line, ";"))
				} else if line != "" {
					query = append(query, line)
				}
			}
			if query != nil {
				name := filepath.Base(path) + "/" + append(comments, query...)[0]
				t.Run(name, func(t *testing.T) { test(t, strings.Join(query, "\n"), settings) })
			}
		}
	}
}

func TestSnapshotQueriesGetMySQLsAnswers(t *testing.T) {
	for _, c := range fake.ReadCases(t, "../rewrite/testdata/*.txt") {
		var settings []string
		for name, value := range fake.SessionOf(&c) {
			settings = append(settings, "SET "+name+" = '"+value+"'")
		}
		t.Run(filepath.Base(c.Pos), func(t *testing.T) { shop.agree(t, c.Input, settings...) })
	}
}

// Each of these once got a wrong answer.
func TestRegressions(t *testing.T) {
	eachCase(t, "testdata/regressions.txt", func(t *testing.T, query string, settings []string) {
		shop.agree(t, query, settings...)
		shop.agree(t, query, append(settings, "SET kintsugi_pushdown = 'off'")...)
	})
}

// Two of the shards are on MariaDB, and two behind PgBouncer.
func TestRegressionsOnOtherServers(t *testing.T) {
	eachCase(t, "testdata/regressions.txt", func(t *testing.T, query string, settings []string) {
		shop.agreeOn(t, []string{"abab"}, query, settings...)
	})
}
