package bench

import (
	"database/sql"
	"strings"
	"testing"
)

func answerOf(text string) (answer []row) {
	for line := range strings.SplitSeq(text, ";") {
		var r row
		for cell := range strings.SplitSeq(line, ",") {
			r = append(r, sql.NullString{String: cell, Valid: cell != "NULL"})
		}
		answer = append(answer, r)
	}
	return answer
}

func TestCompare(t *testing.T) {
	for _, c := range []struct {
		got, want string
		exact     bool
		verdict   string
	}{
		{"a,1;b,NULL", "a,1;b,NULL", true, "same"},
		{"a,1;b,2", "b,2;a,1", true, "same rows, other order"},
		{"0.3333", "0.3333333333333333", false, "same"},
		{"12.50", "12.5", false, "same"},
		{"0.3333", "0.3333333333333333", true, "DIFFERENT: row 1 is (0.3333) for (0.3333333333333333)"},
		{"1234567890.12", "1234567890.13", false, "DIFFERENT: row 1 is (1234567890.12) for (1234567890.13)"},
		{"3", "3.4", false, "DIFFERENT: row 1 is (3) for (3.4)"},
		{"0.00", "NULL", false, "DIFFERENT: row 1 is (0.00) for (NULL)"},
		{"a;a;b", "a;b;b", true, "DIFFERENT: row 2 is (a) for (b)"},
		{"a;b", "a", true, "DIFFERENT: 2 rows for 1"},
	} {
		if v := compare(answerOf(c.got), answerOf(c.want), c.exact); v.text != c.verdict || v.wrong != strings.HasPrefix(c.verdict, "DIFFERENT") {
			t.Errorf("%s against %s: got %+v, want %s", c.got, c.want, v, c.verdict)
		}
	}
}
