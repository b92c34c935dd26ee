package bind

import (
	"slices"
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/algebra"
	"kintsugi/algebra/aggregates"
	"kintsugi/algebra/functions"
	"kintsugi/schema"
	"kintsugi/schema/fulltext"
)

// match is one MATCH … AGAINST of a block. Those that are written alike share it, so that their table is counted once.
type match struct {
	search functions.Search
	from   *source
	// texts has the key's columns, in its order.
	texts     []algebra.Expr
	relevance algebra.Expr
}

// match binds MATCH … AGAINST as a score. As a condition it is respelled by functions.WithMatch.
func (b *binder) match(e *sqlparser.MatchExpr, s *scope) (algebra.Expr, error) {
	if e.Option == sqlparser.QueryExpansionOpt || e.Option == sqlparser.NaturalLanguageModeWithQueryExpansionOpt {
		return nil, unsupported("WITH QUERY EXPANSION", "search in natural-language or boolean mode")
	}
	from, columns, err := b.matchedColumns(e.Columns, s)
	if err != nil {
		return nil, err
	}
	table := columns[0].Table
	key, err := searchedKey(table, algebra.Map(columns, func(c *fromColumn) int { return c.Ordinal }))
	if err != nil {
		return nil, err
	}
	text, err := b.searchText(e.Expr, s)
	if err != nil {
		return nil, err
	}
	// What the columns' character set lacks is no word character.
	collation := table.Columns[key.Columns[0]].Type.Collation
	text = strings.Map(func(c rune) rune {
		if _, fits := collation.Encode(string(c)); !fits {
			return '?'
		}
		return c
	}, text)
	search, err := functions.NewSearch(text, e.Option == sqlparser.BooleanModeOpt, collation)
	if err != nil {
		return nil, err
	}
	if search.Requirement().IsImpossible() {
		return algebra.NewConst(schema.FloatValue(0), schema.Type{Base: schema.Double}), nil
	}
	m := &match{search: search, from: from, texts: algebra.Map(key.Columns, func(ordinal int) algebra.Expr {
		return columns[slices.IndexFunc(columns, func(c *fromColumn) bool { return c.Ordinal == ordinal })].value
	})}
	if earlier := s.block.findMatch(search, m.texts); earlier != nil {
		return earlier.relevance, nil
	}
	rarities, err := b.rarities(search, table, key)
	if err != nil {
		return nil, err
	}
	m.relevance = search.Relevance(rarities, m.texts)
	s.block.matches = append(s.block.matches, m)
	return m.relevance, nil
}

func (blk *block) findMatch(search functions.Search, texts []algebra.Expr) *match {
	for _, m := range blk.matches {
		if m.search.SameAs(search) && slices.Equal(m.texts, texts) {
			return m
		}
	}
	return nil
}

// matchedColumns resolves the columns of a MATCH. They are stored ones of one table of the block, or of a view that MySQL would merge.
func (b *binder) matchedColumns(refs []*sqlparser.ColName, s *scope) (from *source, columns []*fromColumn, err error) {
	wrong := schema.ErrArguments.Errorf("Incorrect arguments to MATCH")
	for _, ref := range refs {
		column, err := s.find(ref, s.block.clause)
		if err != nil {
			return nil, nil, err
		}
		if column == nil {
			if _, err := b.column(ref, s); err != nil {
				return nil, nil, err
			}
			return nil, nil, wrong
		}
		at := slices.IndexFunc(s.sources, func(t *source) bool { return slices.Contains(t.columns, column) })
		if at < 0 || column.Table == nil || from != nil && (from != s.sources[at] || column.Table != columns[0].Table) {
			return nil, nil, wrong
		}
		b.noteUse(column)
		from, columns = s.sources[at], append(columns, column)
	}
	switch {
	case from.grouped:
		return nil, nil, schema.ErrTableLacksFullText.Errorf("The used table type doesn't support FULLTEXT indexes")
	case s.block.level != nil && s.block.afterGrouping():
		return nil, nil, schema.ErrMatchWithRollup.Errorf("MATCH does not support ROLLUP columns.")
	}
	return from, columns, nil
}

func searchedKey(table *schema.Table, ordinals []int) (*schema.Index, error) {
	if table.View {
		// A score would tell of the rows that a view hides, and the keys behind a shard's view are not known.
		return nil, unsupported("MATCH on the view "+table.Name+", whose tables this account or the router cannot see",
			"search the table itself, or use LIKE")
	}
	key := table.FullTextKey(ordinals)
	if key == nil {
		return nil, schema.ErrNoFullTextKey.Errorf("Can't find FULLTEXT index matching the column list")
	}
	if fault := fulltext.Fault(table, *key); fault != "" {
		return nil, schema.ErrUnsupported.Errorf("the full-text key %s of table %s cannot be searched: %s", key.Name, table.Name, fault)
	}
	return key, nil
}

