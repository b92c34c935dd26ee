package main

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"kintsugi/client"
	"kintsugi/testenv"
)

const (
	// Both pipelines wait for the last table, so the views are made before a copy withholds their tables.
	shopStar = `CREATE TABLE dim_customer (customer_key BIGINT AUTO_INCREMENT PRIMARY KEY, region CHAR(2) NOT NULL, customer_id INT NOT NULL, city INT,
valid_from DATETIME(6) NOT NULL, valid_to DATETIME(6), is_current BOOLEAN NOT NULL, UNIQUE (region, customer_id, valid_from));
CREATE TABLE sales (region CHAR(2), id INT, store INT, customer_key BIGINT NOT NULL, product_key BIGINT, amount DECIMAL(12,2), note CHAR(64),
sold_at DATETIME(6), PRIMARY KEY (region, id, store));
CREATE TABLE balances (region CHAR(2), id INT, balance INT, PRIMARY KEY (id, region));
CREATE MATERIALIZED VIEW totals AS SELECT region, COUNT(*), SUM(balance) FROM balances GROUP BY region;
CREATE MATERIALIZED VIEW by_city AS ` + salesByCity + `;
CREATE TABLE dim_product (product_key BIGINT AUTO_INCREMENT PRIMARY KEY, product_id INT NOT NULL UNIQUE, price INT, listed BOOLEAN)`

	salesByCity = "SELECT city, COUNT(*), SUM(amount), MAX(amount) FROM sales JOIN dim_customer USING (customer_key) GROUP BY city ORDER BY city"

	shopPlacements = "tables: {dim_customer: {replicated: true}, dim_product: {replicated: true}, sales: {hash: store}}\n"

	shopPipeline = `
- name: REGION
  source: URL
  chunk_rows: 25
  tables:
  - {from: balances, columns: {region: "'REGION'"}}
  - from: customers
    to: dim_customer
    dimension: 2
    valid_from: valid_from
    valid_to: valid_to
    current: is_current
    columns: {region: "'REGION'", customer_id: id}
  - from: orders
    to: sales
    where: quantity > 0
    columns: {region: "'REGION'", amount: price * quantity, note: "SHA2(note, 256)"}
    lookups:
      customer_key: {in: dim_customer, by: {region: "'REGION'", customer_id: customer_id}, at: sold_at}
      product_key: {in: dim_product, by: {product_id: product_id}}
`
	// Only the first shop has the products, so the other's facts wait for another pipeline.
	productMapping = "  - {from: products, to: dim_product, dimension: 1, current: listed, columns: {product_id: id}}\n"
)

// TestPipelinesThroughKills takes KINTSUGI_KILLS and KINTSUGI_SEED. Each round starts afresh, so that copies are cut off too.
func TestPipelinesThroughKills(t *testing.T) {
	const killsInRound = 10
	kills, _ := strconv.Atoi(cmp.Or(os.Getenv("KINTSUGI_KILLS"), "6"))
	seed, _ := strconv.ParseUint(cmp.Or(os.Getenv("KINTSUGI_SEED"), "1"), 10, 64)
	servers := []*testenv.Server{testenv.SourceMySQL(t), testenv.SourcePostgres(t), testenv.PrivatePostgres(t), testenv.PrivateMySQL(t)}
	for round := 0; round*killsInRound < kills; round++ {
		t.Run(fmt.Sprintf("seed %d round %d", seed, round), func(t *testing.T) {
			survive(t, rand.New(rand.NewPCG(seed, uint64(round))), servers, min(killsInRound, kills-round*killsInRound))
		})
	}
}

