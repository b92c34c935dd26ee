package txn_test

import (
	"context"
	"errors"
	"testing"

	"kintsugi/testenv"
	"kintsugi/txn"
)

// The second shard is lost after the decision, and the application writes there before it is back.
func TestApplicationGetsInTheWayOfRecovery(t *testing.T) {
	for _, layout := range []string{"mp", "pm"} {
		cluster := testenv.NewCluster(t, layout, "tables:\n  a: {modulo: id, writable: true}")
		for _, shard := range cluster.Shards {
			shard.Exec(t, "CREATE TABLE a (id INT PRIMARY KEY, name VARCHAR(20))")
		}
		r := open(t, cluster.Path)
		a, _, err := r.Catalog().Table("a")
		check(t, err)
		insert := func(ctx context.Context, w *txn.Write) error { return w.Insert(ctx, a, rows(a, 4, 5, "new")) }
		update := func(ctx context.Context, w *txn.Write) error {
			unchanged, err := w.LockRows(ctx, a, txn.Image{Key: []int{0}, Columns: []int{0, 1}, Rows: rows(a, 2, 3, "old")})
			wantEqual(t, unchanged, true)
			return errors.Join(err, w.Update(ctx, a, []int{1}, rows(a, 2, 3, "new")))
		}
		// The second update reads what the first has written.
		updateTwice := func(ctx context.Context, w *txn.Write) error {
			check(t, update(ctx, w))
			check(t, w.Flush(ctx))
			unchanged, err := w.LockRows(ctx, a, txn.Image{Key: []int{0}, Columns: []int{0, 1}, Rows: rows(a, 2, 3, "new")})
			wantEqual(t, unchanged, true)
			return errors.Join(err, w.Update(ctx, a, []int{1}, rows(a, 2, 3, "newer")))
		}
		truncate := func(ctx context.Context, w *txn.Write) error { return w.DDL().Truncate(ctx, "a") }
		cutOff := func(do work, meanwhile string) {
			check(t, r.write(func(ctx context.Context, w *txn.Write) error {
				return errors.Join(w.Clear(a), w.Insert(ctx, a, rows(a, 2, 3, "old")))
			}))
			r.faults.loseAtCommit("s2")
			check(t, r.write(do))
			cluster.Shards[1].Exec(t, meanwhile)
			r.faults.heal()
			check(t, r.restart())
		}
		for _, c := range []struct {
			do                       work
			meanwhile, cause, detail string
			remedy                   txn.Remedy
			want                     []string
		}{
			{insert, "INSERT INTO a VALUES (5, 'app')", "uplicate", "`id` = 5, `name` = 'new'", txn.Discard, []string{"2 old", "3 old", "4 new", "5 app"}},
			{update, "UPDATE a SET name = 'app'", "has since changed the row", "`id` = 3, `name` = 'new'", txn.Discard, []string{"2 new", "3 app"}},
			{update, "UPDATE a SET name = 'app'", "has since changed the row", "`id` = 3, `name` = 'new'", txn.Apply, []string{"2 new", "3 new"}},
			{truncate, "INSERT INTO a VALUES (7, 'app')", "by a condition", "", txn.Apply, nil},
		} {
			cutOff(c.do, c.meanwhile)
			wantError(t, r.Catalog().Faults()["a"], "shard s2", c.cause, "kintsugi_settle")
			for _, remedy := range []txn.Remedy{txn.ListOnly, c.remedy} {
				wantEqual(t, r.StuckWrites(), 1)
				pending, err := r.Settle(t.Context(), "a", remedy)
				check(t, err)
				wantEqual(t, len(pending), 1)
				if c.detail != "" {
					wantEqual(t, pending[0].Detail, c.detail)
				}
			}
			wantEqual(t, r.StuckWrites(), 0)
			check(t, r.restart())
			wantEqual(t, r.stored("a"), c.want)
		}

		cutOff(update, "INSERT INTO a VALUES (7, 'app')")
		wantEqual(t, r.stored("a"), []string{"2 new", "3 new", "7 app"})
		cutOff(updateTwice, "INSERT INTO a VALUES (7, 'app')")
		wantEqual(t, r.stored("a"), []string{"2 newer", "3 newer", "7 app"})
		cutOff(insert, "INSERT INTO a VALUES (5, 'app')")
		cluster.Shards[1].Exec(t, "DELETE FROM a WHERE id = 5")
		r.Tick(t.Context())
		wantEqual(t, r.stored("a"), []string{"2 old", "3 old", "4 new", "5 new"})
	}
}
