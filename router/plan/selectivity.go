package plan

import (
	"slices"

	"kintsugi/algebra"
	"kintsugi/algebra/functions"
	"kintsugi/algebra/props"
	"kintsugi/schema"
)

// guessedShare is the share of rows that pass a condition of which nothing is known.
const guessedShare = 1.0 / 3

func filterProfile(filter *algebra.Filter, input *profile) *profile {
	rows := sampleOf(filter.Input)
	shares := algebra.Map(filter.Conds, func(cond algebra.Expr) float64 { return rows.share(cond, input) })
	kept := 1.0
	for _, share := range shares {
		kept *= share
	}
	// The sample also shows how conditions depend on each other, where enough of it passes them all.
	if hits := rows.passedAll(); hits >= fewHits {
		kept = hits / float64(rows.size) * rows.untried
	}
	shape := &profile{input.rows * kept, make(map[*algebra.Column]columnProfile, len(input.columns))}
	if props.Unique(filter, nil) {
		shape.rows = 1
	}
	for column, c := range input.columns {
		own := 1.0
		for i, cond := range filter.Conds {
			if r := props.RestrictionOf(cond); r.Column == column && (r.Operator == "=" || r.Operator == "in") {
				own = min(own, float64(len(r.Values))/c.domain)
			} else if reads := algebra.Reads(cond); len(reads) == 1 && reads[0] == column {
				own *= shares[i]
			}
		}
		own = min(max(own, kept, 1/c.domain), 1)
		c.distinct = max(c.distinct*own, 1)
		c.domain = max(c.domain*own, 1)
		c = c.afterSampling(input.rows*own, kept/own)
		if c.table == input {
			c.table = shape
		}
		shape.columns[column] = c
	}
	return shape
}

// fewHits is the least count in a sample that says something about a share.
const fewHits = 4

// sample tries conditions on a table's sampled rows.
type sample struct {
	size    int
	columns map[*algebra.Column]schema.ColumnStatistics
	// failed marks the rows that failed some condition, and untried is the share that passes those that were not tried.
	failed  []bool
	untried float64
}

func sampleOf(r algebra.Rel) *sample {
	s := &sample{untried: 1}
	if scan, ok := r.(*algebra.Scan); ok && statisticsOf(scan.Table) != nil {
		s.columns = make(map[*algebra.Column]schema.ColumnStatistics, len(scan.Cols))
		for i, column := range scan.Cols {
			if column == scan.ShardColumn() {
				continue
			}
			s.columns[column] = scan.Table.Stats.Columns[scan.Ordinals[i]]
			s.size = max(s.size, len(s.columns[column].Sample))
		}
	}
	return s
}

func (s *sample) passedAll() (hits float64) {
	for _, failed := range s.failed {
		if !failed {
			hits++
		}
	}
	return hits
}

func (s *sample) share(cond algebra.Expr, input *profile) float64 {
	const largestTried, manyValues = 200, 500
	guess := input.share(cond)
	if r := props.RestrictionOf(cond); r.Operator == "=" && input.columns[r.Column].domain > manyValues {
		// A lookup must be planned quickly, and a sample would hardly hold its value.
		for _, hot := range s.columns[r.Column].Hot {
			if r.Values[0].Type().KeyFamily() == r.Column.T.KeyFamily() &&
				schema.Compare(hot.Value, r.Values[0].(*algebra.Const).Value, r.Column.T.Collation) == 0 {
				guess = hot.Share
			}
		}
	} else if s.size > 0 && !props.Immovable(cond) && !props.LargerThan(cond, largestTried) &&
		algebra.All(algebra.Reads(cond), func(c *algebra.Column) bool { return len(s.columns[c].Sample) == s.size }) {
		hits := s.try(cond)
		if hits < fewHits && input.rows > float64(s.size) {
			return min(guess, (hits+0.5)/float64(s.size))
		}
		return max(hits, 0.5) / float64(s.size)
	}
	s.untried *= guess
	return guess
}

func (s *sample) try(cond algebra.Expr) (hits float64) {
	if s.failed == nil {
		s.failed = make([]bool, s.size)
	}
	reads := algebra.Reads(cond)
	values := algebra.Map(reads, func(c *algebra.Column) []schema.Value { return s.columns[c].Sample })
	// Texts are slow to compare and few are different, so each is tried once.
	verdicts := map[string]bool{}
	row := 0
	cell := func(c *algebra.Column) schema.Value { return values[slices.Index(reads, c)][row] }
	for ; row < s.size; row++ {
		var passes, known bool
		text := len(reads) == 1 && values[0][row].Kind() == schema.KindText
		if text {
			passes, known = verdicts[values[0][row].Text()]
		}
		if !known {
			v, err := functions.EvalOn(cond, cell)
			passes = err == nil && props.IsTrue(v)
			if text {
				verdicts[values[0][row].Text()] = passes
			}
		}
		if passes {
			hits++
		} else {
			s.failed[row] = true
		}
	}
	return hits
}

// share guesses how many rows pass a condition, from the numbers of distinct values alone.
func (shape *profile) share(cond algebra.Expr) float64 {
	call, ok := cond.(*algebra.Call)
	if !ok {
		return 0.5
	}
	r := props.RestrictionOf(cond)
	if r.Column != nil && shape.columns[r.Column].totals != nil && props.IsInequality(r.Operator) {
		return shape.columns[r.Column].totals.share(r.Operator, r.Values[0].(*algebra.Const).Value)
	}
	if share, ok := chanceOf(call); ok {
		return share
	}
	equal := func() float64 { return 1 / max(shape.of(call.Args[0]).domain, shape.of(call.Args[1]).domain, 1) }
	switch call.Fn.Name {
	case "and":
		passed := 1.0
		for _, arg := range call.Args {
			passed *= shape.share(arg)
		}
		return passed
	case "or":
		failed := 1.0
		for _, arg := range call.Args {
			failed *= 1 - shape.share(arg)
		}
		return 1 - failed
	case "not":
		return max(1-shape.share(call.Args[0]), 0.1)
	case "=", "<=>":
		return equal()
	case "<>":
		return max(1-equal(), 0.5)
	case "in":
		return min(float64(len(call.Args)-1)*equal(), 1)
	case "is null":
		return max(shape.of(call.Args[0]).nulls, 0.05)
	case "is not null":
		return max(1-shape.of(call.Args[0]).nulls, 0.05)
	case "like", functions.TextIndexFunction:
		return 0.1
	}
	return guessedShare
}
