package parse

import (
	"strconv"
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/schema"
)

// SetOperator joins two queries.
type SetOperator uint8

// The set operators. The syntax tree holds each as a sqlparser.Union, nested to the left.
const (
	Union SetOperator = iota
	Intersect
	Except
)

var setOperators = map[string]SetOperator{"union": Union, "intersect": Intersect, "except": Except}

// Notes is what the syntax tree does not say about a SELECT.
type Notes struct {
	// Labels names each select item by its text.
	Labels []string
	// Assignments lists the select items that start with @name :=. The tree has only their values.
	Assignments []Assignment
	// Operator is the set operator to the left of the SELECT, if there is one.
	Operator SetOperator
	// parenthesized marks a SELECT * FROM (query) that stands for just (query).
	parenthesized bool
}

// Assignment gives a user variable the value of a select item.
type Assignment struct {
	// Variable is in lower case.
	Variable string
	Item     int
}

// ErrAssignment refuses a := whose effect would depend on the order in which a server evaluates the query.
func ErrAssignment(variable, cause string) error {
	return schema.ErrUnsupported.Errorf("@%s := is not supported here, as the order of evaluation is not defined: %s; "+
		"use a window function such as ROW_NUMBER() or SUM() OVER, or SET", variable, cause)
}

const notePrefix = "/*kintsugi "

