package normalize

import (
	"slices"

	"kintsugi/algebra"
	"kintsugi/algebra/functions"
	"kintsugi/schema"
	"kintsugi/shardmap"
)

// expr scopes the comparisons of local ids in an expression. In a test, NULL counts as false.
func (s *idScoper) expr(e algebra.Expr, test bool) algebra.Expr {
	switch e := e.(type) {
	case *algebra.Subquery:
		if s.subqueries[e] == nil {
			s.subqueries[e] = s.subquery(e, test)
		}
		return s.subqueries[e]
	case *algebra.Call:
		connects := e.Fn.Name == "and" || e.Fn.Name == "or"
		args := algebra.Map(e.Args, func(arg algebra.Expr) algebra.Expr { return s.expr(arg, test && connects) })
		if !slices.Equal(args, e.Args) {
			e = &algebra.Call{Fn: e.Fn, Args: args, T: e.T}
		}
		return s.comparison(e, test)
	}
	return e
}

func (s *idScoper) subquery(subquery *algebra.Subquery, test bool) algebra.Expr {
	outside := s.inScalar
	s.inScalar = outside || subquery.Kind == algebra.Scalar
	scoped := *subquery
	scoped.Input = s.rel(subquery.Input)
	s.inScalar = outside
	switch subquery.Kind {
	case algebra.Any:
		scoped.Test = s.membership(subquery.Test, test)
	case algebra.Scalar:
		columns := subquery.Input.Columns()[:1]
		l := s.lineageOf(columns[0])
		if shard, ok := l.shard.(*algebra.Column); ok && l.kind == localID {
			rows := algebra.Renaming{}.Copy(algebra.Only(scoped.Input, []*algebra.Column{shard}))
			l.shard = &algebra.Subquery{Input: rows, T: shard.T.Nullable()}
		}
		scoped.Input = algebra.Only(scoped.Input, columns)
		s.lineages[&scoped] = l
	}
	return &scoped
}

// membership scopes the test of an IN. Where its NULLs matter it stays one equality, for which unnesting has a fast form.
func (s *idScoper) membership(cond algebra.Expr, test bool) algebra.Expr {
	scoped := s.expr(cond, test)
	equality := algebra.CallOf(cond, "=")
	if test || equality == nil || equality.T.NotNull || !algebra.All(equality.Args, s.isLocalInteger) {
		return scoped
	}
	return functions.Must("=", algebra.Map(equality.Args, func(id algebra.Expr) algebra.Expr {
		shard := s.lineageOf(id).shard
		return functions.Must("concat", shard, algebra.TextConst(" ", schema.BytewiseText), functions.Must("+", id, algebra.IntConst(0)))
	})...)
}

func (s *idScoper) isLocalInteger(e algebra.Expr) bool {
	return algebra.IsColumn(e) && e.Type().Kind().Exact() && e.Type().Scale == 0 && s.lineageOf(e).kind == localID
}

func (s *idScoper) comparison(call *algebra.Call, test bool) algebra.Expr {
	switch call.Fn.Name {
	case "=", "<>", "<=>":
		return s.equality(call, test)
	case "<", "<=", ">", ">=":
		return s.ordering(call)
	case "in":
		subject, fromTable := call.Args[0], func(e algebra.Expr) bool { return s.lineageOf(e).kind >= storedValue }
		if !fromTable(subject) || !slices.ContainsFunc(call.Args[1:], fromTable) {
			return call
		}
		return functions.Or(algebra.Map(call.Args[1:], func(item algebra.Expr) algebra.Expr {
			return s.expr(functions.Must("=", subject, item), test)
		})...)
	}
	return call
}

// mayCrossShards gives the lineages of two compared values, and reports whether they may come from rows on different shards.
func (s *idScoper) mayCrossShards(call *algebra.Call) (a, b lineage, ok bool) {
	a = s.lineageOf(call.Args[0])
	b = s.lineageOf(call.Args[1])
	return a, b, a.kind >= storedValue && b.kind >= storedValue && (a.shard == nil || a.shard != b.shard)
}

func (s *idScoper) equality(call *algebra.Call, test bool) algebra.Expr {
	a, b, ok := s.mayCrossShards(call)
	if !ok {
		return call
	}
	s.matchBy(a)
	s.matchBy(b)
	if a.kind != localID || b.kind != localID {
		s.refuseUnlessNamed(a, "the query matches it with a value that belongs to no shard")
		s.refuseUnlessNamed(b, "the query matches it with a value that belongs to no shard")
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
func (s *idScoper) ordering(call *algebra.Call) algebra.Expr {
	a, b, ok := s.mayCrossShards(call)
	if !ok || a.kind != localID || b.kind != localID {
		return call
	}
	s.matchBy(a)
	s.matchBy(b)
	tied := functions.And(functions.Must("=", call.Args...), functions.Must(call.Fn.Name, a.shard, b.shard))
	return functions.Or(functions.Must(call.Fn.Name[:1], call.Args...), tied)
}

// matchBy notes that rows are joined or grouped by a value. The query then relies on the placements of its tables.
func (s *idScoper) matchBy(l lineage) {
	for _, source := range l.sources {
		layout := source.scan.Layout
		switch {
		case source.isLocal() && layout.Doubt.LocalIDs, slices.Contains(layout.Doubt.Repeated, source.ordinal) && !s.namesShard(source):
			s.refuse(layout.Refusal("the query matches rows by " + source.name() + ", whose values repeat from shard to shard"))
		case !slices.Contains(s.named, storedColumn{source.scan, shardmap.ShardOrdinal}):
			s.relyOnKeys(source)
		}
	}
}

// relyOnKeys notes the doubted keys that end in a column. A key's earlier columns, such as a tenant, do not identify a row.
func (s *idScoper) relyOnKeys(source storedColumn) {
	for _, key := range source.scan.Layout.Doubt.Keys {
		if key[len(key)-1] == source.ordinal {
			s.keys = append(s.keys, DoubtedKey{source.scan.Table, key})
		}
	}
}

// namesShard reports whether the current operator also reads what tells the shard of a column's row.
func (s *idScoper) namesShard(column storedColumn) bool {
	return slices.ContainsFunc(s.named, func(named storedColumn) bool {
		return named.scan == column.scan && (named.ordinal == shardmap.ShardOrdinal || named.ordinal == column.scan.Layout.Key)
	})
}

// refuseUnlessNamed refuses a use of a local id that cannot be scoped, unless the query takes care of the shard itself.
func (s *idScoper) refuseUnlessNamed(l lineage, cause string) {
	if l.kind < localID || algebra.All(l.sources, func(c storedColumn) bool { return !c.isLocal() || s.namesShard(c) }) {
		return
	}
	id := l.firstLocal()
	s.refuse(shardmap.ErrDoubt.Errorf("table %s: %s is local to each shard, and %s; use %s beside it in the same clause, "+
		"or list every column that holds such an id under local in the topology",
		id.scan.Table.Name, id.name(), cause, shardmap.ShardColumn.Name))
}

func (s *idScoper) refuse(err error) {
	if s.refusal == nil {
		s.refusal = err
	}
}
