package activity

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"kintsugi/algebra"
	"kintsugi/router/parse"
)

var (
	heavy = &algebra.Plan{Stages: []*algebra.Stage{{Root: algebra.OneRow(), Rows: 1e6}}}
	light = &algebra.Plan{Stages: []*algebra.Stage{{Root: algebra.OneRow(), Rows: 1}}}
)

func see(t *testing.T, j *Journal, sql string, ran *algebra.Plan, r Record) {
	t.Helper()
	parsed, err := parse.Statement(sql, parse.Mode{})
	if err != nil {
		t.Fatal(err)
	}
	j.shapes.observe(Query{Parsed: parsed}, &r, ran)
}

func TestAShapeKeepsItsLatestDifferentQueries(t *testing.T) {
	j := NewJournal(nil, 0)
	for _, n := range []int{1, 2, 3, 4, 3, 3} {
		see(t, j, fmt.Sprint("SELECT a FROM t WHERE b > ", n), heavy, Record{Took: 3 * time.Second, Queued: time.Second})
	}
	shapes := j.Shapes()
	if len(shapes) != 1 || shapes[0].Runs != 6 || shapes[0].Time != 12*time.Second {
		t.Fatalf("got %+v", shapes)
	}
	bounds := algebra.Map(shapes[0].Examples, func(e Example) string { return e.Text[len(e.Text)-1:] })
	if !slices.Equal(bounds, []string{"2", "4", "3"}) {
		t.Errorf("the examples have the bounds %v", bounds)
	}
}

func TestShapesAreBounded(t *testing.T) {
	j := NewJournal(nil, 0)
	const regular = "SELECT a FROM regular"
	for n := range 2 * mostShapes {
		see(t, j, fmt.Sprint("SELECT a FROM t", n), heavy, Record{})
		see(t, j, regular, heavy, Record{})
	}
	shapes := j.Shapes()
	if last := shapes[len(shapes)-1]; len(shapes) != mostShapes || last.Examples[0].Text != regular || last.Runs != 2*mostShapes {
		t.Errorf("got %d shapes, and last %+v", len(shapes), last)
	}
}

func TestSomeQueriesHaveNoShape(t *testing.T) {
	j := NewJournal(nil, 0)
	see(t, j, "SELECT a FROM lookup", light, Record{})
	see(t, j, "SELECT a FROM cached", nil, Record{})
	see(t, j, "SELECT a FROM row_rule", heavy, Record{PlanConcealed: true})
	see(t, j, "SELECT '"+strings.Repeat("long", longestText)+"'", heavy, Record{})
	if shapes := j.Shapes(); len(shapes) > 0 {
		t.Errorf("got %.200v", shapes)
	}
}
