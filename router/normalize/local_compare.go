package normalize

import (
	"slices"

	"kintsugi/algebra"
	"kintsugi/algebra/functions"
	"kintsugi/schema"
	"kintsugi/shardmap"
)

// expr scopes the comparisons of local ids in an expression. In a test, NULL counts as false.
func (w *idScoper) expr(e algebra.Expr, test bool) algebra.Expr {
	switch e := e.(type) {
	case *algebra.Subquery:
		if w.subqueries[e] == nil {
			w.subqueries[e] = w.subquery(e, test)
		}
		return w.subqueries[e]
	case *algebra.Call:
		connects := e.Fn.Name == "and" || e.Fn.Name == "or"
		args := algebra.Map(e.Args, func(arg algebra.Expr) algebra.Expr { return w.expr(arg, test && connects) })
		if !slices.Equal(args, e.Args) {
			e = &algebra.Call{Fn: e.Fn, Args: args, T: e.T}
		}
		return w.comparison(e, test)
	}
	return e
}

func (w *idScoper) subquery(subquery *algebra.Subquery, test bool) algebra.Expr {
	outside := w.inScalar
	w.inScalar = outside || subquery.Kind == algebra.Scalar
	scoped := *subquery
	scoped.Input = w.rel(subquery.Input)
	w.inScalar = outside
	switch subquery.Kind {
	case algebra.Any:
		scoped.Test = w.membership(subquery.Test, test)
	case algebra.Scalar:
		columns := subquery.Input.Columns()[:1]
		l := w.lineageOf(columns[0])
		if shard, ok := l.shard.(*algebra.Column); ok && l.kind == localID {
			rows := algebra.Renaming{}.Copy(algebra.Only(scoped.Input, []*algebra.Column{shard}))
			l.shard = &algebra.Subquery{Input: rows, T: shard.T.Nullable()}
		}
		scoped.Input = algebra.Only(scoped.Input, columns)
		w.lineages[&scoped] = l
	}
	return &scoped
}

// membership scopes the test of an IN. Where its NULLs matter it stays one equality, for which unnesting has a fast form.
func (w *idScoper) membership(cond algebra.Expr, test bool) algebra.Expr {
	scoped := w.expr(cond, test)
	equality := algebra.CallOf(cond, "=")
	if test || equality == nil || equality.T.NotNull || !algebra.All(equality.Args, w.isLocalInteger) {
		return scoped
	}
	return functions.Must("=", algebra.Map(equality.Args, func(id algebra.Expr) algebra.Expr {
		shard := w.lineageOf(id).shard
		return functions.Must("concat", shard, algebra.TextConst(" ", schema.BytewiseText), functions.Must("+", id, algebra.IntConst(0)))
	})...)
}

func (w *idScoper) isLocalInteger(e algebra.Expr) bool {
	return algebra.IsColumn(e) && e.Type().Kind().Exact() && e.Type().Scale == 0 && w.lineageOf(e).kind == localID
}

func (w *idScoper) comparison(call *algebra.Call, test bool) algebra.Expr {
	switch call.Fn.Name {
	case "=", "<>", "<=>":
		return w.equality(call, test)
	case "<", "<=", ">", ">=":
		return w.ordering(call)
	case "in":
		subject, fromTable := call.Args[0], func(e algebra.Expr) bool { return w.lineageOf(e).kind >= storedValue }
		if !fromTable(subject) || !slices.ContainsFunc(call.Args[1:], fromTable) {
			return call
		}
		return functions.Or(algebra.Map(call.Args[1:], func(item algebra.Expr) algebra.Expr {
			return w.expr(functions.Must("=", subject, item), test)
		})...)
	}
	return call
}

// mayCrossShards gives the lineages of two compared values, and reports whether they may come from rows on different shards.
func (w *idScoper) mayCrossShards(call *algebra.Call) (a, b lineage, ok bool) {
	a = w.lineageOf(call.Args[0])
	b = w.lineageOf(call.Args[1])
	return a, b, a.kind >= storedValue && b.kind >= storedValue && (a.shard == nil || a.shard != b.shard)
}

