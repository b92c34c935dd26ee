package main

import (
	"net"
	"os"
	"path/filepath"
	"testing"

	"kintsugi/testenv"
)

func TestCommandsReachOtherDatabases(t *testing.T) {
	c := testenv.NewCluster(t, "e", "")
	serving(t, c)
	succeeds(t, query(t, c, "CREATE DATABASE marts; CREATE TABLE sales (id INT)"))
	file := filepath.Join(t.TempDir(), "sales.csv")
	if err := os.WriteFile(file, []byte("id\n7\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	_, port, _ := net.SplitHostPort(c.Listen)
	succeeds(t, kintsugi(t, "load", "--topology", c.Path, "--create", "marts.sales", file))
	succeeds(t, kintsugi(t, "load", "-P", port, "-D", "marts", "sales", file))
	succeeds(t, kintsugi(t, "load", "-P", port, "sales", file))
	fails(t, kintsugi(t, "load", "-P", port, "--create", "none.sales", file), "Unknown database 'none'")
	const sums = "SELECT CONCAT(DATABASE(), ' ', (SELECT SUM(id) FROM sales), ' ', (SELECT SUM(id) FROM marts.sales))"
	contains(t, succeeds(t, kintsugi(t, "query", "-P", port, sums)), "shop 7 14")
	succeeds(t, kintsugi(t, "check", "--topology", c.Path))
	succeeds(t, query(t, c, "DROP DATABASE shop"))
	succeeds(t, query(t, c, "CREATE DATABASE shop"))
}
