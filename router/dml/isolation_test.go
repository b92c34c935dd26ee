package dml_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"kintsugi/algebra"
	"kintsugi/testenv"
)

var (
	steps     = flag.Int("steps", 150, "statements of each run of random transactions")
	transfers = flag.Int("transfers", 5, "transactions of each concurrent client")
	sums      = flag.Int("sums", 200, "reads of the second router while the first moves amounts")
)

func fillAccounts(count int) string {
	rows := make([]string, count)
	for id := range rows {
		rows[id] = fmt.Sprintf("(%d, 100)", id)
	}
	return "INSERT INTO accounts (id, n) VALUES " + strings.Join(rows, ", ")
}

const accounts = "CREATE TABLE accounts (id INT PRIMARY KEY, n INT NOT NULL)"

// randomStatement changes only rows whose id leaves the client's number when divided by 8, so that MySQL makes nobody wait.
// Under REPEATABLE READ it would lock the gap for a row that is missing, so there it changes only those that exist.
func randomStatement(random *rand.Rand, client int, gapLocks bool) string {
	id, n := client+8*random.IntN(3), random.IntN(50)
	choices := []string{
		"BEGIN", "BEGIN", "COMMIT", "ROLLBACK", "SAVEPOINT a", "SAVEPOINT b", "ROLLBACK TO a", "ROLLBACK TO b", "RELEASE SAVEPOINT a",
		fmt.Sprintf("UPDATE accounts SET n = n + %d WHERE id = %d", n, id),
		fmt.Sprintf("UPDATE accounts SET n = %d WHERE id = %d", n%2, id),
		fmt.Sprintf("UPDATE accounts SET n = NULL WHERE id = %d", id),
		fmt.Sprintf("SELECT n FROM accounts WHERE id = %d FOR UPDATE", id),
		fmt.Sprintf("INSERT INTO accounts VALUES (%d, 1) ON DUPLICATE KEY UPDATE n = n + 1", id),
		fmt.Sprintf("INSERT INTO accounts VALUES (%d, %d)", id+800*(1+random.IntN(1_000_000)), n),
		fmt.Sprintf("SELECT n FROM accounts WHERE id = %d", random.IntN(24)),
		"SELECT * FROM accounts", "SELECT COUNT(*) c, SUM(n) s FROM accounts",
		"SELECT COUNT(*) c, SUM(b.id) s FROM accounts a JOIN accounts b ON a.n = b.n",
	}
	if !gapLocks {
		choices = append(choices,
			fmt.Sprintf("DELETE FROM accounts WHERE id = %d", id),
			fmt.Sprintf("REPLACE INTO accounts VALUES (%d, %d)", id, n),
			fmt.Sprintf("UPDATE accounts SET n = n * 2 WHERE id IN (%d, %d, %d) AND n < 150", client, client+8, client+16),
			fmt.Sprintf("UPDATE accounts SET id = %d WHERE id = %d", client+8*random.IntN(3), id),
			fmt.Sprintf("INSERT INTO accounts VALUES (%d, 5), (%d, 6)", client+8*random.IntN(3), id))
	}
	return choices[random.IntN(len(choices))]
}

// Eight clients take turns in the same order on a router and on MySQL, and every answer must be the same.
func TestRandomTransactionsAreMySQLs(t *testing.T) {
	for seed, layout := range []string{"mpe", "pmm"} {
		p := newTwins(t, layout)
		for _, level := range []string{"READ COMMITTED", "REPEATABLE READ"} {
			for _, statement := range []string{"DROP TABLE IF EXISTS accounts", accounts, fillAccounts(24)} {
				p.agree(statement)
			}
			var clients []twins
			for range 8 {
				c := twins{ours: p.ours.another(""), real: p.real.another("")}
				c.agree("SET SESSION TRANSACTION ISOLATION LEVEL " + level)
				c.real.run("SET innodb_lock_wait_timeout = 1")
				clients = append(clients, c)
			}
			random := rand.New(rand.NewPCG(uint64(seed), 1))
			for step := range *steps {
				client := random.IntN(len(clients))
				if !clients[client].agree(randomStatement(random, client, level == "REPEATABLE READ")) {
					t.Fatalf("%s, %s: step %d of client %d", layout, level, step, client)
				}
			}
			for _, c := range clients {
				c.agree("COMMIT")
			}
			p.agree("SELECT * FROM accounts")
		}
	}
}