// searchText gives the value of an AGAINST, which is the same for all rows. NULL finds nothing.
func (b *binder) searchText(e sqlparser.Expr, s *scope) (string, error) {
	bound, err := b.expr(e, s)
	if err != nil {
		return "", err
	}
	if len(algebra.Reads(bound)) > 0 || algebra.Volatile(bound) {
		return "", schema.ErrArguments.Errorf("Incorrect arguments to AGAINST")
	}
	if has[*sqlparser.Subquery](e) {
		return "", unsupported("a subquery in AGAINST", "SET a variable to its value first")
	}
	v, err := functions.Eval(bound)
	if err != nil || v.IsNull() {
		return "", err
	}
	return strings.ToValidUTF8(schema.Format(v, bound.Type()), "?"), nil
}

// rarities is a subquery for what a search's ranking needs of the whole table. It is computed once, however often it is read.
func (b *binder) rarities(search functions.Search, table *schema.Table, key *schema.Index) (algebra.Expr, error) {
	// The table may be one that only a view's definer may read. The query has passed that check already.
	_, layout, err := b.Catalog.Table(table.QualifiedName())
	if table.AtRouter != "" {
		_, layout = b.Temporary(table.QualifiedName())
	}
	if err != nil {
		return nil, err
	}
	read := func() (algebra.Rel, []*algebra.Column) {
		scan := &algebra.Scan{Table: table, Layout: layout, Cols: tableRelation(table).Columns, Ordinals: table.Ordinals()}
		if overlay := b.Overlays[table.QualifiedName()]; overlay != nil && table.AtRouter == "" {
			return overlay.over(scan), scan.Cols
		}
		return scan, scan.Cols
	}
	stored, columns := read()
	counts, err := countWords(search, table, key, stored, columns)
	if err != nil {
		return nil, err
	}
	known, isKnown := b.RowCounts[table]
	rows, sums := algebra.Expr(algebra.IntConst(known)), algebra.AsExprs(counts.Columns())
	if !isKnown {
		all, _ := read()
		count := aggregates.New(aggregates.Count, aggregates.CountType)
		rows, counts = count.Col, &algebra.Join{Left: &algebra.Aggregate{Input: all, Aggs: []algebra.Agg{count}}, Right: counts}
	}
	item := algebra.NewItem("rarities", search.Rarities(rows, sums))
	shared := &algebra.Shared{Input: &algebra.Project{Input: counts, Items: []algebra.Item{item}}}
	return &algebra.Subquery{Input: &algebra.Reuse{Source: shared, Cols: algebra.Twins([]*algebra.Column{item.Col})}, T: item.Col.T}, nil
}

// countWords sums a search's counts over the rows that have any of its words.
func countWords(
	search functions.Search, table *schema.Table, key *schema.Index, rows algebra.Rel, columns []*algebra.Column,
) (algebra.Rel, error) {
	texts, lookups := algebra.AsExprs(algebra.Pick(columns, key.Columns)), search.Lookups()
	anyWord, err := functions.NewSearch(strings.Join(algebra.Map(lookups, fulltext.Lookup.String), " "), true, texts[0].Type().Collation)
	if err != nil {
		return nil, err
	}
	rows = algebra.Where(rows, anyWord.Finds(texts))
	counts := make([]algebra.Expr, search.Width())
	if terms := table.TermsColumn(key.Columns); terms >= 0 && len(counts) == len(lookups) && fulltext.AnyOf(lookups...).Suffices {
		// The stored terms tell, so the shards can count.
		for i, lookup := range lookups {
			counts[i] = functions.HasTerms(columns[terms], fulltext.AnyOf(lookup).Terms())
		}
	} else {
		packed := algebra.NewItem("counts", search.Counts(texts))
		rows = &algebra.Project{Input: rows, Items: []algebra.Item{packed}}
		for i := range counts {
			counts[i] = functions.CountAt(packed.Col, i)
		}
	}
	const sumDigits = 19
	return &algebra.Aggregate{Input: rows, Aggs: algebra.Map(counts, func(count algebra.Expr) algebra.Agg {
		return aggregates.New(aggregates.Sum, schema.DecimalType(sumDigits, 0), count)
	})}, nil
}

// relevanceOrder is the order of a query without one whose WHERE needs a match: MySQL reads those rows from the index, the best first.
func (blk *block) relevanceOrder(where []algebra.Expr) []algebra.SortKey {
	for _, cond := range where {
		call := algebra.CallOf(cond, functions.MatchFunction)
		if call == nil {
			continue
		}
		m := blk.findMatch(functions.SearchOf(call))
		if m == nil {
			continue
		}
		keys := []algebra.SortKey{{Expr: m.search.Rank(m.relevance, m.texts), Desc: true}}
		if scan := m.from.scan; scan != nil {
			// InnoDB breaks ties by the order of insertion, which the primary key mostly has.
			for _, ordinal := range scan.Table.PrimaryKey() {
				keys = append(keys, algebra.SortKey{Expr: m.from.columns[ordinal].value})
			}
		}
		return keys
	}
	return nil
}
