package parse

import (
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/schema"
)

// The words that MySQL takes as names, and Vitess's grammar does not, or not everywhere.
var (
	plainNames = wordSet(`escape next off member postpone revert savepoint vstream json_length
		sql_buffer_result sql_cache sql_no_cache sql_tsi_microsecond`)
	// functionNames stay keywords where they are called.
	functionNames = wordSet(`now sysdate curdate curtime substr substring extract cast any some`)
)

// unreservedWord makes a name of such a word. Where one is a keyword in another way, the rule for that construct has kept it.
func (r *respeller) unreservedWord(i int) {
	if plainNames[r.word(i)] || !r.isCall(i) {
		r.quote(i)
	}
}

// beforeColumnLists has the words after which name (...) is a table or a key with its columns.
var beforeColumnLists = wordSet("table view exists into insert replace ignore references key index unique as )")

// isCall reports whether the word at i is the name of a function that is called there.
func (r *respeller) isCall(i int) bool {
	if !r.is(i+1, "(") || beforeColumnLists[r.word(i-1)] {
		return false
	}
	isCommonTable := r.is(r.after(i+1), "as", "(")
	isIndexed := r.is(i-1, "on") && r.is(0, "create") && len(r.parsed.notes) == 0
	return !isCommonTable && !isIndexed
}

// emptyAlias keeps an empty string after AS, which the grammar takes for no alias.
func (r *respeller) emptyAlias(i int) {
	if r.kind(i+1) == sqlparser.STRING && r.at(i+1).value == "" {
		r.replace(i+1, 1, "' '")
	}
}

// quotedDual refuses a table named dual where the grammar would take it for no table.
func (r *respeller) quotedDual(i int) {
	t := r.at(i + 1)
	if t.kind == sqlparser.ID && t.word == "" && strings.EqualFold(t.value, "dual") && !r.is(i+2, ".") && r.level().inClause {
		r.err = schema.ErrUnsupported.Errorf("a table named %s cannot be told from FROM DUAL; put its database before it", t.value)
	}
}
