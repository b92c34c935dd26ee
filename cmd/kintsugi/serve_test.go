package main

import (
	"context"
	"errors"
	"net"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"kintsugi/client"
	"kintsugi/testenv"
)

const (
	orders = `CREATE TABLE orders (id INT PRIMARY KEY, status VARCHAR(9), total DECIMAL(8,2));
INSERT INTO orders VALUES (1, 'paid', 10), (2, 'paid', 20), (3, 'open', 5.5), (4, 'paid', 1), (5, 'open', NULL), (6, 'open', 2),
(7, 'paid', 3), (8, 'open', 4), (9, 'paid', 7), (10, 'open', 1), (11, 'paid', 9), (12, 'open', 8);`
	averages = "SELECT status, AVG(total) AS average FROM orders GROUP BY status ORDER BY status"
	averaged = "status,average\nopen,4.100000\npaid,8.333333\n"
	ordersAt = "tables:\n  orders: {hash: id}\n"
)

func TestStockClientAndRestart(t *testing.T) {
	t.Setenv("ROOT_PASSWORD", testenv.Password)
	c := testenv.NewCluster(t, "mpep", ordersAt+`users: [{name: root, password: "${ROOT_PASSWORD}", role: admin}]`)
	router := serving(t, c)
	host, port, _ := net.SplitHostPort(c.Listen)
	mysql := exec.Command(testenv.MySQLClient(t), "--no-defaults", "-h", host, "-P", port, "-u", "root", "-p"+testenv.Password, "shop")
	mysql.Stdin = strings.NewReader(orders + averages)
	answers(t, mysql, strings.ReplaceAll(averaged, ",", "\t"))
	fails(t, kintsugi(t, "query", "--port", port, "SELECT 1"), "Access denied")

	// An idle client does not hold the router up.
	idle, err := client.Connect(t.Context(), client.Login{Address: c.Listen, User: "root", Password: testenv.Password})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = idle.Close() }()
	terminate(t, router)
	fails(t, query(t, c, averages), "no server answers at "+c.Listen, "start kintsugi demo or kintsugi serve")

	router = serving(t, c)
	answers(t, query(t, c, averages), averaged)
	succeeds(t, query(t, c, "INSERT INTO orders VALUES (13, 'x', 0), (14, 'x', 0), (15, 'x', 0), (16, 'x', 0), (17, 'x', 0)"))
	if err := router.End(syscall.SIGKILL); err == nil {
		t.Fatal("SIGKILL gave exit status 0")
	}
	serving(t, c)
	t.Setenv(passwordVariable, testenv.Password)
	piped := kintsugi(t, "query", "--port", port, "--format", "JSON")
	piped.Stdin = strings.NewReader("\ufeff-- saved on Windows\r\nSELECT COUNT(*) AS n\r\nFROM orders;\r\n")
	answers(t, piped, "[\n  {\"n\": 17}\n]\n")
}

func TestHangUpReloadsAHashedPassword(t *testing.T) {
	c := testenv.NewCluster(t, "e", "users: [{name: root, password: first, role: admin}]")
	router := serving(t, c)
	reload := func(from, to, logged string) {
		rewriteFile(t, c.Path, from, to)
		err := errors.Join(router.Signal(syscall.SIGHUP), router.Await(func(context.Context) error {
			if !strings.Contains(router.Output(), logged) {
				return errors.New("not logged: " + logged)
			}
			return nil
		}))
		if err != nil {
			t.Fatal(err)
		}
	}
	hasher := kintsugi(t, "password")
	hasher.Stdin = strings.NewReader("second\r\n")
	reload("role: admin", "role: chief", "not reloaded")
	reload("password: first, role: chief", "role: admin, password_hash: "+strings.TrimSpace(succeeds(t, hasher)), "accounts=1")
	t.Setenv(passwordVariable, "first")
	fails(t, query(t, c, "SELECT 1"), "Access denied")
	t.Setenv(passwordVariable, "second")
	answers(t, query(t, c, "SELECT 1"), "1\n1\n")
}

func TestRefusalsToStart(t *testing.T) {
	fails(t, kintsugi(t, "serve", "shop.yaml"), "name a topology with --topology FILE")
	fails(t, kintsugi(t, "serve"), "topology.yaml: no such file")
	fails(t, kintsugi(t, "serve", "--topolgy", "x"), "unknown flag: --topolgy; see kintsugi serve --help")
	fails(t, kintsugi(t, "serve", "--topology", testenv.NewCluster(t, "e", "tables:\n  t: {shard: s9}").Path),
		`topology.yaml:9:14: table t: shard "s9" does not exist; the shards are s1`)

	c := testenv.NewCluster(t, "ee", ordersAt)
	router := serving(t, c)
	succeeds(t, query(t, c, orders))
	fails(t, kintsugi(t, "serve", "--topology", c.Path), "shard s1", "s1.duckdb")
	rival := testenv.NewCluster(t, "e", "")
	rewriteFile(t, rival.Path, rival.Listen, c.Listen)
	fails(t, kintsugi(t, "serve", "--topology", rival.Path), "address already in use", "change listen")

	terminate(t, router)
	rewriteFile(t, c.Path, "name: s2", "name: s3")
	fails(t, kintsugi(t, "serve", "--topology", c.Path), "lies on shard s2", "list that shard")
}

func TestUnreachableShard(t *testing.T) {
	server := testenv.PrivatePostgres(t)
	c := testenv.ClusterOf(t, []string{"embedded:", server.NewDatabase(t).URL}, ordersAt)
	router := serving(t, c)
	succeeds(t, query(t, c, orders))

	server.Stop()
	if rows := fails(t, query(t, c, "SELECT * FROM orders"), "shard s2"); rows != "" {
		t.Errorf("part of an answer:\n%s", rows)
	}
	terminate(t, router)
	serving(t, c)
	fails(t, query(t, c, averages), "shard s2", "connection refused")
	fails(t, query(t, c, "SELEC 1"), "1064")

	server.Start(t)
	answers(t, query(t, c, averages), averaged)
}

func TestVersion(t *testing.T) {
	contains(t, succeeds(t, kintsugi(t, "version")), "kintsugi "+version+" (go1.")
}
