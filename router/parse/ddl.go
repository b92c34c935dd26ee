package parse

import (
	"slices"

	"vitess.io/vitess/go/vt/sqlparser"
)

// standInColumn opens a table's list that starts with a key, because the grammar wants a column first.
const standInColumn = "kintsugi$first"

// respellDDL rewrites the DDL that the grammar lacks, and returns what puts the tree right afterwards.
func (r *respelling) respellDDL() (restore func(*Parsed)) {
	open := slices.IndexFunc(r.tokens, func(t token) bool { return t.kind == '(' })
	keyWords := []int{sqlparser.PRIMARY, sqlparser.UNIQUE, sqlparser.KEY, sqlparser.INDEX, sqlparser.CONSTRAINT, sqlparser.FOREIGN}
	switch {
	case r.isWord(0, "create") && r.isWord(1, "table") && open > 0 && slices.Contains(keyWords, r.kind(open+1)):
		r.tokens[open].after = "`" + standInColumn + "` INT, "
		return func(p *Parsed) {
			if create, ok := p.AST.(*sqlparser.CreateTable); ok && create.TableSpec != nil {
				create.TableSpec.Columns = create.TableSpec.Columns[1:]
			}
		}
	case r.isWord(0, "analyze") && r.isWord(1, "table") && slices.ContainsFunc(r.tokens, func(t token) bool { return t.kind == ',' }):
		r.tokens[0].instead = "DROP" // The one statement whose list of tables the grammar reads.
		return func(p *Parsed) {
			if list, ok := p.AST.(*sqlparser.DropTable); ok {
				p.MoreTables = list.FromTables[1:]
				p.AST = &sqlparser.Analyze{Table: list.FromTables[0]}
			}
		}
	}
	return func(*Parsed) {}
}
