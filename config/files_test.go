package config

import (
	"slices"
	"strings"
	"testing"
)

func TestPlacesOfFiles(t *testing.T) {
	topology := parsed(t, threeShards+`s3: {endpoint: "https://s3.example.com"}
tables:
  a: {files: "../lake/year=2024/**/*.csv", nulls: NA}
  b: {Files: "s3://lake/b/"}
  c: {iceberg: /srv/c/metadata/v3.metadata.json, roots: /srv/old}
`)
	if got := topology.LocalRoots(); !slices.Equal(got, []string{"/etc/lake/year=2024", "/srv/c", "/srv/old"}) {
		t.Errorf("the roots are %q", got)
	}
	if a, b := topology.Files[0], topology.Files[1]; a.Pattern != "**/*.csv" || a.Options["nulls"][0] != "NA" || b.Root != "s3://lake/b" || b.S3 == nil {
		t.Errorf("got %+v and %+v", a, b)
	}
}

func TestMistakesInFiles(t *testing.T) {
	for table, says := range map[string]string{
		`{files: "s3://lake/a"}`:                              "names no server",
		`{files: "https://example.com/a"}`:                    "must be a path",
		`{files: "a/**.csv"}`:                                 "is no pattern",
		`{files: "a/*/../../b"}`:                              "is no pattern",
		`{files: "~/a"}`:                                      "${HOME}",
		`{files: a, hash: id}`:                                "hash",
		`{iceberg: a, columns: "n INT"}`:                      "columns",
		`{iceberg: a, catalog: {url: "https://example.com"}}`: "such as sales.trips",
		`{files: a, s3: {endpoint: "https://example.com", secret_key: hunter2}}`: "both access_key and secret_key",
		`{files: a, s3: {endpoint: "https://app:hunter2@example.com"}}`:          "only a server's address",
	} {
		_, err := Parse("t.yaml", []byte(threeShards+"tables:\n  t: "+table), "/etc/kintsugi")
		if err == nil || !strings.Contains(err.Error(), says) || !strings.HasPrefix(err.Error(), "t.yaml:7:") || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q", table, err, says)
		}
	}
}
