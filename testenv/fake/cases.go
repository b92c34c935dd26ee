package fake

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"

	"kintsugi/schema"
)

// RunCases holds every case of testdata/*.txt to the output that follows it. The flag -rewrite records the outputs anew.
func RunCases(t *testing.T, run func(t *testing.T, c *datadriven.TestData) string) {
	for _, path := range filesOf(t, "testdata/*.txt") {
		t.Run(filepath.Base(path), func(t *testing.T) { datadriven.RunTest(t, path, run) })
	}
}

// ReadCases lists the cases of some files, for a test that uses only their queries.
func ReadCases(t testing.TB, pattern string) []datadriven.TestData {
	var cases []datadriven.TestData
	for _, path := range filesOf(t, pattern) {
		datadriven.RunTestAny(t, path, func(_ testing.TB, c *datadriven.TestData) string {
			cases = append(cases, *c)
			return c.Expected
		})
	}
	return cases
}

func filesOf(t testing.TB, pattern string) []string {
	t.Helper()
	paths, err := filepath.Glob(pattern)
	if len(paths) == 0 {
		t.Fatalf("no file matches %s: %v", pattern, err)
	}
	return paths
}

// SessionOf reads the system variables among a case's arguments, such as kintsugi_join=shuffle.
func SessionOf(c *datadriven.TestData) Session {
	s := Session{}
	for _, arg := range c.CmdArgs {
		if _, known := defaults[arg.Key]; known || strings.HasPrefix(arg.Key, "kintsugi_") {
			s[arg.Key] = strings.Join(arg.Vals, ",")
		}
	}
	return s
}

// FormatError prints an error as a case's output. It fails the test on one that lacks a MySQL number.
func FormatError(t testing.TB, err error) string {
	t.Helper()
	coded, ok := errors.AsType[*schema.Error](err)
	if !ok {
		t.Fatalf("this error has no number: %v", err)
	}
	return fmt.Sprintf("error %d: %v", coded.Code.Number, err)
}
