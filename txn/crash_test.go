package txn_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"kintsugi/backends/connect"
	"kintsugi/config"
	"kintsugi/schema"
	"kintsugi/testenv"
	"kintsugi/txn"
)

type work = func(context.Context, *txn.Write) error

// scenario is a write, and another that takes it back. The cluster starts with rows in a and b, and none in vacant.
type scenario struct {
	name     string
	spills   bool
	do, undo work
}

func scenarios(t testing.TB) []scenario {
	a, b, vacant := pairs(t, "a"), pairs(t, "b"), pairs(t, "vacant")
	alter := func(sql string) work {
		table := define(t, sql)
		return func(ctx context.Context, w *txn.Write) error {
			return w.DDL().Alter(ctx, txn.Alteration{Table: table, Refill: func(rows arrow.RecordBatch) error { return w.Insert(ctx, table, rows) }})
		}
	}
	change := func(ctx context.Context, w *txn.Write) error {
		return errors.Join(w.Upsert(ctx, a, rows(a, 5, 30, "new")), w.Delete(ctx, a, rows(a, 1, 3, "")), w.Insert(ctx, b, rows(b, 50, 60, "new")))
	}
	restore := func(ctx context.Context, w *txn.Write) error {
		return errors.Join(w.Clear(a), w.Clear(b), w.Clear(vacant), w.Insert(ctx, a, rows(a, 1, 20, "a")), w.Insert(ctx, b, rows(b, 1, 20, "b")))
	}
	create := func(ctx context.Context, w *txn.Write) error {
		if err := w.DDL().CreateListed(ctx, pairs(t, "fresh")); err != nil {
			return err
		}
		return w.Insert(ctx, pairs(t, "fresh"), rows(a, 1, 20, "fresh"))
	}
	swap := func(ctx context.Context, w *txn.Write) error {
		return w.DDL().Rename(ctx, map[schema.Name]schema.Name{"a": "b", "b": "a"})
	}
	original := alter("CREATE TABLE a (id INT PRIMARY KEY, name VARCHAR(20), KEY by_name (name))")
	return []scenario{
		{"rows", false, change, restore},
		{"spilled rows", true, change, restore},
		{"load", true, func(ctx context.Context, w *txn.Write) error {
			return w.Insert(ctx, vacant, rows(a, 1, 200, "loaded"))
		}, restore},
		{"create", false, create, func(ctx context.Context, w *txn.Write) error { return w.DDL().Drop(ctx, "fresh") }},
		{"drop", false, func(ctx context.Context, w *txn.Write) error { return w.DDL().Drop(ctx, "vacant") },
			func(ctx context.Context, w *txn.Write) error { return w.DDL().CreateListed(ctx, vacant) }},
		{"truncate", false, func(ctx context.Context, w *txn.Write) error { return w.DDL().Truncate(ctx, "a") }, restore},
		{"swap", false, swap, swap},
		{"index", false, alter("CREATE TABLE a (id INT PRIMARY KEY, name VARCHAR(20), UNIQUE KEY twin (name, id))"), original},
		{"rebuild", false, alter("CREATE TABLE a (id BIGINT PRIMARY KEY, label VARCHAR(30))"), original},
	}
}

func prepared(t *testing.T, path string) *rig {
	r := open(t, path)
	for _, name := range []string{"a", "b"} {
		check(t, r.insert(r.create(pairs(t, name)), 1, 20, name))
	}
	r.create(pairs(t, "vacant"))
	return r
}

// outcomes runs a scenario undisturbed, and takes it back.
func (r *rig) outcomes(s scenario) (before, after string) {
	before = r.state()
	check(r.t, r.write(s.do))
	after = r.state()
	check(r.t, r.write(s.undo))
	if now := r.state(); now != before || before == after {
		r.t.Fatalf("before:\n%s\nafter:\n%s\nundone:\n%s", before, after, now)
	}
	return before, after
}

// judge fails unless the write took effect whole or not at all, as its error allows. It takes back one that did.
func (r *rig) judge(s scenario, step int, err error, before, after string) (took bool) {
	r.t.Helper()
	switch now := r.state(); {
	case now == after && (err == nil || schema.HasCode(err, txn.ErrInDoubt)):
		check(r.t, r.write(s.undo))
		return true
	case now != before || err == nil:
		r.t.Fatalf("a fault at step %d gave %v, and left:\n%s\nbefore:\n%s\nafter:\n%s", step, err, now, before, after)
	}
	return false
}