func (w *idScoper) equality(call *algebra.Call, test bool) algebra.Expr {
	a, b, ok := w.mayCrossShards(call)
	if !ok {
		return call
	}
	w.matchBy(a)
	w.matchBy(b)
	if a.kind != localID || b.kind != localID {
		w.refuseUnlessNamed(a, "the query matches it with a value that belongs to no shard")
		w.refuseUnlessNamed(b, "the query matches it with a value that belongs to no shard")
		return call
	}
	sameShard := functions.Must("=", a.shard, b.shard)
	if test && call.Fn.Name == "=" {
		return functions.And(call, sameShard)
	}
	// A NULL belongs to no shard, so it alone decides the comparison.
	for _, id := range call.Args {
		sameShard = functions.Or(sameShard, functions.Must("is null", id))
	}
	if call.Fn.Name == "<>" {
		return functions.Or(call, functions.Not(sameShard))
	}
	return functions.And(call, sameShard)
}

// ordering puts equal ids in the order of their shards' names, so that it agrees with equality.
func (w *idScoper) ordering(call *algebra.Call) algebra.Expr {
	a, b, ok := w.mayCrossShards(call)
	if !ok || a.kind != localID || b.kind != localID {
		return call
	}
	w.matchBy(a)
	w.matchBy(b)
	tied := functions.And(functions.Must("=", call.Args...), functions.Must(call.Fn.Name, a.shard, b.shard))
	return functions.Or(functions.Must(call.Fn.Name[:1], call.Args...), tied)
}

// matchBy notes that rows are joined or grouped by a value. The query then relies on the placements of its tables.
func (w *idScoper) matchBy(l lineage) {
	for _, source := range l.sources {
		layout := source.scan.Layout
		switch {
		case source.isLocal() && layout.Doubt.LocalIDs, slices.Contains(layout.Doubt.Repeated, source.ordinal) && !w.namesShard(source):
			w.refuse(layout.Refusal("the query matches rows by " + source.name() + ", whose values repeat from shard to shard"))
		case !slices.Contains(w.named, storedColumn{source.scan, shardmap.ShardOrdinal}):
			w.relyOnKeys(source)
		}
	}
}

// relyOnKeys notes the doubted keys that end in a column. A key's earlier columns, such as a tenant, do not identify a row.
func (w *idScoper) relyOnKeys(source storedColumn) {
	for _, key := range source.scan.Layout.Doubt.Keys {
		if key[len(key)-1] == source.ordinal {
			w.keys = append(w.keys, DoubtedKey{source.scan.Table, key})
		}
	}
}

// namesShard reports whether the current operator also reads what tells the shard of a column's row.
func (w *idScoper) namesShard(column storedColumn) bool {
	return slices.ContainsFunc(w.named, func(named storedColumn) bool {
		return named.scan == column.scan && (named.ordinal == shardmap.ShardOrdinal || named.ordinal == column.scan.Layout.Key)
	})
}

// refuseUnlessNamed refuses a use of a local id that cannot be scoped, unless the query takes care of the shard itself.
func (w *idScoper) refuseUnlessNamed(l lineage, cause string) {
	if l.kind < localID || algebra.All(l.sources, func(c storedColumn) bool { return !c.isLocal() || w.namesShard(c) }) {
		return
	}
	id := l.firstLocal()
	w.refuse(shardmap.ErrDoubt.Errorf("table %s: %s is local to each shard, and %s; use %s beside it in the same clause, "+
		"or list every column that holds such an id under local in the topology",
		id.scan.Table.Name, id.name(), cause, shardmap.ShardColumn.Name))
}

func (w *idScoper) refuse(err error) {
	if w.refusal == nil {
		w.refusal = err
	}
}