// twoRouters share MySQL and PostgreSQL shards.
func twoRouters(t *testing.T, setup ...string) [2]client {
	one, cluster := serve(t, "mpm", "shop")
	one.run(setup...)
	return [2]client{one, secondRouter(t, cluster, "shop")}
}

func secondRouter(t *testing.T, cluster *testenv.Cluster, database string) client {
	urls := algebra.Map(cluster.Shards, func(shard *testenv.Database) string { return shard.URL })
	return serveCluster(t, testenv.ClusterOf(t, urls, "database: "+database+placements), database)
}

// commits runs some statements, and reports whether they got through without a deadlock.
func (c client) commits(statements ...string) bool {
	for _, statement := range statements {
		if got, err := c.ask(statement); err != nil {
			if got != "error 1213" {
				c.t.Errorf("%s: %v", statement, err)
			}
			return false
		}
	}
	return true
}

func TestConcurrentTransfersLoseNothing(t *testing.T) {
	setup := []string{accounts, fillAccounts(12), "CREATE TABLE log (id INT AUTO_INCREMENT PRIMARY KEY, payer INT, payee INT)"}
	mixed, _ := serve(t, "epm", "shop")
	mixed.run(setup...)
	for _, routers := range [][2]client{{mixed, mixed}, twoRouters(t, setup...)} {
		var clients sync.WaitGroup
		var done atomic.Int64
		for i := range 8 {
			c, random := routers[i%2].another(""), rand.New(rand.NewPCG(uint64(i), 2))
			clients.Go(func() {
				for range *transfers {
					payer := random.IntN(12)
					payee := (payer + 1 + random.IntN(11)) % 12
					pay := []string{"BEGIN", fmt.Sprint("UPDATE accounts SET n = n - 1 WHERE id = ", payer)}
					if random.IntN(2) == 0 {
						pay = []string{
							"BEGIN", fmt.Sprintf("SELECT n INTO @n FROM accounts WHERE id = %d FOR UPDATE", payer),
							fmt.Sprint("UPDATE accounts SET n = @n - 1 WHERE id = ", payer),
						}
					}
					if !c.commits(pay...) || !c.commits(fmt.Sprint("UPDATE accounts SET n = n + 1 WHERE id = ", payee)) {
						continue
					}
					c.want("SELECT SUM(n) s FROM accounts", "s\n\"1200\"")
					if c.commits(fmt.Sprintf("INSERT INTO log (payer, payee) VALUES (%d, %d)", payer, payee), "COMMIT") {
						done.Add(1)
					}
				}
			})
		}
		clients.Wait()
		if done.Load() < int64(4**transfers) {
			t.Errorf("only %d transfers got through", done.Load())
		}
		routers[1].want("SELECT COUNT(*) n FROM log", fmt.Sprintf("n\n\"%d\"", done.Load()))
		routers[1].want("SELECT COUNT(*) wrong FROM accounts a WHERE n <> 100 - (SELECT COUNT(*) FROM log WHERE payer = a.id) + "+
			"(SELECT COUNT(*) FROM log WHERE payee = a.id)", "wrong\n\"0\"")
	}
}

func TestWritersOfOtherRowsDoNotWait(t *testing.T) {
	routers := twoRouters(t, accounts, fillAccounts(12), "CREATE TABLE log (id INT AUTO_INCREMENT PRIMARY KEY, a INT)")
	var open []client
	for i := range 4 {
		c := routers[i%2].another("")
		c.run("BEGIN", fmt.Sprint("UPDATE accounts SET n = 1 WHERE id = ", i), fmt.Sprintf("DELETE FROM accounts WHERE id IN (%d, %d)", 4+i, 8+i))
		c.want("INSERT INTO log (a) VALUES (1), (2)", fmt.Sprintf("2 rows, id %d", 1+2*i))
		c.want("SELECT COUNT(*) c, SUM(n) s FROM accounts", "c s\n\"10\" \"901\"")
		open = append(open, c)
	}
	for _, c := range open {
		c.run("COMMIT")
	}
	routers[0].want("SELECT COUNT(*) c, SUM(n) s FROM accounts", "c s\n\"4\" \"4\"")
}