// survive takes two servers for sources, and two for shards.
func survive(t *testing.T, random *rand.Rand, servers []*testenv.Server, kills int) {
	shops := []*shop{newShop(t, "eu", servers[0], random.Uint64()), newShop(t, "us", servers[1], random.Uint64())}
	urls := []string{servers[2].NewDatabase(t).URL, servers[3].NewDatabase(t).URL, "embedded:"}
	random.Shuffle(len(urls), func(i, j int) { urls[i], urls[j] = urls[j], urls[i] })
	c := testenv.ClusterOf(t, urls, shopPlacements+"pipelines:"+shops[0].pipeline()+productMapping+shops[1].pipeline())
	router := serving(t, c)
	db, err := client.Connect(t.Context(), client.Login{Address: c.Listen, User: "root", Database: "shop"})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = db.Close() }()
	if _, err := db.Exec(shopStar); err != nil {
		t.Fatal(err)
	}

	busy, rest := context.WithCancel(t.Context())
	var workers sync.WaitGroup
	defer workers.Wait()
	defer rest()
	for _, s := range shops {
		workers.Go(func() { s.trade(busy) })
		workers.Go(func() { s.audit(busy, t, db) })
	}
	// The router falls most often, and each server once in six kills.
	var victims []int
	for kill := range kills {
		if len(victims) == 0 {
			victims = random.Perm(len(servers) + 2)
		}
		// The first kills hit the copy, and of the others most hit the stream and some a recovery.
		if kill == 2 || kill > 2 && random.IntN(4) > 0 {
			awaitPipelines(t, db, router, "streaming")
		} else if kill < 2 {
			awaitPipelines(t, db, router, "copying|catching up|streaming")
		}
		time.Sleep(time.Duration(random.IntN(1000)) * time.Millisecond)
		if victim := victims[0]; victim < len(servers) {
			servers[victim].Stop()
			servers[victim].Start(t)
		} else {
			_ = router.End(syscall.SIGKILL)
			router = serving(t, c)
		}
		victims = victims[1:]
	}
	awaitPipelines(t, db, router, "streaming")
	time.Sleep(time.Second)
	rest()
	workers.Wait()
	if shops[0].reads == 0 || shops[1].reads == 0 {
		t.Error("no reader got an answer")
	}

	var difference error
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(200 * time.Millisecond) {
		if difference = cmp.Or(shops[0].compare(t, db), shops[1].compare(t, db), shops[0].compareProducts(t, db)); difference == nil {
			compareView(t, db)
			t.Logf("%d kills, %d and %d transactions, %d and %d reads", kills, shops[0].commits, shops[1].commits, shops[0].reads, shops[1].reads)
			terminate(t, router)
			return
		}
	}
	pipelines, _ := testenv.Lines(t.Context(), db, "SHOW PIPELINES")
	t.Fatalf("%.2000v\n%s\n%s", difference, strings.Join(pipelines, "\n"), router.Output())
}

// compareView holds a materialized view against the tables that the pipelines have filled.
func compareView(t *testing.T, db *sql.DB) {
	t.Helper()
	plan, _ := testenv.Lines(t.Context(), db, "EXPLAIN "+salesByCity)
	got, err := testenv.Lines(t.Context(), db, salesByCity)
	want, other := testenv.Lines(t.Context(), db, strings.Replace(salesByCity, "SELECT", "SELECT /*+ SET_VAR(kintsugi_views = 'off') */", 1))
	if err != nil || other != nil || !slices.Equal(got, want) || !slices.Contains(plan, "view by_city serves") {
		t.Errorf("the view has %q (%v), and its tables %q (%v)\n%s", got, err, want, other, strings.Join(plan, "\n"))
	}
}

func awaitPipelines(t *testing.T, db *sql.DB, router *testenv.Process, states string) {
	t.Helper()
	var lines []string
	inState := regexp.MustCompile(`^\w+ \w+ (` + states + `) `)
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if lines, _ = testenv.Lines(t.Context(), db, "SHOW PIPELINES"); len(lines) == 2 && inState.MatchString(lines[0]) && inState.MatchString(lines[1]) {
			return
		}
	}
	t.Fatalf("the pipelines are not %s:\n%s\n%s", states, strings.Join(lines, "\n"), router.Output())
}

// audit reads while the faults go on. It may fail, but it may not see part of a transaction or of a copy.
func (s *shop) audit(ctx context.Context, t *testing.T, db *sql.DB) {
	for ; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
		lines, err := testenv.Lines(t.Context(), db, "SELECT COUNT(*), SUM(balance) FROM balances WHERE region = '"+s.region+"'")
		if err != nil || lines[0] == "0 NULL" && s.reads == 0 {
			continue
		}
		if lines[0] != fmt.Sprint(accountIDs, " 0") {
			t.Errorf("%s: a reader saw accounts and a total of %s", s.region, lines[0])
		}
		if s.reads++; s.publishedAt == 0 {
			s.publishedAt = s.city.Load()
		}
	}
}

