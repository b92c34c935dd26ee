package txn_test

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"kintsugi/meta"
	"kintsugi/schema"
	"kintsugi/testenv"
	"kintsugi/txn"
)

func pause() { time.Sleep(20 * time.Millisecond) }

func TestDuplicateOnOneShardUndoesAll(t *testing.T) {
	r := open(t, testenv.NewCluster(t, "mpe", "tables:\n  a: {modulo: id}\n  words: {shard: s3}").Path)
	a, vacant := r.create(pairs(t, "a")), r.create(pairs(t, "vacant"))
	words := r.create(define(t, "CREATE TABLE words (id INT PRIMARY KEY, word VARCHAR(20), UNIQUE KEY once (word))"))
	check(t, errors.Join(r.insert(a, 1, 3, "first"), r.insert(words, 1, 1, "Émile")))
	before := r.state()
	wantError(t, r.insert(words, 2, 2, "emile"), "Duplicate entry 'emile' for key 'words.once'")
	for _, limit := range []int{1 << 20, 1000} {
		txn.HoldAtMost(t, limit)
		for id := 1; id <= 3; id++ {
			for _, table := range []*schema.Table{a, vacant} {
				err := r.write(func(ctx context.Context, w *txn.Write) error {
					return errors.Join(w.Insert(ctx, table, rows(a, 10, 300, "more")), w.Insert(ctx, table, rows(a, id, id, "again")), w.Insert(ctx, table, rows(a, id, id, "again")))
				})
				if !schema.HasCode(err, schema.ErrDuplicate) || strings.Contains(err.Error(), meta.ReservedPrefix) {
					t.Fatalf("got %v, want a duplicate", err)
				}
				wantError(t, err, fmt.Sprintf("Duplicate entry '%d' for key '%s.PRIMARY'", id, table.Name))
				wantEqual(t, r.state(), before)
			}
		}
	}
}

func TestRollBackToMark(t *testing.T) {
	txn.HoldAtMost(t, 1000)
	r := open(t, testenv.NewCluster(t, "pe", "").Path)
	a := r.create(pairs(t, "a"))
	check(t, r.write(func(ctx context.Context, w *txn.Write) error {
		w.Mark()
		check(t, w.Insert(ctx, a, rows(a, 1, 2, "kept")))
		mark := w.Mark()
		check(t, errors.Join(w.Clear(a), w.Insert(ctx, a, rows(a, 1, 500, "undone"))))
		w.RollBackTo(mark)
		return w.Upsert(ctx, a, rows(a, 2, 3, "last"))
	}))
	wantEqual(t, r.stored("a"), []string{"1 kept", "2 last", "3 last"})
}

// Two routers add to counters that lie on two shards. No step may be lost, and no id given out twice.
func TestTwoRouters(t *testing.T) {
	path := testenv.NewCluster(t, "mp", "tables:\n  counters: {modulo: id}").Path
	routers := []*rig{open(t, path), open(t, path)}
	counters := routers[0].create(pairs(t, "counters"))
	log := routers[0].create(define(t, "CREATE TABLE log (id INT AUTO_INCREMENT PRIMARY KEY, name VARCHAR(20))"))
	check(t, routers[0].insert(counters, 1, 2, "0"))
	step := func(ctx context.Context, w *txn.Write) error {
		if err := w.Lock(ctx, "counters", "log"); err != nil {
			return err
		}
		found, err := w.Find(ctx, counters, []int{0}, rows(counters, 1, 2, ""))
		if err != nil || found[0][1] != found[1][1] {
			return fmt.Errorf("found %v: %w", found, err)
		}
		n, _ := strconv.Atoi(found[0][1].Text())
		id, err := w.NextID(ctx, log, schema.Value{}, 1)
		return errors.Join(err, w.Upsert(ctx, counters, rows(counters, 1, 2, strconv.Itoa(n+1))), w.Insert(ctx, log, rows(log, int(id), int(id), "")))
	}
	var group sync.WaitGroup
	for i := range 4 {
		group.Go(func() {
			for range 10 {
				if err := routers[i%2].write(step); err != nil {
					t.Error(err)
				}
			}
		})
	}
	group.Wait()
	wantEqual(t, routers[1].stored("counters"), []string{"1 40", "2 40"})
	wantEqual(t, len(routers[1].stored("log")), 40)

	check(t, routers[0].write(func(ctx context.Context, w *txn.Write) error { return w.DDL().Drop(ctx, "counters") }))
	routers[0].create(define(t, "CREATE TABLE counters (id BIGINT PRIMARY KEY, other INT)"))
	// The second router may have looked at the catalog between the two.
	wantEqual(t, schema.HasCode(routers[1].insert(counters, 5, 9, "stale"), txn.ErrChanged, schema.ErrNoSuchTable), true)
}

