package advice

import (
	"slices"

	"kintsugi/algebra"
	"kintsugi/algebra/aggregates"
	"kintsugi/algebra/functions"
	"kintsugi/router/views"
	"kintsugi/schema"
)

const (
	// fewGroups is the size up to which a view is made finer or wider than one query needs. It is read in a few milliseconds.
	fewGroups = 20_000
	// fewValues is how many values a column may have to be a key in place of an expression over it, which would serve fewer queries.
	fewValues = 100
)

// key is an expression that a view groups by, or the start of its period.
type key struct {
	expr  algebra.Expr
	grain views.Grain
	// bounded marks a period that a filter reads. Another run of the query may have its bounds inside such periods.
	bounded bool
}

// withGrain knows that a date is its own day.
func (k key) withGrain(grain views.Grain) key {
	k.grain = grain
	if k.expr.Type().Kind() == schema.KindDate && grain <= views.Day {
		k.grain = views.Instant
	}
	return k
}

func (k key) value() algebra.Expr {
	if k.grain == views.Instant {
		return k.expr
	}
	return functions.Must("date_trunc", algebra.TextConst(k.grain.String(), schema.DefaultCollation), k.expr)
}

// withKeys gives a new list. Of two periods of one moment it keeps the shorter, from which the other follows.
func withKeys(keys []key, more ...key) []key {
	keys = slices.Clone(keys)
	for _, k := range more {
		at := slices.IndexFunc(keys, func(known key) bool { return algebra.Equal(known.expr, k.expr) })
		if at < 0 {
			keys = append(keys, k)
			continue
		}
		keys[at] = key{k.expr, min(keys[at].grain, k.grain), keys[at].bounded || k.bounded}
	}
	return keys
}

// measure is an aggregate that a view stores.
type measure struct {
	fn  *algebra.Aggregator
	arg algebra.Expr
}

func withMeasures(measures []measure, more ...measure) []measure {
	measures = slices.Clone(measures)
	for _, m := range more {
		if !slices.ContainsFunc(measures, func(known measure) bool { return known.fn == m.fn && algebra.Equal(known.arg, m.arg) }) {
			measures = append(measures, m)
		}
	}
	return measures
}

// candidate is a view that might be proposed. It has no filter, so that it serves whatever values a query asks for.
type candidate struct {
	tables *tables
	// scans has the largest table first.
	scans    []*algebra.Scan
	columns  algebra.ColumnSet
	joins    []algebra.Expr
	keys     []key
	measures []measure
	// zone is the time zone in which its expressions were bound.
	zone string
}

// newCandidate serves a grouping in place of some of its tables. The query joins the others to the view.
func newCandidate(t *tables, needs views.Needs, scans []*algebra.Scan, zone string) *candidate {
	c := &candidate{tables: t, scans: scans, columns: algebra.ColumnSet{}, zone: zone}
	for _, scan := range scans {
		c.columns = c.columns.With(algebra.AsExprs(scan.Cols)...)
	}
	for _, value := range needs.Values {
		c.keys = withKeys(c.keys, c.keysFor(value, false)...)
	}
	for _, cond := range needs.Conds {
		if t.isJoin(cond) && c.columns.Covers(cond) {
			c.joins = append(c.joins, cond)
			continue
		}
		c.keys = withKeys(c.keys, c.keysFor(cond, true)...)
	}
	for _, agg := range needs.Aggs {
		c.addAggregate(agg)
	}
	return c
}

// isJoin reports whether a condition equates values of two tables.
func (t *tables) isJoin(cond algebra.Expr) bool {
	equality := algebra.CallOf(cond, "=")
	if equality == nil || !isPlain(cond) {
		return false
	}
	left, right := t.readBy(equality.Args[0]), t.readBy(equality.Args[1])
	return len(left) == 1 && len(right) == 1 && left[0] != right[0]
}

// isPlain reports whether an expression follows from its row alone.
func isPlain(e algebra.Expr) bool {
	return !algebra.Volatile(e) && !algebra.Contains(e, func(part algebra.Expr) bool {
		_, isSubquery := part.(*algebra.Subquery)
		return isSubquery
	})
}

