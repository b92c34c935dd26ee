package parse

import (
	"slices"
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"
)

const (
	recentLookups = 8
	longestLookup = 2 << 10
	// safeDigits is how many digits always fit a BIGINT. The grammar reads all such numbers alike.
	safeDigits = 18
)

// Recent reads one client's statements. It remembers the last few lookups, and reads one that differs
// from them only in its keys without the scanner and the grammar. The zero value is ready for use.
type Recent struct {
	// lookups has the most recently used first.
	lookups []*lookup
}

// lookup is a query whose WHERE only compares columns with plain integers and strings.
type lookup struct {
	parsed *Parsed
	// keys has the tokens of those literals.
	keys []token
}

// Statement gives what the function Statement does. The trees of its results may share parts.
func (r *Recent) Statement(sql string, mode Mode) (*Parsed, error) {
	for i, known := range r.lookups {
		if parsed := known.reread(sql, mode); parsed != nil {
			copy(r.lookups[1:], r.lookups[:i])
			r.lookups[0] = known
			return parsed, nil
		}
	}
	parsed, err := Statement(sql, mode)
	if err != nil {
		return nil, err
	}
	if l := lookupOf(parsed); l != nil {
		r.lookups = slices.Insert(r.lookups[:min(len(r.lookups), recentLookups-1)], 0, l)
	}
	return parsed, nil
}

// lookupOf returns nil for any other statement.
func lookupOf(parsed *Parsed) *lookup {
	query, ok := parsed.AST.(*sqlparser.Select)
	if !ok || query.Where == nil || len(parsed.Text) > longestLookup || len(parsed.notes) > 1 || len(parsed.source.hidden) > 0 {
		return nil
	}
	var literals []*sqlparser.Literal
	plain := withLiterals(query.Where.Expr, func(literal *sqlparser.Literal) *sqlparser.Literal {
		literals = append(literals, literal)
		return literal
	})
	keys := parsed.source.filterLiterals()
	isSame := func(key token, literal *sqlparser.Literal) bool {
		value, length := plainLiteral(parsed.Text[key.start:], key.kind)
		return key.edit == nil && length == key.end-key.start && value == literal.Val
	}
	if plain == nil || len(keys) == 0 || !slices.EqualFunc(keys, literals, isSame) {
		return nil
	}
	parsed.shape = parsed.Shape()
	return &lookup{parsed, keys}
}

// reread returns nil unless a text is the lookup's, apart from the values of its keys.
func (l *lookup) reread(sql string, mode Mode) *Parsed {
	old := l.parsed
	if mode != old.source.mode {
		return nil
	}
	values := make([]string, 0, 8)
	rest, matched := sql, 0
	for _, key := range l.keys {
		after, found := strings.CutPrefix(rest, old.Text[matched:key.start])
		value, length := plainLiteral(after, key.kind)
		if !found || length == 0 {
			return nil
		}
		values = append(values, value)
		rest, matched = after[length:], key.end
	}
	if rest != old.Text[matched:] {
		return nil
	}
	query := *old.AST.(*sqlparser.Select)
	query.Where = sqlparser.NewWhere(sqlparser.WhereClause, withLiterals(query.Where.Expr, func(was *sqlparser.Literal) *sqlparser.Literal {
		value := values[0]
		values = values[1:]
		return &sqlparser.Literal{Type: was.Type, Val: value}
	}))
	parsed := *old
	parsed.AST, parsed.Text = &query, sql
	return &parsed
}

// plainLiteral reads, at the start of a text, a short integer or a string of ASCII without escapes. The length is 0 for all else.
func plainLiteral(text string, kind int) (value string, length int) {
	switch kind {
	case sqlparser.INTEGRAL:
		for length < len(text) && isDigit(text[length]) {
			length++
		}
		if length <= safeDigits {
			return text[:length], length
		}
	case sqlparser.STRING:
		body, opens := strings.CutPrefix(text, "'")
		end := strings.IndexFunc(body, func(c rune) bool { return c == '\'' || c == '\\' || c < ' ' || c > '~' })
		if opens && end >= 0 && body[end] == '\'' {
			return body[:end], end + len("''")
		}
	}
	return "", 0
}

// withLiterals copies a condition with each literal replaced, in the order of the text. It returns nil
// unless the condition is made only of AND, comparisons, lists, columns, integers and strings.
func withLiterals(e sqlparser.Expr, replace func(*sqlparser.Literal) *sqlparser.Literal) sqlparser.Expr {
	switch e := e.(type) {
	case *sqlparser.ColName:
		return e
	case *sqlparser.Literal:
		if e.Type == sqlparser.IntVal || e.Type == sqlparser.StrVal {
			return replace(e)
		}
	case *sqlparser.AndExpr:
		left, right := withLiterals(e.Left, replace), withLiterals(e.Right, replace)
		if left != nil && right != nil {
			return &sqlparser.AndExpr{Left: left, Right: right}
		}
	case *sqlparser.ComparisonExpr:
		copied := *e
		copied.Left, copied.Right = withLiterals(e.Left, replace), withLiterals(e.Right, replace)
		if copied.Left != nil && copied.Right != nil && e.Escape == nil {
			return &copied
		}
	case sqlparser.ValTuple:
		copied := make(sqlparser.ValTuple, len(e))
		for i, item := range e {
			copied[i] = withLiterals(item, replace)
		}
		if !slices.Contains(copied, nil) {
			return copied
		}
	}
	return nil
}
