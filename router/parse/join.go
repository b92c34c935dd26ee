package parse

import "vitess.io/vitess/go/vt/sqlparser"

// join notes a join for joinCondition, and drops the spellings that only differ in name.
func (r *respeller) join(i int) {
	if !r.endsOperand(i - 1) {
		return // It is the FOR JOIN of an index hint.
	}
	if r.is(i, "straight_join") {
		r.replace(i, 1, "JOIN")
	}
	if r.is(i-2, "natural", "inner") {
		r.remove(i-1, 1)
	}
	first := i
	for r.isAny(first-1, "inner", "left", "right", "outer") || r.is(first-1, "full") && r.isReplaced(first-1) {
		first--
	}
	level := r.level()
	level.lastJoin = i
	if !r.is(first-1, "natural") {
		level.openJoins = append(level.openJoins, i)
	}
}

// joinCondition puts the parentheses into a JOIN (b JOIN c ON x) ON y, where MySQL needs none.
// A condition belongs to the nearest join that has none yet.
func (r *respeller) joinCondition(i int) {
	level := r.level()
	isCondition := r.is(i, "using", "(") || r.kind(i) == sqlparser.ON && !r.is(i+1, "duplicate", "key")
	if !isCondition || len(level.openJoins) == 0 {
		return
	}
	last := len(level.openJoins) - 1
	join := level.openJoins[last]
	level.openJoins = level.openJoins[:last]
	if r.is(i, "on") {
		r.noteHiddenName(join, i)
	}
	if join != level.lastJoin {
		r.insertAfter(join, "(")
		r.insertBefore(i, ")")
	}
}
