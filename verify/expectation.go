package verify

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"kintsugi/router/parse"
)

// Expectation is MySQL's answer to a query, with the freedom that the query leaves.
type Expectation struct {
	Answer *Answer

	outline  *parse.Outline
	likeness likeness
	ask      func(query string) *Answer
	// ties is nil until an answer has come in another order.
	ties *ties
	// err is the first failure of a temporary file.
	err error
}

// Expect asks MySQL a query. Ask is kept, to learn the query's ties if an answer comes in another order.
func Expect(query string, mode parse.Mode, ask func(query string) *Answer) *Expectation {
	outline, err := parse.OutlineOf(query, mode)
	if err != nil {
		outline, _ = parse.OutlineOf("", mode) // MySQL refuses such a query, and an error has no order.
	}
	answer := ask(query)
	alike := likeness{kinds: answer.Kinds, nearFloats: true, anySpelling: picksSpelling(outline)}
	return &Expectation{Answer: answer, outline: outline, likeness: alike, ask: ask}
}

// picksSpelling finds the operations in which one of several equal texts stands for all.
func picksSpelling(o *parse.Outline) bool {
	phrases := []string{"group by", "distinct", "distinctrow", "union", "intersect", "except", "over"}
	return o.LimitsWithin || slices.ContainsFunc(phrases, o.Has) || firstCall(o, "min", "max", "any_value", "group_concat") != ""
}

// Fault says how an answer is not one that MySQL may give, or is "". Its first word is the kind of fault.
func (e *Expectation) Fault(got *Answer) string {
	fault := e.compare(got).fault
	if err := errors.Join(e.err, e.Answer.rows.err, got.rows.err); err != nil {
		return "files: " + err.Error()
	}
	return fault
}

// comparison is how an answer stands to MySQL's.
type comparison struct {
	fault string
	// ofRows says that the columns agree, and the fault lies in the rows or their order.
	ofRows bool
	// undecided says that MySQL could not tell whether it is a fault.
	undecided bool
	// allowed names the freedom that an answer without a fault has used, if any.
	allowed string
}

func (e *Expectation) compare(got *Answer) comparison {
	want := e.Answer
	switch {
	case got.ErrorNumber() != want.ErrorNumber():
		return comparison{fault: fmt.Sprintf("error:\nrouter: %s\nMySQL:  %s", got.outcome(), want.outcome())}
	case want.Err != nil:
		return comparison{}
	case !slices.Equal(got.Names, want.Names):
		return comparison{fault: fmt.Sprintf("names:\nrouter: %q\nMySQL:  %q", got.Names, want.Names)}
	case !slices.Equal(got.Kinds, want.Kinds):
		return comparison{fault: "types:" + differingKinds(got, want)}
	}
	return e.compareRows(got)
}

func (a *Answer) outcome() string {
	if a.Err != nil {
		return a.Err.Error()
	}
	return rowCount(a.rows.count)
}

func rowCount(count int) string {
	if count == 1 {
		return "1 row"
	}
	return fmt.Sprintf("%d rows", count)
}

func differingKinds(got, want *Answer) (lines string) {
	for i, name := range want.Names {
		if got.Kinds[i] != want.Kinds[i] {
			lines += fmt.Sprintf("\n%q is %s on the router, and %s on MySQL", name, got.Kinds[i], want.Kinds[i])
		}
	}
	return lines
}

func (e *Expectation) compareRows(got *Answer) comparison {
	want, exact := e.Answer, likeness{kinds: e.Answer.Kinds}
	switch {
	case exact.inSequence(got, want):
		return comparison{}
	case e.likeness.inSequence(got, want):
		return comparison{allowed: e.likeness.freedoms()}
	}
	extra, missing, err := e.likeness.subtract(got.rows.all(), want.rows.all(), max(got.rows.count, want.rows.count))
	e.err = errors.Join(e.err, err)
	sameRows := extra.count+missing.count == 0
	switch {
	case sameRows && !e.outline.Ordered:
		return comparison{allowed: "the order of rows"}
	case sameRows || e.outline.Limited && got.rows.count == want.rows.count:
		return e.compareTies(got)
	}
	fault := fmt.Sprintf("rows: %d on the router, and %d on MySQL", got.rows.count, want.rows.count)
	return comparison{fault: fault + extra.lines("only the router has") + missing.lines("only MySQL has"), ofRows: true}
}

func (u unmatched) lines(heading string) (lines string) {
	for _, e := range u.first {
		lines += fmt.Sprintf("\n%s %v", heading, e.Row)
	}
	if more := u.count - len(u.first); more > 0 {
		lines += fmt.Sprintf(" and %d more", more)
	}
	return lines
}

func (l likeness) inSequence(a, b *Answer) bool {
	if a.rows.count != b.rows.count {
		return false
	}
	for x, y := range pairs(a, b) {
		if !l.same(x, y) {
			return false
		}
	}
	return true
}

// freedoms names the ways in which rows that are alike may differ.
func (l likeness) freedoms() string {
	var names []string
	if slices.Contains(l.kinds, "float") {
		names = append(names, "the last digits of floats")
	}
	if l.anySpelling && slices.Contains(l.kinds, "text") {
		names = append(names, "the spelling of equal texts")
	}
	if l.anyListOrder {
		names = append(names, "the order within a list")
	}
	return strings.Join(names, " or ")
}

func (e *Expectation) close() error {
	e.dropTies()
	return errors.Join(e.err, e.Answer.close())
}
