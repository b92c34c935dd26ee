package bind

import (
	"kintsugi/algebra"
	"kintsugi/algebra/functions"
	"kintsugi/schema"
)

// shownItem is the text in which a select item reaches the client, or nil where its type settles that.
// The arm of a CASE keeps its own scale, until a temporary table stores the value.
func (b *binder) shownItem(value algebra.Expr, blk *block, distinct bool) algebra.Expr {
	stored := distinct || len(blk.windows) > 0 || len(blk.groups) > 0 && !blk.aggregateColumns().Touches(value)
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

// inFilter says whether the expressions that follow are a filter's. The function that it returns undoes that.
func (b *binder) inFilter(filter bool) (restore func()) {
	before := b.Env.InFilter
	b.Env.InFilter = filter
	return func() { b.Env.InFilter = before }
}
