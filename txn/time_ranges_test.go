package txn_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"kintsugi/backends"
	"kintsugi/schema"
	"kintsugi/shardmap"
	"kintsugi/testenv"
	"kintsugi/txn"
)

func (r *rig) ranges(name schema.Name) (spelled string) {
	r.t.Helper()
	states, err := r.RangeStates(r.t.Context(), r.Catalog().Lookup(name))
	check(r.t, err)
	for _, state := range states {
		spelled += fmt.Sprintln(state.Shard, state.Spans())
	}
	return spelled
}

// insertAged adds a dozen rows for each age in years.
func (r *rig) insertAged(ctx context.Context, w *txn.Write, name schema.Name, ages ...int) error {
	table := r.Catalog().Lookup(name).Schema
	builder := backends.NewBuilder(table.Types())
	for id := range 12 * len(ages) {
		day := schema.PeriodYear.Add(schema.DayOf(time.Now()), -ages[id/12])
		builder.AppendRow([]schema.Value{schema.IntValue(int64(id)), schema.DateValue(int64(day))})
	}
	return w.Insert(ctx, table, builder.Flush())
}

func (r *rig) fillAged(name schema.Name, ages ...int) {
	r.t.Helper()
	check(r.t, r.write(func(ctx context.Context, w *txn.Write) error { return r.insertAged(ctx, w, name, ages...) }))
}

func (r *rig) createByYear(name string) {
	r.t.Helper()
	table := define(r.t, "CREATE TABLE "+name+" (id INT, at DATE, PRIMARY KEY (id, at))")
	placement := shardmap.Placement{Key: "id", By: schema.TimeRanges{Period: schema.PeriodYear, Column: "at"}}
	check(r.t, r.write(func(ctx context.Context, w *txn.Write) error {
		return w.DDL().Create(ctx, table, placement.Over(r.topology.ShardNames()), 0)
	}))
}

// A load goes through a shadow, and a pipeline's copy, which sets a mark, does not.
func TestOnlyTheFirstLargeWriteMakesRanges(t *testing.T) {
	r := open(t, testenv.NewCluster(t, "pma", "").Path)
	txn.HoldAtMost(t, 1)
	for _, name := range []schema.Name{"loaded", "copied"} {
		r.createByYear(string(name))
		fill := func(wantDue int, ages ...int) {
			t.Helper()
			check(t, r.write(func(ctx context.Context, w *txn.Write) error {
				if name == "copied" {
					w.Mark()
				}
				if err := w.Lock(ctx, name); err != nil {
					return err
				}
				for _, age := range ages {
					if err := r.insertAged(ctx, w, name, age); err != nil {
						return err
					}
				}
				return nil
			}))
			states, err := r.RangeStates(t.Context(), r.Catalog().Lookup(name))
			check(t, err)
			for _, state := range states {
				if len(state.Spans()) != 3 || len(state.Due) != wantDue {
					t.Errorf("%s has %v on shard %d, and lacks %v", name, state.Spans(), state.Shard, state.Due)
				}
			}
		}
		fill(0, 4, 2, 3)
		fill(2, 5, 6)
		wantEqual(t, len(r.stored(name)), 60)
	}
}

// TestRangesChangeWholeOrNotAtAll loses the router at each step of a commit that drops two ranges, deletes late rows, and moves others.
func TestRangesChangeWholeOrNotAtAll(t *testing.T) {
	layouts := []string{"pme"}
	if testenv.Long() {
		layouts = append(layouts, "mpe", "eap", "amp")
	}
	for _, layout := range layouts {
		r := open(t, testenv.NewCluster(t, layout, "tables: {kept: {hash: id, by: {year: at}, retain: 3 years}}").Path)
		update := func(name schema.Name) error {
			return r.write(func(ctx context.Context, w *txn.Write) error { return w.DDL().UpdateRanges(ctx, name) })
		}
		reset := func() {
			r.createByYear("aside")
			r.fillAged("aside", 1, 6, 8)
			check(t, update("aside"))
			check(t, r.write(func(ctx context.Context, w *txn.Write) error {
				return w.DDL().Rename(ctx, map[schema.Name]schema.Name{"aside": "kept"})
			}))
			r.fillAged("kept", 2, 5)
		}
		drop := func() {
			check(t, r.write(func(ctx context.Context, w *txn.Write) error { return w.DDL().Drop(ctx, "kept") }))
		}
		reset()
		check(t, update("kept"))
		wantEqual(t, len(r.stored("kept")), 24)
		after, seen := r.state(), map[int]int{}
		drop()
		reset()
		for step, blown := 1, true; blown; step++ {
			r.faults.arm(step, false)
			err := update("kept")
			r.closeStore()
			blown = r.faults.heal()
			check(t, r.restart())
			rows := len(r.stored("kept"))
			seen[rows]++
			switch {
			case rows == 60 && err != nil:
			case r.state() != after || err != nil && !schema.HasCode(err, txn.ErrInDoubt):
				t.Fatalf("%s: a fault at step %d gave %v, and left:\n%s\nwant:\n%s", layout, step, err, r.state(), after)
			default:
				drop()
				reset()
			}
		}
		if seen[60] < 2 || seen[24] < 2 {
			t.Errorf("%s: the faults did not fall on both sides of the decision: %v", layout, seen)
		}
	}
}
