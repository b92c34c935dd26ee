// Package parse reads a statement as MySQL does, with Vitess's parser behind a front end.
//
// The scanner cuts the text into tokens by MySQL's rules. The rules of respell.go then edit the tokens
// wherever Vitess's grammar lacks a construct or reads it in another way, and the parser gets the edited text.
// What the tree cannot hold is kept in Parsed, in the Notes of a SELECT, or as a marked Construct.
package parse

import (
	"errors"
	"slices"
	"strings"
	"time"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/schema"
)

// The grammar never sees a version comment, so its own version does not matter.
var grammar, _ = sqlparser.New(sqlparser.Options{MySQLServerVersion: Version})

// Parsed is a statement that has been read.
type Parsed struct {
	AST sqlparser.Statement
	// Text is the statement as it was written.
	Text string
	// Params counts the question marks.
	Params int
	// Analyzes marks EXPLAIN ANALYZE FORMAT=..., whose tree holds only the format.
	Analyzes bool
	// Materialized marks CREATE or DROP MATERIALIZED VIEW, whose tree is that of a plain view. IfNotExists goes with the first.
	Materialized, IfNotExists bool
	// Optimizes marks OPTIMIZE TABLE, whose tree is that of ANALYZE TABLE.
	Optimizes bool
	// MoreTables lists those of an ANALYZE TABLE after the first.
	MoreTables sqlparser.TableNames
	// Partitions says that clauses which partition a table were left out of the tree.
	Partitions bool
	// Program is set for a statement about a stored program, whose tree is an empty CreateProcedure.
	Program *Program
	// Load is the body of a LOAD DATA.
	Load *LoadData
	// Into lists the variables of a SELECT ... INTO, in lower case.
	Into []string
	// Discards marks a DO, whose tree is the SELECT of its expressions.
	Discards bool
	// CountsRows marks a query with SQL_CALC_FOUND_ROWS.
	CountsRows bool
	// Locks marks a statement with FOR UPDATE or FOR SHARE anywhere in it.
	Locks bool
	// Settings lists the SET_VAR hints.
	Settings []Setting
	// TimeLimit is that of a MAX_EXECUTION_TIME hint, or 0.
	TimeLimit time.Duration

	notes []Notes
	// source is nil for a bulk INSERT. For a lookup that Recent knows, it is that of the first such text, and shape is set.
	source *source
	shape  string
}

// Mode is the one in which a query was read.
func (p *Parsed) Mode() Mode { return p.source.mode }

// Statement reads one statement.
func Statement(sql string, mode Mode) (*Parsed, error) {
	parsed, err := readStatement(sql, mode)
	if err == nil {
		parsed.Text = sql
	}
	return parsed, err
}

func readStatement(sql string, mode Mode) (*Parsed, error) {
	if isPlainInsert(sql, mode) {
		if ast, err := grammar.ParseStrictDDL(sql); err == nil {
			return &Parsed{AST: ast}, nil
		}
	}
	if program := programOf(sql, mode); program != nil {
		return readProgram(program, sql, mode)
	}
	s, err := tokenize(sql, mode)
	switch {
	case err != nil:
		return nil, err
	case s.is(0, "load", "data"):
		return s.loadData()
	case s.is(0, "show", "pipelines") && s.find(2, never) == 2:
		return &Parsed{AST: &sqlparser.Show{}}, nil // The grammar has no node for it, so it is the one SHOW with nothing inside.
	case strings.Trim(sql, " \t\r\n;") == "":
		return nil, schema.ErrEmptyQuery.Errorf("Query was empty")
	}
	for s.is(len(s.tokens)-1, ";") {
		s.tokens = s.tokens[:len(s.tokens)-1]
	}
	parsed := &Parsed{Params: s.params, source: s}
	r := &respeller{source: s, parsed: parsed}
	if err := r.respell(); err != nil {
		return nil, err
	}
	if parsed.AST, err = s.parse(); err != nil {
		return nil, err
	}
	if r.restore != nil {
		r.restore()
	}
	parsed.takeRowCount(parsed.AST)
	parsed.Locks = s.locksRows()
	return parsed, nil
}

// parse runs the parser over the edited tokens, and places its error in the original text.
func (s *source) parse() (sqlparser.Statement, error) {
	text, ends := s.text()
	ast, err := grammar.ParseStrictDDL(text)
	if errors.Is(err, sqlparser.ErrEmpty) {
		return &sqlparser.CommentOnly{}, nil
	}
	if place, ok := errors.AsType[sqlparser.PositionedErr](err); ok {
		if missing := s.missingClause(); missing != nil {
			return nil, missing
		}
		i, _ := slices.BinarySearch(ends, place.Pos-1)
		return nil, syntaxError(s.sql, s.at(i).start)
	}
	if err != nil {
		return nil, schema.ErrSyntax.Errorf("You have an error in your SQL syntax: %v", err)
	}
	return ast, nil
}

// isPlainInsert spots bulk data, which is not worth a list of tokens: outside its strings it has no parameter,
// no comment, no other quote, no variable, and none of the words that the grammar would misread in silence.
func isPlainInsert(sql string, mode Mode) bool {
	const bulk, verb = 1 << 16, "insert "
	if len(sql) < bulk || mode != (Mode{}) || !strings.EqualFold(sql[:len(verb)], verb) {
		return false
	}
	quote := byte(0)
	for i := 0; i < len(sql); i++ {
		switch c := sql[i]; {
		case quote == '\'' && c == '\\':
			i++
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '\'' || c == '`':
			quote = c
		case c == '?' || c == '/' || c == '"' || c == '#' || c == '{' || c == ':' || c == '@' || c == '-' && strings.HasPrefix(sql[i:], "--"):
			return false
		case c >= 'A' && isNameByte(c):
			start := i
			for i+1 < len(sql) && isNameByte(sql[i+1]) {
				i++
			}
			if isMisread(sql[start:i+1], strings.HasPrefix(sql[i+1:], "(")) {
				return false
			}
		}
	}
	return true
}

// isMisread reports whether a word of an INSERT needs the front end even if the grammar takes the statement.
func isMisread(word string, isCalled bool) bool {
	if word == "NULL" {
		return false
	}
	word = strings.ToLower(word)
	return word == "select" || word == "interval" || word == "member" || plainNames[word] || functionNames[word] && !isCalled
}

func syntaxError(sql string, offset int) error {
	const shown = 80
	near := strings.ToValidUTF8(sql[offset:min(offset+shown, len(sql))], "")
	return schema.ErrSyntax.Errorf("You have an error in your SQL syntax near '%s' at line %d", near, 1+strings.Count(sql[:offset], "\n"))
}

// Expression reads one scalar expression.
func Expression(sql string) (sqlparser.Expr, *Parsed, error) {
	parsed, err := Statement("SELECT "+sql, Mode{})
	if err != nil {
		return nil, nil, err
	}
	if s, ok := parsed.AST.(*sqlparser.Select); ok && len(s.GetColumns()) == 1 {
		if item, ok := s.GetColumns()[0].(*sqlparser.AliasedExpr); ok {
			return item.Expr, parsed, nil
		}
	}
	return nil, nil, syntaxError(sql, 0)
}
