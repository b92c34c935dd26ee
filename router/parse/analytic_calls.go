package parse

import (
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/schema"
)

// The grammar lets OVER follow only the aggregates that it knows. Of those, COUNT takes any number of arguments,
// so other aggregates are spelled COUNT(@mark, arguments), and a FILTER is spelled COUNT(@mark, call, condition).
const filter = "filter"

// argumentCounts has the aggregates that MySQL lacks. The key of a WITHIN GROUP counts as the last argument.
var argumentCounts = map[string]int{
	"median": 1, "percentile_cont": 2, "percentile_disc": 2, "corr": 2, "covar_pop": 2, "covar_samp": 2,
	"approx_count_distinct": 1, "approx_percentile": 2,
}

// descending is spelled as a last argument, @mark, after the key of a WITHIN GROUP.
const descending = "descending"

// isCallInQuery leaves out a column with the length of its prefix in a key, and a qualified name.
func (r *respeller) isCallInQuery(i int) bool {
	return r.level().inSelect && r.isCall(i) && !r.is(i-1, ".")
}

func (r *respeller) addedAggregate(i int) {
	if !r.isCallInQuery(i) {
		return
	}
	name, end := r.word(i), r.closing[i+1]
	isOrdered := strings.HasPrefix(name, "percentile_")
	hasOrder := r.is(end+1, "within", "group", "(", "order", "by")
	switch {
	case r.is(i+2, "distinct"):
		r.err = unsupported("DISTINCT in "+strings.ToUpper(name), "select the distinct values in a derived table")
	case r.is(i+2, ")"):
		r.err = wrongArgumentCount(name)
	case isOrdered && !hasOrder:
		r.err = schema.ErrSyntax.Errorf("You have an error in your SQL syntax: write %s(fraction) WITHIN GROUP (ORDER BY value)",
			strings.ToUpper(name))
	case isOrdered:
		r.withinGroup(end + 1)
	}
	r.replace(i, 2, "COUNT(@"+mark(name)+",")
}

// withinGroup makes a further argument of the key. A percentile skips NULLs, so it does not matter where they sort.
func (r *respeller) withinGroup(i int) {
	end := r.closing[i+2]
	r.replace(i-1, 6, ",")
	if r.is(end-2, "nulls") && r.isAny(end-1, "first", "last") {
		end -= 2
		r.remove(end, 2)
	}
	switch r.word(end - 1) {
	case "asc":
		r.remove(end-1, 1)
	case "desc":
		r.replace(end-1, 1, ", @"+mark(descending))
	}
}

func (r *respeller) filter(i int) {
	if !r.is(i-1, ")", "filter", "(", "where") {
		return
	}
	r.insertBefore(r.level().lastCall, "COUNT(@"+mark(filter)+",")
	r.replace(i, 3, ",")
}

// followsAggregate reports whether the token at i opens a FILTER or a WITHIN GROUP, or is that GROUP.
func (s *source) followsAggregate(i int) bool {
	return s.is(i, "filter", "(", "where") || s.is(i, "within", "group", "(") || s.is(i-1, "within", "group", "(")
}

// dateTrunc also meets the defaults of columns. There a string tells the call from a column with a prefix.
func (r *respeller) dateTrunc(i int) {
	if r.isCall(i) && !r.is(i-1, ".") && (r.level().inSelect || r.isString(i+2) || r.is(i+2, "?")) {
		r.replace(i, 1, mark(dateTrunc))
	}
}

// Aggregate is a call of an aggregate, with the clauses that follow it.
type Aggregate struct {
	// Name is in lower case.
	Name string
	// Builtin is the node of one of MySQL's own aggregates, and nil for any other.
	Builtin  sqlparser.AggrFunc
	Args     []sqlparser.Expr
	Distinct bool
	// Desc is the direction of a WITHIN GROUP, whose key is the last argument.
	Desc   bool
	Filter sqlparser.Expr
	Over   *sqlparser.OverClause
}

// AggregateOf reads a call of an aggregate.
func AggregateOf(call sqlparser.AggrFunc) (*Aggregate, error) {
	a := &Aggregate{Name: call.AggrName(), Builtin: call, Args: call.GetArgs()}
	if distinctable, ok := call.(sqlparser.DistinctableAggr); ok {
		a.Distinct = distinctable.IsDistinct()
	}
	if windowed, ok := call.(interface{ GetOverClause() *sqlparser.OverClause }); ok {
		a.Over = windowed.GetOverClause()
	}
	if len(a.Args) < 2 {
		return a, nil
	}
	if isMarkOf(a.Args[0], filter) {
		return a.filtered()
	}
	for name, count := range argumentCounts {
		if !isMarkOf(a.Args[0], name) {
			continue
		}
		a.Name, a.Builtin, a.Args = name, nil, a.Args[1:]
		a.Desc = isMarkOf(a.Args[len(a.Args)-1], descending)
		if a.Desc {
			a.Args = a.Args[:len(a.Args)-1]
		}
		if len(a.Args) != count {
			return nil, wrongArgumentCount(name)
		}
		break
	}
	return a, nil
}

var errMisplacedFilter = schema.ErrSyntax.Errorf(
	"You have an error in your SQL syntax: one FILTER (WHERE condition) may follow an aggregate, before its OVER")

// filtered reads the aggregate inside the spelling of a FILTER.
func (a *Aggregate) filtered() (*Aggregate, error) {
	call, ok := a.Args[1].(sqlparser.AggrFunc)
	if !ok || len(a.Args) != 3 {
		return nil, errMisplacedFilter
	}
	inner, err := AggregateOf(call)
	switch {
	case err != nil:
		return nil, err
	case inner.Over != nil || inner.Filter != nil:
		return nil, errMisplacedFilter
	case inner.Name == "group_concat" && a.Over != nil:
		return nil, errConcatOverWindow
	}
	inner.Filter, inner.Over = a.Args[2], a.Over
	return inner, nil
}

func wrongArgumentCount(name string) error {
	return schema.ErrArgumentCount.Errorf("Incorrect parameter count in the call to native function '%s'", name)
}
