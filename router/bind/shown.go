package bind

import (
	"slices"

	"kintsugi/algebra"
	"kintsugi/algebra/functions"
	"kintsugi/schema"
)

// displayText is the text in which a select item reaches the client, or nil where its type is enough to print it.
// MySQL prints each arm of a CASE with that arm's own scale, unless the value passes through a temporary table.
func (b *binder) displayText(value algebra.Expr, blk *block, distinct bool) algebra.Expr {
	stored := passesTemporaryTable(value, blk, distinct)
	if !b.ForClient || b.depth > 1 || stored || value.Type().Kind() != schema.KindDecimal || !functions.PrintsByArm(b.Env, value) {
		return nil
	}
	// The text is computed apart from the value that the rows may be sorted by, so a random one could differ.
	if algebra.Volatile(value) {
		return nil
	}
	text, err := functions.Cast(b.Env, value, schema.Type{Base: schema.VarChar})
	if err != nil {
		return nil
	}
	return text
}

// passesTemporaryTable reports whether MySQL keeps a select item in a temporary table on its way to the client.
func passesTemporaryTable(value algebra.Expr, blk *block, distinct bool) bool {
	return distinct || len(blk.windows) > 0 || len(blk.groups) > 0 && !blk.aggregateColumns().Touches(value)
}

// readsTemporaryTable reports whether a value is a column of a derived table that MySQL keeps in a temporary table.
func (s *scope) readsTemporaryTable(value algebra.Expr) bool {
	return value.Type().Numeral && slices.ContainsFunc(s.sources, func(table *source) bool {
		return slices.ContainsFunc(table.columns, func(c *fromColumn) bool { return c.value == value && (table.grouped || !c.Type.Numeral) })
	})
}

// yearInTemporaryTable is the type that a temporary table gives the result of YEAR(). It matters, as JDBC reads a YEAR as a date.
func yearInTemporaryTable(t schema.Type) schema.Type {
	if !t.Numeral {
		return t
	}
	return schema.Type{Base: schema.Int, Unsigned: true, Length: len("YYYY"), NotNull: t.NotNull}
}

// inFilter records whether the next expressions belong to a filter. The returned function restores the earlier state.
func (b *binder) inFilter(filter bool) (restore func()) {
	before := b.Env.InFilter
	b.Env.InFilter = filter
	return func() { b.Env.InFilter = before }
}
