package storage

import "testing"

func TestPatterns(t *testing.T) {
	for _, c := range []struct {
		pattern Pattern
		file    string
		want    bool
	}{
		{"*.csv", "a.csv", true},
		{"*.csv", "x/a.csv", false},
		{"**/*.csv", "a.csv", true},
		{"**/*.csv", "x/y/a.csv", true},
		{"**/*.csv", "x/y/a.csv.tmp", false},
		{"**/day=0[12]/*", "year=1/day=02/a", true},
		{"**/day=0[12]/*", "year=1/day=03/a", false},
		{"*/**", "x/y/a", true},
		{"*/**", "a", false},
		{"", "x/a", true},
		{"", "x/_SUCCESS", false},
		{"", "x/.a.crc", false},
		{"", "_day=1/_a.csv", true},
		{"**/*.csv", "_temporary/0/a.csv", false},
		{"**/.old/*.csv", "x/.old/a.csv", true},
	} {
		if got := c.pattern.Matches(c.file); got != c.want {
			t.Errorf("%q matches %s: %v", c.pattern, c.file, got)
		}
		for i := range c.file {
			if c.want && c.file[i] == '/' && !c.pattern.mayMatchBelow(c.file[:i]) {
				t.Errorf("%q passes over the folder %s", c.pattern, c.file[:i])
			}
		}
	}
}
