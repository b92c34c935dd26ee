package main

import (
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"

	"kintsugi/client"
	"kintsugi/config"
	"kintsugi/demo"
	"kintsugi/testenv"
)

const testScale = 0.012

// demoAnswers are one MySQL server's answers to the demo's queries.
func demoAnswers(t *testing.T) (tables []string) {
	t.Helper()
	reference := testenv.MySQL(t).NewDatabase(t).DB
	data, err := demo.Retail(testScale, 1)
	if err == nil {
		err = data.Fill(t.Context(), reference, io.Discard)
	}
	if err != nil {
		t.Fatal(err)
	}
	for _, q := range demo.Queries {
		var table strings.Builder
		if err := client.Print(t.Context(), &table, reference, q.SQL, client.Table); err != nil {
			t.Fatal(err)
		}
		contains(t, table.String(), "(5 rows)")
		tables = append(tables, table.String())
	}
	return tables
}

func TestDemo(t *testing.T) {
	listen, http, scratch := freeAddress(t), freeAddress(t), t.TempDir()
	args := []string{"demo", "--scale", fmt.Sprint(testScale), "--listen", listen, "--http", http}
	cmd := kintsugi(t, args...)
	cmd.Env = append(cmd.Env, "TMPDIR="+scratch)
	process := healthy(t, cmd, http)
	_, port, _ := net.SplitHostPort(listen)
	answers(t, kintsugi(t, "query", "-P", port, "SELECT COUNT(*) AS n FROM sales"), "    n\n-----\n12000\n(1 row)\n")
	fails(t, kintsugi(t, args...), "address already in use", "--listen")
	terminate(t, process)

	contains(t, process.Output(), append(demoAnswers(t), "stage 1", "query --host 127.0.0.1 --port "+port)...)
	if left, err := os.ReadDir(scratch); err != nil || len(left) > 0 {
		t.Errorf("left behind: %v, %v", left, err)
	}
	fails(t, kintsugi(t, "demo", "--scale", "0"), "give one from 0.001 to 1000")
}

type composeService struct {
	Image       string
	Command     []string
	Environment map[string]string
	Volumes     []string
	Healthcheck struct{ Test []string }
	DependsOn   map[string]struct{ Condition string } `yaml:"depends_on"`
}

func composeServices(t *testing.T) map[string]composeService {
	t.Helper()
	var compose struct{ Services map[string]composeService }
	text, err := os.ReadFile("../../docker-compose.yml")
	if err == nil {
		err = yaml.Unmarshal(text, &compose)
	}
	if err != nil {
		t.Fatal(err)
	}
	return compose.Services
}

// awkwardPassword has what SQL, a shell, a URL and YAML each treat as special.
const awkwardPassword = `it's a \ "$(pass)" wörd; %41@/#?:` + "`"

// makeAccount runs a volume's script as MySQL's image does at its first start.
func makeAccount(t *testing.T, volume string, database *testenv.Database, name, password string) {
	t.Helper()
	owner, err := url.Parse(database.URL)
	sure(t, err)
	// This wrapper stands in for the image's socket and its root account.
	bin := t.TempDir()
	wrapper := fmt.Sprintf("#!/bin/sh\nexec '%s' --no-defaults \"$@\" --host=127.0.0.1 --port=%s --user=%s\n",
		testenv.MySQLClient(t), owner.Port(), owner.User.Username())
	sure(t, os.WriteFile(filepath.Join(bin, "mysql"), []byte(wrapper), 0o700))
	script := exec.CommandContext(t.Context(), filepath.Join("../..", strings.Split(volume, ":")[0]))
	script.Env = append(script.Environ(), "PATH="+bin+":"+os.Getenv("PATH"), "MYSQL_ROOT_PASSWORD="+testenv.Password,
		"MYSQL_DATABASE="+database.Name, "ACCOUNT_NAME="+name, "ACCOUNT_PASSWORD="+password)
	succeeds(t, script)
}