// TestFaultAtEveryStep loses the router, or one shard, before and after each command that leaves a trace.
// Each engine decides in one of the layouts; KINTSUGI_LONG runs every scenario and fault on all of them.
func TestFaultAtEveryStep(t *testing.T) {
	for i, layout := range []string{"mpe", "pem", "emp"} {
		r := prepared(t, testenv.NewCluster(t, layout, "").Path)
		for j, s := range scenarios(t) {
			if !testenv.Long() && j > 0 && j%3 != i {
				continue
			}
			t.Run(layout+"/"+s.name, func(t *testing.T) {
				if s.spills {
					txn.HoldAtMost(t, 1000)
				}
				own := *r
				own.t = t
				own.sweep(s, false)
				if j == 0 || testenv.Long() {
					own.sweep(s, true)
				}
				r.Store, r.faults = own.Store, own.faults
			})
		}
	}
}

func (r *rig) sweep(s scenario, alone bool) {
	before, after := r.outcomes(s)
	seen := map[bool]int{}
	for step, blown := 1, true; blown; step++ {
		r.faults.arm(step, alone)
		err := r.write(s.do)
		if alone {
			blown = r.faults.heal()
			if len(r.Catalog().Faults()) == 0 && err == nil && r.state() == before {
				r.t.Fatalf("after a fault at step %d, a committed write is neither seen nor in doubt", step)
			}
			r.Tick(r.t.Context())
		} else {
			r.closeStore()
			blown = r.faults.heal()
			check(r.t, r.restart())
		}
		seen[r.judge(s, step, err, before, after)]++
	}
	if seen[true] < 2 || seen[false] < 2 {
		r.t.Errorf("the faults did not fall on both sides of the decision: %v", seen)
	}
}

// crashIfAsked is the process that TestKill starts. It kills itself at a step of the first scenario.
func crashIfAsked() {
	step, _ := strconv.Atoi(os.Getenv("KINTSUGI_KILL_AT"))
	if step == 0 {
		return
	}
	must := func(err error) {
		if err != nil {
			fmt.Println(err)
			os.Exit(1)
		}
	}
	ctx := context.Background()
	topology, err := config.Load(os.Getenv("KINTSUGI_KILL_TOPOLOGY"))
	must(err)
	cluster, _, err := connect.Open(ctx, topology)
	must(err)
	self, err := os.FindProcess(os.Getpid())
	must(err)
	f := &faults{instead: func() { must(self.Kill()); select {} }}
	store, err := txn.Open(ctx, topology, f.around(cluster))
	must(err)
	f.arm(step, false)
	w := store.Begin()
	must(scenarios(&testing.T{})[0].do(ctx, w))
	must(w.Commit(ctx))
	os.Exit(0)
}

func TestKill(t *testing.T) {
	path := testenv.NewCluster(t, "mep", "").Path
	r, s := prepared(t, path), scenarios(t)[0]
	before, after := r.outcomes(s)
	seen := map[bool]int{}
	for step, killed := 1, true; killed; step++ {
		r.stop()
		child := exec.CommandContext(t.Context(), os.Args[0])
		child.Env = append(os.Environ(), "KINTSUGI_KILL_AT="+strconv.Itoa(step), "KINTSUGI_KILL_TOPOLOGY="+path)
		output, err := child.CombinedOutput()
		if killed = !child.ProcessState.Exited(); killed {
			err = txn.ErrInDoubt.Errorf("killed")
		} else if err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		r = open(t, path)
		r.Tick(t.Context()) // A server may notice the death only after the start.
		seen[r.judge(s, step, err, before, after)]++
	}
	if seen[true] < 2 || seen[false] < 2 {
		t.Errorf("the kills did not fall on both sides of the decision: %v", seen)
	}
}

// TestServerStopsBetweenCommits stops a real server once the decider has committed, and starts it again.
func TestServerStopsBetweenCommits(t *testing.T) {
	for _, server := range []*testenv.Server{testenv.PrivateMySQL(t), testenv.PrivatePostgres(t)} {
		r := open(t, testenv.ClusterOf(t, []string{"embedded:", server.NewDatabase(t).URL}, "").Path)
		a := r.create(pairs(t, "a"))
		check(t, r.insert(a, 51, 100, "gets the permit"))
		r.faults.instead = server.Stop
		r.faults.arm(afterDecision, true)
		check(t, r.insert(a, 1, 50, "stands"))
		check(t, r.restart())
		wantError(t, r.Catalog().Faults()["a"], "in doubt", "shard s2")
		server.Start(t)
		for r.Catalog().Faults()["a"] != nil {
			pause()
		}
		wantEqual(t, len(r.stored("a")), 100)
	}
}