// keysFor lists the keys from which an expression can be computed.
func (c *candidate) keysFor(e algebra.Expr, inFilter bool) (keys []key) {
	call, isCall := e.(*algebra.Call)
	switch {
	case !c.columns.Touches(e):
		return nil
	case tableColumn(e) != nil:
		return []key{{expr: e}}
	case !isCall:
		for _, column := range algebra.Reads(e) {
			keys = withKeys(keys, c.keysFor(column, inFilter)...)
		}
		return keys
	}
	storable := c.columns.Covers(e) && isPlain(e)
	if moment, grain := views.PeriodOf(e); storable && moment != nil && !isPeriod(moment) {
		return []key{key{expr: moment, bounded: inFilter}.withGrain(grain)}
	}
	for _, arg := range call.Args {
		keys = withKeys(keys, c.keysFor(arg, inFilter)...)
	}
	// A filter's values change from run to run, so no key may hold them.
	if !storable || inFilter && e.Type().Base == schema.Bool && hasLiterals(e) {
		return keys
	}
	allowed := float64(fewValues)
	if hasLiterals(e) {
		allowed = max(allowed, c.mostGroups()/10) // A view with a literal is made only on request.
	}
	if isCalendar(keys) {
		allowed = c.mostGroups()
	}
	whole, parts := []key{{expr: e}}, c.groupsOf(keys)
	if parts > allowed && c.groupsOf(whole) < parts/2 {
		return whole
	}
	return keys
}

func isPeriod(e algebra.Expr) bool {
	moment, _ := views.PeriodOf(e)
	return moment != nil
}

// isCalendar reports whether some keys are just one date or period, which many panels will share.
func isCalendar(keys []key) bool {
	return len(keys) == 1 && (keys[0].grain != views.Instant || keys[0].expr.Type().Kind() == schema.KindDate)
}

// tableColumn returns nil unless an expression is a column as a query names it, which for a TIMESTAMP is in the session's zone.
func tableColumn(e algebra.Expr) *algebra.Column {
	if shifted := algebra.CallOf(e, "in zone"); shifted != nil {
		e = shifted.Args[0]
	}
	column, _ := e.(*algebra.Column)
	return column
}

// addAggregate makes keys of the arguments of an aggregate that cannot be stored, such as COUNT(DISTINCT).
func (c *candidate) addAggregate(agg algebra.Agg) {
	switch _, stored := measureForms[agg.Fn]; {
	case len(agg.Args) == 0:
	case agg.Fn == aggregates.Histogram && algebra.CallOf(agg.Args[0], "bucket") != nil:
		c.addMeasure(measure{agg.Fn, agg.Args[0].(*algebra.Call).Args[0]})
	case agg.Fn == aggregates.DistinctSketch, stored && !agg.Distinct:
		c.addMeasure(measure{agg.Fn, agg.Args[0]})
	default:
		for _, e := range algebra.Exprs(&algebra.Aggregate{Aggs: []algebra.Agg{agg}}) {
			c.keys = withKeys(c.keys, c.keysFor(e, false)...)
		}
	}
}

func (c *candidate) addMeasure(m measure) {
	if m.fn == aggregates.Sum || m.fn == aggregates.Count {
		m.arg = views.Unwidened(m.arg)
		if choice := algebra.CallOf(m.arg, "case"); choice != nil && c.addByArm(m.fn, choice) {
			return
		}
	}
	switch {
	case !c.columns.Covers(m.arg) || !c.columns.Touches(m.arg) || !isPlain(m.arg):
		c.keys = withKeys(c.keys, c.keysFor(m.arg, false)...)
	case m.fn != aggregates.Count || !m.arg.Type().NotNull:
		c.measures = withMeasures(c.measures, m)
	}
}

// addByArm makes keys of the conditions of a CASE, unless those have many values. The view then serves other conditions too.
func (c *candidate) addByArm(fn *algebra.Aggregator, choice *algebra.Call) bool {
	var keys []key
	var arms []algebra.Expr
	for i, arg := range choice.Args {
		if isCondition := i%2 == 0 && i < len(choice.Args)-1; isCondition {
			keys = withKeys(keys, c.keysFor(arg, true)...)
		} else {
			arms = append(arms, arg)
		}
	}
	if c.columns.Covers(choice) && c.groupsOf(withKeys(c.keys, keys...)) > c.mostGroups() {
		return false
	}
	c.keys = withKeys(c.keys, keys...)
	for _, arm := range arms {
		c.addMeasure(measure{fn, arm})
	}
	return true
}

