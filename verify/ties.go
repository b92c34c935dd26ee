package verify

import (
	"errors"
	"fmt"
	"iter"
	"slices"
)

// ties has the first rows of a query without its LIMIT, each with the number of its run: the rows whose order the query leaves open.
type ties struct {
	rows spool
	// asked is how many rows MySQL was asked for. If it gave fewer, those are all.
	asked   int
	lastRun int
}

const (
	// A run may go on far past the LIMIT. MySQL is asked for tieMargin more rows, and then for tieGrowth times as many until that is enough.
	tieMargin = 1000
	tieGrowth = 32
)

// compareTies wants each row to lie within a run that MySQL has it in.
func (e *Expectation) compareTies(got *Answer) comparison {
	for wanted := e.outline.Offset + got.rows.count + tieMargin; ; wanted = e.ties.asked * tieGrowth {
		if e.ties == nil || e.ties.asked < wanted {
			if err := e.findTies(wanted); err != nil {
				return comparison{fault: "order: not MySQL's, which cannot list the ties: " + err.Error(), ofRows: true, undecided: true}
			}
		}
		strays, _, err := e.likeness.subtract(e.inRuns(got), e.ties.rows.all(), e.ties.rows.count)
		e.err = errors.Join(e.err, err)
		switch {
		case strays.count == 0 && e.outline.Limited:
			return comparison{allowed: "the ties under LIMIT"}
		case strays.count == 0:
			return comparison{allowed: "the order of ties"}
		}
		// Only the last run can have further rows.
		final := slices.IndexFunc(strays.first, func(stray entry) bool { return stray.Run != e.ties.lastRun })
		if final >= 0 || e.ties.rows.count < e.ties.asked || e.err != nil {
			return comparison{fault: e.misplaced(got, strays.first[max(final, 0)]), ofRows: true}
		}
	}
}

// inRuns gives each row of an answer the run of its position.
func (e *Expectation) inRuns(got *Answer) iter.Seq[entry] {
	return func(yield func(entry) bool) {
		next, stop := iter.Pull(e.ties.rows.all())
		defer stop()
		for range e.outline.Offset {
			if _, more := next(); !more {
				break
			}
		}
		for row := range got.Rows() {
			place, more := next()
			if !more {
				place.Run = e.ties.lastRun + 1
			}
			if !yield(entry{place.Run, row}) {
				return
			}
		}
	}
}

func (e *Expectation) misplaced(got *Answer, stray entry) string {
	position := 0
	for placed := range e.inRuns(got) {
		if placed.Run == stray.Run && slices.Equal(placed.Row, stray.Row) {
			break
		}
		position++
	}
	var instead Row
	skipped := 0
	for instead = range e.Answer.Rows() {
		if skipped == position {
			break
		}
		skipped++
	}
	return fmt.Sprintf("rows: row %d is not MySQL's, nor tied with it\nrouter: %v\nMySQL:  %v", position+1, stray.Row, instead)
}

func (e *Expectation) dropTies() {
	if e.ties != nil {
		e.err = errors.Join(e.err, e.ties.rows.close())
		e.ties = nil
	}
}

// findTies has MySQL break the ties by all columns, upwards and downwards. A run ends wherever the two sequences have held the same rows.
func (e *Expectation) findTies(count int) error {
	e.dropTies()
	upwards, downwards, limit := e.outline.Body, e.outline.Body, fmt.Sprintf(" LIMIT %d", count)
	if !e.outline.Ordered {
		all := e.ask(e.outline.Body + limit)
		if all.Err != nil {
			return errors.Join(all.Err, all.close())
		}
		e.ties = &ties{rows: all.rows, asked: count}
		return nil
	}
	for i := range e.Answer.Names {
		upwards += fmt.Sprintf(", %d", i+1)
		downwards += fmt.Sprintf(", %d DESC", i+1)
	}
	up := e.ask(upwards + limit)
	down := e.ask(downwards + limit)
	defer func() { e.err = errors.Join(e.err, up.close(), down.close()) }()
	switch {
	case up.Err != nil:
		return up.Err
	case down.Err != nil:
		return down.Err
	case up.rows.count != down.rows.count:
		return fmt.Errorf("it gave %d rows and then %d", up.rows.count, down.rows.count)
	}
	e.ties = &ties{asked: count}
	e.ties.number(up, down)
	return nil
}

func (t *ties) number(up, down *Answer) {
	alike := likeness{kinds: up.Kinds, nearFloats: true, anySpelling: true}
	// balance sums the hashes of one sequence's rows, less those of the other's.
	var balance uint64
	var lastUp, lastDown Row
	for u, d := range pairs(up, down) {
		ended := lastUp != nil && balance == 0
		unbroken := ended && alike.sortsAlike(lastUp, lastDown) && alike.sortsAlike(lastUp, u) && alike.sortsAlike(lastUp, d)
		if ended && !unbroken && !alike.partedByLastDigits(lastUp, u) {
			t.lastRun++
		}
		t.rows.add(entry{t.lastRun, u})
		balance += digestOf(alike.fullKey(entry{Row: u})).number() - digestOf(alike.fullKey(entry{Row: d})).number()
		lastUp, lastDown = u, d
	}
}

// sortsAlike reports whether no column breaks the tie of two rows. MySQL does not sort spellings, documents or the ends of long texts.
func (l likeness) sortsAlike(a, b Row) bool {
	const sortedBytes = 256
	sorted := func(row Row) Row {
		row = slices.Clone(row)
		for i, cell := range row {
			row[i].String = cell.String[:min(len(cell.String), sortedBytes)]
			if l.kinds[i] == "json" {
				row[i].String = ""
			}
		}
		return row
	}
	return l.same(sorted(a), sorted(b))
}

// partedByLastDigits reports whether two rows have floats that another order of summing could swap.
func (l likeness) partedByLastDigits(a, b Row) bool {
	x, y := l.floats(a), l.floats(b)
	for i := range min(len(x), len(y)) {
		if x[i] != y[i] && near(x[i], y[i]) {
			return true
		}
	}
	return false
}
