package main

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"kintsugi/schema"
	"kintsugi/testenv"
)

func repositoryFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("../..", strings.Split(path, ":")[0]))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// TestPipelinesExample runs the example as docker-compose.yml does, with native servers in the containers' places.
func TestPipelinesExample(t *testing.T) {
	services := composeServices(t)
	warehouse, listen, http := services["warehouse"], freeAddress(t), freeAddress(t)
	native := map[string]string{
		"LISTEN": listen, "HTTP": http, "DATA_DIR": t.TempDir(), "SOURCE_PASSWORD": testenv.Password, "KINTSUGI_PASSWORD": testenv.Password,
	}
	shops := map[string]*testenv.Database{}
	for variable, image := range map[string]struct {
		engine   schema.Engine
		database string
	}{
		"EU_SERVER": {schema.MySQL, "MYSQL_DATABASE"},
		"US_SERVER": {schema.Postgres, "POSTGRES_DB"},
	} {
		host, _, _ := net.SplitHostPort(warehouse.Environment[variable])
		service := services[host]
		db := testenv.PrivateWith(t, image.engine, service.Command...).NamedDatabase(t, service.Environment[image.database])
		if image.engine == schema.MySQL {
			makeAccount(t, service.Volumes[1], db, service.Environment["ACCOUNT_NAME"], testenv.Password)
		} else {
			db.Exec(t, fmt.Sprintf("CREATE USER %s SUPERUSER PASSWORD '%s'", service.Environment["POSTGRES_USER"], testenv.Password))
		}
		db.Exec(t, repositoryFile(t, service.Volumes[0]))
		shops[host], native[variable] = db, fmt.Sprint("127.0.0.1:", db.Server.Port)
	}
	for name := range warehouse.Environment {
		t.Setenv(name, native[name])
	}
	topology := filepath.Join(t.TempDir(), "topology.yaml")
	if err := os.WriteFile(topology, []byte(repositoryFile(t, warehouse.Volumes[0])), 0o600); err != nil {
		t.Fatal(err)
	}
	router := healthy(t, kintsugi(t, "serve", "--topology", topology), http)
	_, port, _ := net.SplitHostPort(listen)
	run := func(sql string) *exec.Cmd {
		cmd := kintsugi(t, "query", "--port", port, "--format", "csv")
		cmd.Stdin = strings.NewReader(sql)
		return cmd
	}
	succeeds(t, run(repositoryFile(t, services["warehouse-tables"].Volumes[0])))
	reports := func(rows ...string) {
		t.Helper()
		report, want := repositoryFile(t, "examples/cdc/report.sql"), "region,city,title,revenue\n"+strings.Join(rows, "\n")+"\n"
		for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(300 * time.Millisecond) {
			if got, _ := run(report).Output(); string(got) == want {
				return
			}
		}
		t.Log(router.Output())
		answers(t, run(report), want)
	}
	reports("eu,Berlin,Tea bowl,49.00", "eu,Lyon,Gold powder,80.00", "us,Boston,not yet known,13.50", "us,Boston,Tea bowl,29.00")

	shops["shop-eu"].Exec(t, regexp.MustCompile(`(?s) -e "(.*?)"`).FindStringSubmatch(repositoryFile(t, "examples/cdc/README.md"))[1])
	shops["shop-us"].Exec(t, "UPDATE purchases SET refunded = true WHERE sku = 'BOWL'")
	reports("eu,Berlin,Tea bowl,49.00", "eu,Lyon,Gold powder,80.00", "eu,Vienna,Gold powder,160.00", "us,Boston,Lacquer brush,13.50")
	contains(t, succeeds(t, run("SHOW PIPELINES")), "Name,Source,State,Lag_seconds", "eu,mysql,streaming,", "us,postgres,streaming,")
	terminate(t, router)
}