// note keeps some Notes, and returns the comment by which the SELECT finds them again.
func (r *respeller) note(n Notes) string {
	r.parsed.notes = append(r.parsed.notes, n)
	return notePrefix + strconv.Itoa(len(r.parsed.notes)-1) + "*/"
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

// Parenthesized returns the query for which a SELECT * FROM (query) of the front end stands. It returns nil for any other.
func (p *Parsed) Parenthesized(query sqlparser.TableStatement) sqlparser.TableStatement {
	if !p.NotesOn(query).parenthesized {
		return nil
	}
	var inner sqlparser.TableStatement
	_ = sqlparser.Walk(func(node sqlparser.SQLNode) (bool, error) {
		if derived, ok := node.(*sqlparser.DerivedTable); ok && inner == nil {
			inner = derived.Select
		}
		return inner == nil, nil
	}, query.(*sqlparser.Select).From[0])
	return inner
}

func (s *source) isSetOperator(i int) bool {
	_, ok := setOperators[s.word(i)]
	return ok
}

// operatorBefore finds the set operator whose right operand starts at i.
func (s *source) operatorBefore(i int) (SetOperator, bool) {
	if s.isAny(i-1, "all", "distinct") {
		i--
	}
	operator, ok := setOperators[s.word(i-1)]
	return operator, ok
}

// setOperation leaves the operator to the notes of its right operand.
func (r *respeller) setOperation(i int) {
	r.replace(i, 1, "UNION")
	r.markValuesOperand(i)
}

// markValuesOperand gives a VALUES after INTERSECT or EXCEPT a SELECT to hold the note.
func (r *respeller) markValuesOperand(operator int) {
	first := operator + 1
	if r.isAny(first, "all", "distinct") {
		first++
	}
	if r.is(first, "values") {
		end := r.find(first, func(j int) bool { return r.isSetOperator(j) || r.isAny(j, "order", "limit", "into", "on") })
		r.insertBefore(first, "SELECT "+r.note(Notes{Operator: setOperators[r.word(operator)], parenthesized: true})+" * FROM (")
		r.insertAfter(end-1, ") AS operand")
	}
}

func (r *respeller) startClause(int) { r.level().inClause = true }

func (r *respeller) startSelect(i int) {
	r.startClause(i)
	level := r.level()
	level.inSelect, level.hasWindows, level.inOrderBy = true, false, false
}

var (
	selectOptions = wordSet(`all distinct distinctrow high_priority straight_join
		sql_small_result sql_big_result sql_buffer_result sql_no_cache sql_calc_found_rows`)
	selectListEnds = wordSet(`from into where group having window order limit for lock on union intersect except`)
)

func (r *respeller) selectBlock(i int) {
	r.startSelect(i)
	r.hints(i)
	r.pastFirstSelect = r.pastFirstSelect || !r.inSubquery()
	first := i + 1
	for ; selectOptions[r.word(first)]; first++ {
		r.keep(first)
	}
	var notes Notes
	notes.Operator, _ = r.operatorBefore(i)
	for n, item := range r.items(first, r.endsSelectList) {
		notes.Labels = append(notes.Labels, r.label(item))
		for _, variable := range r.takeAssignments(item) {
			notes.Assignments = append(notes.Assignments, Assignment{Variable: variable, Item: n})
		}
	}
	r.insertAfter(i, r.note(notes))
}

func (s *source) endsSelectList(i int) bool {
	isPartOfNthValue := s.is(i-1, ")", "from") && s.isAny(i+1, "first", "last") && s.isAny(i+2, "over", "respect", "ignore")
	return selectListEnds[s.word(i)] && !isPartOfNthValue && !s.followsAggregate(i) || s.startsQualify(i)
}

// takeAssignments removes each @name := from the start of a select item, and returns the names.
func (r *respeller) takeAssignments(item span) (variables []string) {
	first, last := item.start, item.end-1
	if rest := r.after(first); r.is(first, "(") && (rest == last || rest == last-1 && r.is(rest, "as")) {
		last = rest - 1 // An alias follows the parentheses.
	}
	for {
		switch {
		case r.is(first, "(") && r.closing[first] == last:
			first, last = first+1, last-1
		case r.kind(first) == sqlparser.AT_ID && r.is(first+1, ":="):
			variables = append(variables, strings.ToLower(r.at(first).value))
			r.remove(first, 2)
			first += 2
		default:
			return variables
		}
	}
}

// strayAssignment meets each := that is neither the start of a select item nor a part of a SET statement.
func (r *respeller) strayAssignment(i int) {
	column := i - 1
	for r.is(column-1, ".") {
		column -= 2
	}
	switch {
	case r.kind(i-1) == sqlparser.AT_ID:
		r.err = ErrAssignment(r.at(i-1).value, "it is not a whole select item")
	case r.isAny(0, "update", "insert", "replace") && len(r.levels) == 1 && r.isAny(column-1, "set", "update", ","):
		r.replace(i, 1, "=")
	}
}

// tableQuery spells TABLE t as a SELECT.
func (r *respeller) tableQuery(i int) {
	isDefinition := r.isAny(0, "create", "alter", "drop", "rename", "truncate", "analyze", "optimize", "repair", "show", "lock", "flush")
	operator, isOperand := r.operatorBefore(i)
	followsNewTable := r.is(0, "create") && i > 2
	if !isDefinition || isOperand || followsNewTable || r.isAny(i-1, "(", ")", "as") {
		r.startSelect(i)
		r.replace(i, 1, "SELECT "+r.note(Notes{Operator: operator})+" * FROM")
	}
}

// parenthesizedQuery keeps the parentheses around an operand of a set operator, and those that an ORDER BY
// or a LIMIT follows. The grammar forgets them, and lets an outer ORDER BY erase an inner LIMIT.
func (r *respeller) parenthesizedQuery(i int) {
	next := r.after(i)
	operator, isRightOperand := r.operatorBefore(i)
	isFollowed := r.isSetOperator(next) || r.isAny(next, "order", "limit")
	if !isRightOperand && (r.level().inClause || !isFollowed) {
		return
	}
	first := i
	for r.is(first, "(") {
		first++
	}
	if r.isAny(first, "select", "with", "table") || r.is(first, "values", "row") {
		r.insertBefore(i, "SELECT "+r.note(Notes{Operator: operator, parenthesized: true})+" * FROM")
		r.insertAfter(next-1, "AS operand")
	}
}

// groupsQuery reports whether the parenthesis at i stands where a query expression or an operand of one starts.
func (r *respeller) groupsQuery(i int) bool {
	_, isOperand := r.operatorBefore(i)
	return i == 0 || isOperand || r.is(i-1, "(") || r.is(i-1, ")") && !r.level().inClause && !r.is(r.after(i), "as")
}

// namedWindows repeats the word WINDOW before each definition, as the grammar wants it.
func (r *respeller) namedWindows(i int) {
	r.level().hasWindows = true
	for name := i + 1; r.is(name+1, "as", "(") && r.is(r.after(name+2), ","); {
		name = r.after(name+2) + 1
		r.insertBefore(name, "WINDOW")
	}
}

func (s *source) locksRows() bool {
	for i := range s.tokens {
		if s.is(i, "for") && s.isAny(i+1, "update", "share") || s.is(i, "lock", "in", "share") {
			return true
		}
	}
	return false
}

// lockingClause drops the names of a FOR UPDATE OF, so that all of the query's tables are locked. Not waiting stays refused.
func (r *respeller) lockingClause(i int) {
	if r.isAny(i+1, "update", "share") && r.is(i+2, "of") {
		end := r.find(i+2, func(j int) bool { return r.is(j, "into") })
		instead := ""
		if r.find(i+2, func(j int) bool { return r.is(j, "nowait") || r.is(j, "skip", "locked") }) < end {
			instead = "NOWAIT"
		}
		r.replace(i+2, end-(i+2), instead)
	}
}