// rows takes each join to find one partner for a row of the largest table.
func (c *candidate) rows() float64 { return rowsOf(c.scans[0]) }

func (c *candidate) groups() float64 { return c.groupsOf(c.keys) }

func (c *candidate) groupsOf(keys []key) float64 { return c.tables.groups(keys, c.rows()) }

// mostGroups is the size up to which the candidate counts as small.
func (c *candidate) mostGroups() float64 { return min(fewGroups, c.rows()/10) }

// refine shortens each bounded period to a day, or else to a month, if the view stays small.
func (c *candidate) refine() {
	for _, grain := range []views.Grain{views.Month, views.Day} {
		for _, k := range c.keys {
			finer := withKeys(c.keys, k.withGrain(grain))
			if k.bounded && c.groupsOf(finer) <= c.mostGroups() {
				c.keys = finer
			}
		}
	}
}

// merged serves the queries of both. It is nil unless they join the same tables in the same way.
func (c *candidate) merged(other *candidate) *candidate {
	if c.zone != other.zone || !slices.Equal(c.scans, other.scans) || !hasJoins(c.joins, other.joins) || !hasJoins(other.joins, c.joins) {
		return nil
	}
	both := *c
	both.keys, both.measures = withKeys(c.keys, other.keys...), withMeasures(c.measures, other.measures...)
	return &both
}

func hasJoins(joins, wanted []algebra.Expr) bool {
	return algebra.All(wanted, func(cond algebra.Expr) bool {
		sides := cond.(*algebra.Call).Args
		return slices.ContainsFunc(joins, func(join algebra.Expr) bool {
			own := join.(*algebra.Call).Args
			return algebra.Equal(own[0], sides[0]) && algebra.Equal(own[1], sides[1]) ||
				algebra.Equal(own[0], sides[1]) && algebra.Equal(own[1], sides[0])
		})
	})
}

// storedMeasures leaves out the extremes of keys, which need no column, and would cost a scan when they are deleted.
func (c *candidate) storedMeasures() []measure {
	return slices.DeleteFunc(slices.Clone(c.measures), func(m measure) bool {
		isKey := slices.ContainsFunc(c.keys, func(k key) bool { return algebra.Equal(k.value(), m.arg) })
		return isKey && (m.fn == aggregates.Min || m.fn == aggregates.Max)
	})
}

// exprs lists all that the view's query computes.
func (c *candidate) exprs() []algebra.Expr {
	keys := algebra.Map(c.keys, func(k key) algebra.Expr { return k.expr })
	return slices.Concat(c.joins, keys, algebra.Map(c.measures, func(m measure) algebra.Expr { return m.arg }))
}

// settingPositions says which argument of a function is a unit or the session's zone.
var settingPositions = map[string]int{
	"extract": 0, "timestampdiff": 0, "date_trunc": 0, "date_add": 2, "date_sub": 2, "in zone": 1, "from_unixtime": 1, "unix_timestamp": 1,
}

// hasLiterals reports whether an expression holds a constant that could tell of a query. NULL, 0 and 1 do not.
func hasLiterals(e algebra.Expr) bool {
	switch e := e.(type) {
	case *algebra.Call:
		setting, hasSetting := settingPositions[e.Fn.Name]
		for i, arg := range e.Args {
			if (!hasSetting || i != setting) && hasLiterals(arg) {
				return true
			}
		}
	case *algebra.Const:
		return !e.Value.IsNull() && !isNumber(e.Value, 0) && !isNumber(e.Value, 1)
	}
	return false
}

func isNumber(v schema.Value, n int64) bool {
	if v.Kind() == schema.KindFloat {
		return v.Float() == float64(n)
	}
	return v.Kind().Exact() && schema.Compare(v, schema.IntValue(n), 0) == 0
}
