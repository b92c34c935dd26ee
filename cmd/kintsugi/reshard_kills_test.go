package main

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"kintsugi/schema"
	"kintsugi/testenv"
)

const (
	bankAccounts = 400
	bankTables   = `CREATE TABLE accounts (id INT PRIMARY KEY, branch INT, balance INT);
CREATE TABLE entries (id BIGINT AUTO_INCREMENT, account INT, transfer BIGINT, amount INT, PRIMARY KEY (id, account));
CREATE TABLE branches (id INT PRIMARY KEY, name VARCHAR(20));
CREATE TABLE journal (transfer BIGINT, amount INT);
CREATE MATERIALIZED VIEW by_branch AS SELECT branch, COUNT(*) AS n, SUM(balance) AS total FROM accounts GROUP BY branch;
CREATE TABLE stock (id INT PRIMARY KEY, n INT)`
	bankPlacements = uncached + `tables:
  accounts: {hash: id}
  entries: {hash: account}
  branches: {replicated: true}
  journal: {scattered: true}
  stock: {hash: id}
pipelines: [{name: store, source: %q, tables: [{from: stock}]}]`
)

// bankTruths hold at every moment.
var bankTruths = []question{
	{"SELECT /*+ SET_VAR(kintsugi_views = 'off') */ COUNT(*), COUNT(DISTINCT id), SUM(balance) FROM accounts", "400 400 0"},
	{"SELECT SUM(n), SUM(total) FROM by_branch", "400 0"},
	{"SELECT COUNT(*), SUM(balance) FROM accounts a JOIN branches b ON b.id = a.branch WHERE b.name <> ''", "400 0"},
	{"SELECT COUNT(*) FROM accounts a WHERE balance <> (SELECT COALESCE(SUM(amount), 0) FROM entries WHERE account = a.id)", "0"},
	{"SELECT COUNT(*) - COUNT(DISTINCT id), COUNT(*) - (SELECT COUNT(*) FROM journal) FROM entries", "0 0"},
	{"SELECT COALESCE(SUM(amount), 0), COUNT(*) - 2 * COUNT(DISTINCT transfer) FROM journal", "0 0"},
	{"SELECT COUNT(*) FROM accounts WHERE id = 17", "1"},
	{"SELECT COUNT(*) FROM accounts WHERE id IN (101, 202, 303, 304)", "4"},
	{"SELECT COUNT(*), SUM(n) FROM stock", "400 0"},
}

// bank is clients whose every read can be checked, and who know which of their writes were committed.
type bank struct {
	lastTransfer, reads, errors atomic.Int64
	committed                   sync.Map
}

func (b *bank) transfer(db *sql.DB, random *rand.Rand) error {
	id, amount := b.lastTransfer.Add(1), 1+random.IntN(100)
	from := 1 + random.IntN(bankAccounts-1)
	to := from + 1 + random.IntN(bankAccounts-from)
	tx, err := db.Begin()
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	for _, statement := range []string{
		fmt.Sprintf("UPDATE accounts SET balance = balance + IF(id = %d, -%d, %[2]d) WHERE id IN (%[1]d, %[3]d)", from, amount, to),
		fmt.Sprintf("INSERT INTO entries (account, transfer, amount) VALUES (%d, %d, -%d), (%d, %[2]d, %[3]d)", from, id, amount, to),
		fmt.Sprintf("INSERT INTO journal VALUES (%d, -%d), (%[1]d, %[2]d)", id, amount),
	} {
		if _, err := tx.Exec(statement); err != nil {
			return err
		}
	}
	if err := tx.Commit(); err != nil {
		return err
	}
	b.committed.Store(id, true)
	return nil
}

func (b *bank) read(t *testing.T, db *sql.DB, random *rand.Rand) error {
	q := bankTruths[random.IntN(len(bankTruths))]
	got, err := ask(db, q.sql)
	if err != nil {
		return err
	}
	if b.reads.Add(1); got != q.answer {
		t.Errorf("%s\ngot %q, want %q", q.sql, got, q.answer)
	}
	return nil
}

// repeat does some work, with short pauses, until the context ends.
func (b *bank) repeat(ctx context.Context, seed uint64, work func(*rand.Rand) error) {
	for random := rand.New(rand.NewPCG(seed, 1)); ctx.Err() == nil; time.Sleep(25 * time.Millisecond) {
		if work(random) != nil {
			b.errors.Add(1)
			time.Sleep(100 * time.Millisecond)
		}
	}
}

// TestReshardingThroughKills takes KINTSUGI_KILLS and KINTSUGI_SEED. Each round goes from four shards to six, and to three.
// Only one router can have an embedded shard's file, so rounds with two routers and with all engines take turns.
func TestReshardingThroughKills(t *testing.T) {
	const killsInRound = 10
	kills, _ := strconv.Atoi(cmp.Or(os.Getenv("KINTSUGI_KILLS"), "8"))
	seed, _ := strconv.ParseUint(cmp.Or(os.Getenv("KINTSUGI_SEED"), "1"), 10, 64)
	servers := []*testenv.Server{testenv.PrivateMySQL(t), testenv.PrivatePostgres(t)}
	rounds := max(2, kills/killsInRound)
	for round := 0; round < rounds && !t.Failed(); round++ {
		layout, routers := []byte("mpmpmp"), 2
		if round%2 == 1 {
			layout, routers = []byte("mpempe"), 1
		}
		random := rand.New(rand.NewPCG(seed, uint64(round)))
		random.Shuffle(len(layout), func(i, j int) { layout[i], layout[j] = layout[j], layout[i] })
		if routers == 1 && !strings.Contains(string(layout[:4]), "e") {
			layout[1], layout[4] = layout[4], layout[1]
		}
		t.Run(fmt.Sprintf("seed %d round %d %s", seed, round, layout), func(t *testing.T) {
			databases := make([]*testenv.Database, len(layout))
			for i, letter := range layout {
				if at := strings.IndexByte("mp", letter); at >= 0 {
					databases[i] = servers[at].NewDatabase(t)
				}
			}
			reshardThroughKills(t, random, fleetOf(t, databases, routers), servers, kills/rounds)
		})
	}
}