// nativeShard stands in for the service that a URL names, if the service has that account and database.
func nativeShard(t *testing.T, services map[string]composeService, shardURL string) string {
	t.Helper()
	u, err := url.Parse(shardURL)
	if err != nil {
		t.Fatal(err)
	}
	service, router := services[u.Hostname()], services["router"]
	variables := map[string][3]string{
		"mysql:3306":    {"ACCOUNT_NAME", "ACCOUNT_PASSWORD", "MYSQL_DATABASE"},
		"postgres:5432": {"POSTGRES_USER", "POSTGRES_PASSWORD", "POSTGRES_DB"},
	}[u.Scheme+":"+u.Port()]
	for i, want := range []string{u.User.Username(), router.Environment["SHARD_PASSWORD"], u.Path[1:]} {
		if service.Environment[variables[i]] != want {
			t.Errorf("service %s: %s is not %s", u.Hostname(), variables[i], want)
		}
	}
	if !strings.HasPrefix(service.Image, u.Scheme+":") || router.DependsOn[u.Hostname()].Condition != "service_healthy" {
		t.Errorf("the router does not wait for a %s service named %s", u.Scheme, u.Hostname())
	}
	if u.Scheme == "postgres" {
		return testenv.Postgres(t).NewDatabase(t).URL
	}
	database := testenv.MySQL(t).NewDatabase(t)
	makeAccount(t, service.Volumes[0], database, database.Name, awkwardPassword)
	return fmt.Sprintf("mysql://%s:${SHARD_PASSWORD}@127.0.0.1:%d/%[1]s", database.Name, database.Server.Port)
}

func TestComposeTopology(t *testing.T) {
	services := composeServices(t)
	router := services["router"]
	for name := range router.Environment {
		t.Setenv(name, testenv.Password)
	}
	mount := strings.Split(router.Volumes[0], ":")
	path := filepath.Join(t.TempDir(), "topology.yaml")
	text, err := os.ReadFile(filepath.Join("../..", mount[0]))
	if err == nil {
		err = os.WriteFile(path, text, 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	topology, err := config.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	http := freeAddress(t)
	native := []string{topology.Listen, freeAddress(t), topology.HTTP, http, "${HOME}", "."}
	for _, shard := range topology.Shards {
		native = append(native, strings.Replace(shard.URL, testenv.Password, "${SHARD_PASSWORD}", 1), nativeShard(t, services, shard.URL))
	}
	hash, err := config.HashPassword(awkwardPassword)
	sure(t, err)
	native = append(native, `password: "${KINTSUGI_PASSWORD}"`, fmt.Sprintf("password_hash: %q", hash))
	t.Setenv("SHARD_PASSWORD", awkwardPassword)
	rewriteFile(t, path, native...)
	if topology, err = config.Load(path); err != nil || slices.ContainsFunc(topology.Shards, func(s config.Shard) bool {
		return !strings.Contains(s.URL, "@127.0.0.1:")
	}) {
		t.Fatalf("a shard still names its container: %v", err)
	}

	outside := strings.NewReplacer(mount[1], path, "${DEMO_SCALE:-1}", fmt.Sprint(testScale))
	for _, args := range [][]string{router.Command, router.Healthcheck.Test} {
		for i := range args {
			args[i] = outside.Replace(args[i])
		}
	}
	want, healthCheck := demoAnswers(t), router.Healthcheck.Test[len([]string{"CMD", "kintsugi"}):]
	fails(t, kintsugi(t, healthCheck...), "does not answer")
	for _, fills := range []bool{true, false} {
		process := healthy(t, kintsugi(t, router.Command...), http)
		t.Setenv("KINTSUGI_PASSWORD", "")
		succeeds(t, kintsugi(t, healthCheck...))
		t.Setenv("KINTSUGI_PASSWORD", awkwardPassword)
		contains(t, succeeds(t, kintsugi(t, "check", "--topology", path)), "errors: 0, warnings: 0")
		terminate(t, process)
		if contains(t, process.Output(), want...); strings.Contains(process.Output(), "12000 rows") != fills {
			t.Errorf("only the first start should fill the tables:\n%s", process.Output())
		}
	}
}