func TestDeadlockEndsOneTransaction(t *testing.T) {
	routers := twoRouters(t, "CREATE TABLE bands (id INT PRIMARY KEY, n INT)", "INSERT INTO bands VALUES (1, 0), (11, 0)")
	for round, pair := range [][2]client{{routers[0], routers[0].another("")}, routers} {
		ids := [2]int{1, 11}
		for i, c := range pair {
			c.run("BEGIN", fmt.Sprint("UPDATE bands SET n = n + 1 WHERE id = ", ids[i]))
		}
		var clients sync.WaitGroup
		for i, c := range pair {
			clients.Go(func() { c.commits(fmt.Sprint("UPDATE bands SET n = n + 1 WHERE id = ", ids[1-i]), "COMMIT") })
		}
		clients.Wait()
		routers[0].want("SELECT MIN(n) a, MAX(n) b FROM bands", fmt.Sprintf("a b\n\"%d\" \"%[1]d\"", round+1))
	}
}

func TestSerializableLosesNoIncrement(t *testing.T) {
	routers := twoRouters(t, accounts, fillAccounts(1))
	var clients sync.WaitGroup
	for i := range 4 {
		c := routers[i%2].another("")
		clients.Go(func() {
			c.run("SET SESSION TRANSACTION ISOLATION LEVEL SERIALIZABLE", "SET autocommit = 0")
			for range 5 {
				c.commits("SET @n = (SELECT n FROM accounts WHERE id = 0)", "UPDATE accounts SET n = @n + 1 WHERE id = 0", "COMMIT")
			}
		})
	}
	clients.Wait()
	routers[0].want("SELECT n FROM accounts", "n\n\"120\"")
}

// during repeats a write for as long as the reads take.
func during(writer client, statement string, reads func()) {
	var over atomic.Bool
	var writes sync.WaitGroup
	writes.Go(func() {
		for !over.Load() {
			writer.commits(statement)
		}
	})
	reads()
	over.Store(true)
	writes.Wait()
}

func TestSecondRouterSeesOneMoment(t *testing.T) {
	routers := twoRouters(t, accounts, fillAccounts(12), "CREATE TABLE live (id INT PRIMARY KEY)", "CREATE TABLE staged (id INT NOT NULL)",
		"INSERT INTO live SELECT id FROM accounts", "INSERT INTO staged SELECT id FROM accounts")
	during(routers[0], "UPDATE accounts SET n = n + IF(id % 2, 7, -7) WHERE id < 6", func() {
		for range *sums {
			routers[1].want("SELECT SUM(n) s FROM accounts", "s\n\"1200\"")
		}
	})
	for range 3 {
		var swap sync.WaitGroup
		var over atomic.Bool
		swap.Go(func() {
			routers[0].run("RENAME TABLE live TO old, staged TO live, old TO staged")
			over.Store(true)
		})
		for id := 0; !over.Load() || id%12 != 0; id++ {
			if got, err := routers[1].ask(fmt.Sprint("SELECT COUNT(*) n FROM live WHERE id = ", id%12)); err == nil && got != "n\n\"1\"" {
				t.Errorf("row %d during a swap: %s", id%12, got)
			}
		}
		swap.Wait()
	}
}

func TestShardThatLostACommitIsNoticed(t *testing.T) {
	ours, cluster := serve(t, "mpm", "shop")
	ours.run(accounts, fillAccounts(12))
	cluster.Shards[1].Exec(t, `DELETE FROM "kintsugi$meta" WHERE kind = 'version'`)
	ours.want("SELECT SUM(n) s FROM accounts", "disagree on a commit")
	ours.run("CALL kintsugi_settle('accounts', 'discard')")
	ours.want("SELECT SUM(n) s FROM accounts", "s\n\"1200\"")
}

func TestShardsInSchemasOfOneDatabase(t *testing.T) {
	database := testenv.Postgres(t).NewDatabase(t)
	database.Exec(t, "CREATE SCHEMA one", "CREATE SCHEMA two")
	urls := []string{database.URL + "&search_path=one", database.URL + "&search_path=two"}
	ours := serveCluster(t, testenv.ClusterOf(t, urls, "database: shop"), "shop")
	ours.run(accounts, fillAccounts(12), "UPDATE accounts SET n = 1", "UPDATE accounts SET n = 2 WHERE id < 6", "ALTER TABLE accounts ADD m INT")
	ours.want("SELECT SUM(n) s FROM accounts", "s\n\"18\"")
}
