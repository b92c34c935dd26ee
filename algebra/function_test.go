package algebra

import "testing"

func TestBareDropsOnlyAPairAroundTheWhole(t *testing.T) {
	for sql, want := range map[string]string{
		"((a) + (b))":    "(a) + (b)",
		"(a) + (b)":      "(a) + (b)",
		"(a) * f(b)":     "(a) * f(b)",
		"(a = ')''(')":   "a = ')''('",
		"('(') || (')')": "('(') || (')')",
		"(`)` + \")\")":  "`)` + \")\"",
		"(SELECT 1)":     "(SELECT 1)",
	} {
		if got := Bare(sql); got != want {
			t.Errorf("Bare(%s) = %s, want %s", sql, got, want)
		}
	}
}
