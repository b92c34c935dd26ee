package parse_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"
	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/router/parse"
	"kintsugi/testenv/fake"
)

// TestParse runs the cases of testdata/*.txt. Each command takes the argument sql_mode.
//
//	parse   prints the syntax tree as SQL, and what is kept beside it
//	labels  prints the name of each select item
//	shape   prints the key of the plan cache, with ? for a literal that is left out
//	split   prints each of several statements
func TestParse(t *testing.T) {
	fake.RunCases(t, func(t *testing.T, c *datadriven.TestData) string {
		mode := parse.ModeOf(fake.SessionOf(c)["sql_mode"])
		if c.Cmd == "split" {
			return split(c.Input, mode)
		}
		parsed, err := parse.Statement(c.Input, mode)
		if err != nil {
			return fake.FormatError(t, err)
		}
		switch c.Cmd {
		case "parse":
			return describe(parsed)
		case "labels":
			return strings.Join(parsed.NotesOn(parsed.AST.(sqlparser.TableStatement)).Labels, "\n")
		case "shape":
			return strings.ReplaceAll(parsed.Shape(), "\x00", "?")
		}
		t.Fatalf("%s: unknown command %s", c.Pos, c.Cmd)
		return ""
	})
}

func split(sql string, mode parse.Mode) string {
	var out strings.Builder
	for strings.TrimSpace(sql) != "" {
		var first string
		first, sql = parse.Split(sql, mode)
		fmt.Fprintf(&out, "%q\n", first)
	}
	return out.String()
}

// noteMark is the comment by which a SELECT finds its notes.
var noteMark = regexp.MustCompile(`/\*kintsugi \d+\*/ `)

func describe(parsed *parse.Parsed) string {
	var lines []string
	note := func(applies bool, format string, args ...any) {
		if applies {
			lines = append(lines, fmt.Sprintf(format, args...))
		}
	}
	note(parsed.Load == nil, "%s", noteMark.ReplaceAllString(sqlparser.String(parsed.AST), ""))
	note(parsed.Params > 0, "parameters: %d", parsed.Params)
	note(parsed.Analyzes, "analyzes")
	note(parsed.Discards, "discards its rows")
	note(parsed.CountsRows, "counts its rows")
	note(parsed.Into != nil, "into: %v", parsed.Into)
	note(parsed.Settings != nil, "settings: %v", parsed.Settings)
	note(parsed.TimeLimit != 0, "time limit: %v", parsed.TimeLimit)
	note(parsed.MoreTables != nil, "more tables: %s", sqlparser.String(parsed.MoreTables))
	if load := parsed.Load; load != nil {
		note(true, "file %q into %s, skipping %d lines", load.File, sqlparser.String(load.Table), load.SkippedLines)
		note(true, "field end %q, quote %q, escape %q, line end %q", load.FieldEnd, load.Quote, load.Escape, load.LineEnd)
		note(load.Targets != nil, "targets: %+v", load.Targets)
		note(load.Set != nil, "set: %s", sqlparser.String(load.Set))
	}
	_ = sqlparser.Walk(func(node sqlparser.SQLNode) (bool, error) { // The visitor never fails.
		if query, ok := node.(*sqlparser.Select); ok {
			notes := parsed.NotesOn(query)
			note(notes.Operator == parse.Intersect, "a union stands for INTERSECT")
			note(notes.Operator == parse.Except, "a union stands for EXCEPT")
			note(notes.Assignments != nil, "assignments: %+v", notes.Assignments)
		}
		return true, nil
	}, parsed.AST)
	return strings.Join(lines, "\n")
}
