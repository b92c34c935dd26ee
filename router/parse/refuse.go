package parse

import "kintsugi/schema"

// missingClauses has the parts of MySQL's grammar that ours lacks on purpose, each with the way out.
// A stock MySQL server reads them, and then refuses most too.
var missingClauses = []struct{ written, name, remedy string }{
	{"groups", "a window frame of GROUPS", "use ROWS or RANGE"},
	{"exclude current row", "EXCLUDE in a window frame", "subtract the row's own value"},
	{"exclude group", "EXCLUDE in a window frame", "subtract an aggregate over RANGE CURRENT ROW"},
	{"exclude no others", "EXCLUDE in a window frame", "leave it out"},
	{"exclude ties", "EXCLUDE in a window frame", "subtract an aggregate over RANGE CURRENT ROW"},
}

func unsupported(what, remedy string) error {
	return schema.ErrUnsupported.Errorf("%s is not supported; %s", what, remedy)
}

// missingClause names the first such clause of a statement that the grammar has refused. It returns nil where there is none.
func (s *source) missingClause() error {
	for i := range s.tokens {
		if err := s.missingClauseAt(i); err != nil {
			return err
		}
	}
	return nil
}

var errConcatOverWindow = unsupported("GROUP_CONCAT as a window function", "use JSON_ARRAYAGG")

func (s *source) missingClauseAt(i int) error {
	if s.is(i, "group_concat", "(") && s.is(s.after(i+1), "over") {
		return errConcatOverWindow
	}
	for _, clause := range missingClauses {
		if s.phrase(i, clause.written) > 0 && s.endsOperand(i-1) {
			return unsupported(clause.name, clause.remedy)
		}
	}
	return nil
}

// wideIntroducer refuses strings side by side in a wide character set. MySQL converts all but the first, and Vitess joins their bytes.
func (r *respeller) wideIntroducer(i int) {
	if r.isString(i+1) && r.isString(i+2) {
		r.err = unsupported("a second string after "+r.word(i), "use CONCAT")
	}
}