func (s *shop) same(t *testing.T, db *sql.DB, ofSource, ofStar string) error {
	want, err := testenv.Lines(t.Context(), s.DB, ofSource)
	got, failure := testenv.Lines(t.Context(), db, strings.ReplaceAll(ofStar, "REGION", s.region))
	if err = cmp.Or(err, failure); err != nil || slices.Equal(got, want) {
		return err
	}
	at := 0
	for at < min(len(got), len(want)) && got[at] == want[at] {
		at++
	}
	return fmt.Errorf("%s: %s\nfrom row %d: got %.300s\nwant %.300s", s.region, ofStar, at, fmt.Sprint(got[at:]), fmt.Sprint(want[at:]))
}

func (s *shop) compareProducts(t *testing.T, db *sql.DB) error {
	return s.same(t, db, "SELECT id, price FROM products ORDER BY 1", "SELECT product_id, price FROM dim_product WHERE listed ORDER BY 1")
}

// compare has the source compute what the mapping should give.
func (s *shop) compare(t *testing.T, db *sql.DB) error {
	return cmp.Or(
		s.same(t, db, "SELECT id, balance FROM balances ORDER BY 1", "SELECT id, balance FROM balances WHERE region = 'REGION' ORDER BY 1"),
		s.same(t, db, "SELECT id, city FROM customers ORDER BY 1", "SELECT customer_id, city FROM dim_customer WHERE region = 'REGION' AND is_current ORDER BY 1"),
		s.same(t, db, "SELECT id, store, customer_id, product_id, price * quantity, "+s.either("SHA2(note, 256)", "encode(sha256(note::bytea), 'hex')")+" FROM orders WHERE quantity > 0 ORDER BY 1",
			`SELECT id, store, customer_id, product_id, amount, note FROM sales s LEFT JOIN dim_customer c ON c.customer_key = s.customer_key AND c.region = s.region
LEFT JOIN dim_product USING (product_key) WHERE s.region = 'REGION' ORDER BY 1`),
		// No fact refers to a version that another had replaced by the time of the sale.
		s.same(t, db, "SELECT 0", `SELECT COUNT(*) FROM sales s JOIN dim_customer c USING (customer_key) JOIN dim_customer later
ON later.region = c.region AND later.customer_id = c.customer_id AND later.valid_from > c.valid_from AND later.valid_from <= s.sold_at WHERE s.region = 'REGION'`),
		s.compareHistory(t, db))
}

// compareHistory wants each customer's versions to be the last of the cities that it had, each once, and all since the publication.
func (s *shop) compareHistory(t *testing.T, db *sql.DB) error {
	moves, err := testenv.Lines(t.Context(), s.DB, "SELECT id, city FROM moves ORDER BY city")
	versions, failure := testenv.Lines(t.Context(), db,
		"SELECT customer_id, city FROM dim_customer WHERE region = '"+s.region+"' AND NOT valid_from <=> valid_to ORDER BY valid_from")
	if err = cmp.Or(err, failure); err != nil {
		return err
	}
	byCustomer := func(lines []string) map[int64][]int64 {
		cities := map[int64][]int64{}
		for _, line := range lines {
			var id, city int64
			_, _ = fmt.Sscan(line, &id, &city)
			cities[id] = append(cities[id], city)
		}
		return cities
	}
	kept := byCustomer(versions)
	for id, cities := range byCustomer(moves) {
		missed := len(cities) - len(kept[id])
		if missed < 0 || !slices.Equal(cities[missed:], kept[id]) || missed > 0 && s.publishedAt > 0 && cities[missed-1] > s.publishedAt {
			return fmt.Errorf("%s: customer %d had the cities %v, and has the versions %v; published by %d", s.region, id, cities, kept[id], s.publishedAt)
		}
	}
	return nil
}
