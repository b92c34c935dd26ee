package bind

import (
	"slices"

	"kintsugi/algebra"
	"kintsugi/algebra/functions"
	"kintsugi/schema"
)

// shownItem is the text in which a select item reaches the client, or nil where its type settles that.
// The arm of a CASE keeps its own scale, until a temporary table stores the value.
func (b *binder) shownItem(value algebra.Expr, blk *block, distinct bool) algebra.Expr {
	stored := storesItem(value, blk, distinct)
	if !b.ForClient || b.depth > 1 || stored || value.Type().Kind() != schema.KindDecimal || !functions.PrintsByArm(b.Env, value) {
		return nil
	}
	// The text is a second evaluation, beside the one that the rows may be sorted by.
	if algebra.Volatile(value) {
		return nil
	}
	text, err := functions.Cast(b.Env, value, schema.Type{Base: schema.VarChar})
	if err != nil {
		return nil
	}
	return text
}

// storesItem reports whether MySQL keeps a select item in a temporary table on its way to the client.
func storesItem(value algebra.Expr, blk *block, distinct bool) bool {
	return distinct || len(blk.windows) > 0 || len(blk.groups) > 0 && !blk.aggregateColumns().Touches(value)
}

// readsStored reports whether a value is a column of a derived table that MySQL keeps in a temporary table.
func (s *scope) readsStored(value algebra.Expr) bool {
	return value.Type().Numeral && slices.ContainsFunc(s.sources, func(table *source) bool {
		return slices.ContainsFunc(table.columns, func(c *named) bool { return c.value == value && (table.grouped || !c.Type.Numeral) })
	})
}

// storedYear is the type that a temporary table gives the result of YEAR(). It matters, as JDBC reads a YEAR as a date.
func storedYear(t schema.Type) schema.Type {
	if !t.Numeral {
		return t
	}
	return schema.Type{Base: schema.Int, Unsigned: true, Length: len("YYYY"), NotNull: t.NotNull}
}

// inFilter says whether the expressions that follow are a filter's. The function that it returns undoes that.
func (b *binder) inFilter(filter bool) (restore func()) {
	before := b.Env.InFilter
	b.Env.InFilter = filter
	return func() { b.Env.InFilter = before }
}
