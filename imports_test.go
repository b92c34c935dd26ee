package kintsugi_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"path"
	"path/filepath"
	"strings"
	"testing"
)

// layers lists the folders from the bottom up. A package may import only those of its own entry and of earlier ones.
// A subfolder belongs to the longest entry that contains it.
var layers = []string{
	"schema", "shardmap", "config", "catalog", "algebra", "rewrite", "backends", "meta", "txn", "merge", "ingest", "audit",
	"router/parse", "router/bind", "router/normalize", "router/plan", "router/stats", "router/admit", "router/activity",
	"router/results", "router/views", "router/advice", "router/ddl", "router/dml", "router", "router/session", "router/endpoint",
	"monitor", "client", "verify", "demo", "console", "bench", "cmd", "testenv", "e2e",
}

// layerOf returns a folder's position in layers, or -1.
func layerOf(folder string) int {
	for ; folder != "."; folder = path.Dir(folder) {
		for i, layer := range layers {
			if layer == folder {
				return i
			}
		}
	}
	return -1
}

// Tests are exempt: they may use the upper layers to set up a case.
func TestPackagesImportOnlyLowerLayers(t *testing.T) {
	checked := 0
	err := filepath.WalkDir(".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
			return err
		}
		own := layerOf(path.Dir(filepath.ToSlash(name)))
		if own < 0 {
			t.Errorf("%s is in no layer: add its folder to the list in imports_test.go", name)
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		for _, spec := range file.Imports {
			imported, isOurs := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), "kintsugi/")
			if !isOurs {
				continue
			}
			checked++
			if layerOf(imported) > own {
				t.Errorf("%s imports %s, which is in a layer above %s", name, imported, layers[own])
			}
		}
		return nil
	})
	if err != nil || checked == 0 {
		t.Fatalf("checked %d imports: %v", checked, err)
	}
}