func reshardThroughKills(t *testing.T, random *rand.Rand, f *fleet, servers []*testenv.Server, kills int) {
	source := testenv.SharedSource(t, schema.MySQL).NewDatabase(t)
	source.Exec(t, "CREATE TABLE stock (id INT PRIMARY KEY, n INT)", "INSERT INTO stock SELECT n, 0 FROM "+numbered(bankAccounts))
	placements := fmt.Sprintf(bankPlacements, source.URL)
	f.list(t, "1 2 3 4", placements)
	var routers []*running
	for _, c := range f.routers {
		routers = append(routers, run(t, c))
	}
	routers[0].exec(t, bankTables, "INSERT INTO branches SELECT n - 1, n FROM "+numbered(10),
		"INSERT INTO accounts SELECT n, n % 10, 0 FROM "+numbered(bankAccounts))
	routers[0].awaitSame(t, source, "SELECT COUNT(*) FROM stock")

	b := &bank{}
	busy, rest := context.WithCancel(t.Context())
	var clients sync.WaitGroup
	defer clients.Wait()
	defer rest()
	work := func(step func(*rand.Rand) error) {
		seed := random.Uint64()
		clients.Go(func() { b.repeat(busy, seed, step) })
	}
	for _, r := range routers {
		work(func(random *rand.Rand) error { return b.transfer(r.db, random) })
		work(func(random *rand.Rand) error { return b.read(t, r.db, random) })
	}
	work(func(random *rand.Rand) error {
		one := 1 + random.IntN(bankAccounts-1)
		_, err := source.DB.Exec(fmt.Sprintf("UPDATE stock SET n = n + IF(id = %d, 1, -1) WHERE id IN (%[1]d, %[1]d + 1)", one))
		time.Sleep(100 * time.Millisecond)
		return err
	})

	killed, whileMoving := 0, 0
	for step, shards := range []string{"1 2 3 4 5 6", "1 2- 3 4- 5 6-"} {
		f.list(t, shards, placements)
		for _, r := range routers {
			r.exec(t, "CALL kintsugi_reshard('plan')")
		}
		routers[0].exec(t, "CALL kintsugi_reshard('start')")
		for ; killed < kills*(step+1)/2 && !t.Failed(); killed++ {
			awaitWork(t, routers[0], random)
			if groups, err := callReshard(t.Context(), routers[0].db, "'status'"); err != nil || len(groups) > 0 {
				whileMoving++
			}
			if victim := random.IntN(2 * len(servers)); victim < len(servers) {
				servers[victim].Stop()
				servers[victim].Start(t)
			} else {
				at := random.IntN(len(routers))
				_ = routers[at].End(syscall.SIGKILL)
				routers[at] = run(t, routers[at].Cluster)
			}
		}
		for _, r := range routers {
			until(t, func() string {
				if groups, err := callReshard(t.Context(), r.db, "'status'"); err != nil || len(groups) > 0 {
					return fmt.Sprint(groups, err)
				}
				return ""
			})
		}
	}
	rest()
	clients.Wait()
	b.audit(t, routers[0], source)
	f.leavesNoRemains(t)
	for _, r := range routers {
		if strings.Contains(r.Output(), "checksums differ") {
			t.Error("a copy was wrong")
		}
	}
	t.Logf("%d kills, %d of them during a move; %d transfers tried, %d right reads, %d errors", killed, whileMoving, b.lastTransfer.Load(),
		b.reads.Load(), b.errors.Load())
}

// awaitWork returns at a random moment after the move has got going again, so that kills hit all of its phases.
func awaitWork(t *testing.T, r *running, random *rand.Rand) {
	until(t, func() string {
		if groups, err := callReshard(t.Context(), r.db, "'status'"); err != nil || len(groups) > 0 && groups[0].failure != "" {
			return fmt.Sprint(groups, err)
		}
		return ""
	})
	time.Sleep(time.Duration(random.IntN(1500)) * time.Millisecond)
}

// audit looks for rows that were lost or doubled.
func (b *bank) audit(t *testing.T, r *running, source *testenv.Database) {
	r.awaitSame(t, source, "SELECT * FROM stock ORDER BY id")
	for _, q := range bankTruths {
		r.gives(t, q.sql, q.answer)
	}
	lines, err := testenv.Lines(t.Context(), r.db, "SELECT transfer FROM entries GROUP BY transfer HAVING COUNT(*) = 2")
	sure(t, err)
	for _, line := range lines {
		id, _ := strconv.ParseInt(line, 10, 64)
		b.committed.Delete(id)
	}
	for id := range b.committed.Range {
		t.Errorf("transfer %d was committed, and is lost or doubled", id)
	}
	if len(lines) == 0 || b.reads.Load() == 0 {
		t.Error("no client got through")
	}
	r.gives(t, "SELECT GROUP_CONCAT(DISTINCT _shard ORDER BY _shard) FROM accounts", "s1,s3,s5")
	contains(t, succeeds(t, kintsugi(t, "check", "--topology", r.Path)), "errors: 0, warnings: 0")
}

func (r *running) awaitSame(t *testing.T, source *testenv.Database, query string) {
	t.Helper()
	until(t, func() string {
		if err := r.sameAs(source, query); err != nil {
			return err.Error()
		}
		return ""
	})
}
