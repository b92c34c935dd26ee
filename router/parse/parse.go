// Package parse reads a statement with Vitess's grammar, behind a front end that supplies what the
// grammar lacks: INTERSECT and EXCEPT, GROUPING, the quoting modes, and the text of select items.
package parse

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/schema"
)

var (
	errSyntax = schema.Code{Number: 1064, State: "42000"}
	errEmpty  = schema.Code{Number: 1065, State: "42000"}
	// ErrTooDeep refuses a statement that is nested past a stated limit.
	ErrTooDeep = schema.Code{Number: 1473, State: "HY000"}
)

// The version decides which /*!NNNNN ... */ comments count as code.
var grammar, _ = sqlparser.New(sqlparser.Options{MySQLServerVersion: "8.4.0"})

// SetOperator joins two queries.
type SetOperator uint8

// The set operators. The syntax tree holds each as a sqlparser.Union, nested to the left.
const (
	Union SetOperator = iota
	Intersect
	Except
)

// Notes is what the syntax tree does not say about a SELECT.
type Notes struct {
	// Labels names each select item by its text.
	Labels []string
	// Operator is the set operator to the left of the SELECT, if there is one.
	Operator SetOperator
	// Parenthesized marks a SELECT * FROM (query) that stands for just (query).
	Parenthesized bool
}

// Parsed is a statement that has been read.
type Parsed struct {
	AST sqlparser.Statement
	// Text is the statement as it was written.
	Text string
	// Params counts the question marks.
	Params int
	// Analyzes marks EXPLAIN ANALYZE FORMAT=..., whose tree holds only the format.
	Analyzes bool
	// MoreTables lists those of an ANALYZE TABLE after the first.
	MoreTables sqlparser.TableNames
	// Load is the body of a LOAD DATA.
	Load  *LoadData
	notes []Notes
	// source is nil for a bulk INSERT.
	source *respelling
}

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
	r, err := tokenize(sql, mode)
	if err != nil {
		return nil, err
	}
	if r.isWord(0, "load") && r.isWord(1, "data") {
		return r.loadData()
	}
	r.rewrite()
	restore := r.respellDDL()
	text, ends := r.text()
	ast, err := grammar.ParseStrictDDL(text)
	if errors.Is(err, sqlparser.ErrEmpty) {
		if strings.Trim(sql, " \t\r\n;") == "" {
			return nil, errEmpty.Errorf("Query was empty")
		}
		return &Parsed{AST: &sqlparser.CommentOnly{}}, nil
	}
	if place, ok := errors.AsType[sqlparser.PositionedErr](err); ok {
		offset := len(sql)
		if i, _ := slices.BinarySearch(ends, place.Pos-1); i < len(ends) {
			offset = r.tokens[i].start
		}
		return nil, syntaxError(sql, offset)
	}
	if err != nil {
		return nil, errSyntax.Errorf("You have an error in your SQL syntax: %v", err)
	}
	parsed := &Parsed{AST: ast, Params: r.params, Analyzes: r.analyzes, notes: r.notes, source: r}
	restore(parsed)
	return parsed, nil
}

// isPlainInsert spots bulk data, which is not worth a second pass by the front end:
// outside its strings it has no parameter, no comment, no other quote and no query.
func isPlainInsert(sql string, mode Mode) bool {
	const bulk, verb, query = 1 << 16, "insert ", "select"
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
		case c == '?' || c == '/' || c == '"' || c == '#' || c == '{' || c == ':' || c == '-' && strings.HasPrefix(sql[i:], "--"),
			c|' ' == 's' && strings.EqualFold(sql[i:min(i+len(query), len(sql))], query):
			return false
		}
	}
	return true
}

func syntaxError(sql string, offset int) error {
	const shown = 80
	near := strings.ToValidUTF8(sql[offset:min(offset+shown, len(sql))], "")
	return errSyntax.Errorf("You have an error in your SQL syntax near '%s' at line %d", near, 1+strings.Count(sql[:offset], "\n"))
}

// NotesOn returns what the front end noted about a SELECT of this statement.
func (p *Parsed) NotesOn(query sqlparser.TableStatement) Notes {
	if s, ok := query.(*sqlparser.Select); ok && s.Comments != nil {
		for _, comment := range s.Comments.GetComments() {
			n, err := strconv.Atoi(strings.TrimSuffix(strings.TrimPrefix(comment, notePrefix), "*/"))
			if err == nil && n < len(p.notes) {
				return p.notes[n]
			}
		}
	}
	return Notes{}
}

// Under PIPES_AS_CONCAT, a || b is respelled as a ^ @concatMark ^ b, which binds as tightly.
const concatMark = "kintsugi concat"

// Concatenation returns the operands of an expression that was written with || under PIPES_AS_CONCAT.
func Concatenation(e *sqlparser.BinaryExpr) (left, right sqlparser.Expr, ok bool) {
	if inner, ok := e.Left.(*sqlparser.BinaryExpr); ok && e.Operator == sqlparser.BitXorOp {
		if mark, ok := inner.Right.(*sqlparser.Variable); ok && mark.Name.String() == concatMark {
			return inner.Left, e.Right, true
		}
	}
	return nil, nil, false
}

// yearMark stands as a character set for the type YEAR, to which the grammar has no cast.
const yearMark = "kintsugi_year"

// IsYear reports whether the type of a cast was written as YEAR.
func IsYear(to *sqlparser.ConvertType) bool { return to.Charset.Name == yearMark }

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
