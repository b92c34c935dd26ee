package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestConfirmRemovesOnlyTheMarks(t *testing.T) {
	const heading = "# guess: true, as init says\r\ndatabase: shop\r\nshards: [{name: s1, url: 'embedded:'}]\r\ntables:\r\n"
	for before, after := range map[string]string{
		"  a: {modulo: id, guess: true} # mine\n  b: {guess: true, local: [id]}\n": "  a: {modulo: id} # mine\n  b: {local: [id]}\n",
		"  a:\r\n    guess: true\r\n    replicated: true\r\n":                      "  a:\r\n    replicated: true\r\n",
		"  a: {modulo: id, 'guess': true}\n":                                       "",
	} {
		path := filepath.Join(t.TempDir(), "topology.yaml")
		if err := os.WriteFile(path, []byte(heading+before), 0o600); err != nil {
			t.Fatal(err)
		}
		topology, err := Load(path)
		if err != nil {
			t.Fatal(err)
		}
		err = topology.Confirm(path)
		if after == "" {
			if after = before; err == nil || !strings.Contains(err.Error(), "by hand") {
				t.Errorf("%q: got %v", before, err)
			}
		} else if err != nil {
			t.Error(err)
		}
		if got, _ := os.ReadFile(path); string(got) != heading+after {
			t.Errorf("%q became %q", before, got)
		}
	}
}