func TestLease(t *testing.T) {
	for _, layout := range []string{"mp", "pm"} {
		path := testenv.NewCluster(t, layout, "").Path
		one, two := open(t, path), open(t, path)
		a := one.create(pairs(t, "a"))
		two.Tick(t.Context())
		advance := func(r *rig, lease *txn.Lease, first int) error {
			return r.write(func(ctx context.Context, w *txn.Write) error {
				w.Advance(lease, []byte{0, byte(first)})
				return w.Insert(ctx, a, rows(a, first, first+9, "change"))
			})
		}
		first, err := one.Lease(t.Context(), "feed")
		check(t, err)
		wantEqual(t, first.Position(), nil)
		_, err = two.Lease(t.Context(), "feed")
		wantEqual(t, schema.HasCode(err, schema.ErrLockTimeout), true)
		check(t, advance(one, first, 10))
		wantError(t, advance(one, first, 15), "Duplicate")

		first.Sever()
		second, err := two.Lease(t.Context(), "feed")
		check(t, err)
		wantEqual(t, second.Position(), []byte{0, 10})
		wantEqual(t, schema.HasCode(advance(one, first, 20), txn.ErrLeaseLost), true)
		check(t, advance(two, second, 20))
		wantEqual(t, len(two.stored("a")), 20)
		second.Release()
	}
}

func TestDDLWaitsForReaders(t *testing.T) {
	r := open(t, testenv.NewCluster(t, "ee", "").Path)
	a := r.create(pairs(t, "a"))
	reading, err := r.Read(t.Context(), []*schema.Table{a})
	check(t, err)
	drop := func(ctx context.Context) error {
		w := r.Begin()
		return errors.Join(w.DDL().Drop(ctx, "a"), w.Commit(ctx))
	}
	brief, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	wantError(t, drop(brief), "deadline")
	reading.Done()
	check(t, drop(t.Context()))
	_, err = r.Read(t.Context(), []*schema.Table{a})
	wantEqual(t, schema.HasCode(err, txn.ErrChanged), true)
}

func TestStalledCommitHoldsUpOnlyItsTables(t *testing.T) {
	r := open(t, testenv.NewCluster(t, "ee", "").Path)
	a, b := r.create(pairs(t, "a")), r.create(pairs(t, "b"))
	early, err := r.Read(t.Context(), []*schema.Table{a})
	check(t, err)
	stalled, resume, done := make(chan struct{}), make(chan struct{}), make(chan error)
	r.faults.instead = func() { close(stalled); <-resume }
	r.faults.arm(afterDecision, true)
	go func() { done <- r.insert(a, 1, 20, "slow") }()
	<-stalled

	r.served.Gate.RLock()
	wantError(t, early.Check(), "stalled")
	r.served.Gate.RUnlock()
	brief, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err = r.Read(brief, []*schema.Table{b})
	check(t, err)
	_, err = r.Read(brief, []*schema.Table{a})
	wantError(t, err, "deadline")
	close(resume)
	check(t, <-done)
	wantEqual(t, len(r.stored("a")), 20)
}
