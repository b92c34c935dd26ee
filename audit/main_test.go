package audit

import (
	"fmt"
	"strings"
	"testing"

	"kintsugi/config"
	"kintsugi/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// fleet is an application's own shards: MySQL, PostgreSQL and MySQL.
type fleet []*testenv.Database

func newFleet(t *testing.T) fleet {
	return testenv.NewCluster(t, "mpm", "").Shards
}

// table makes a table on every shard, and gives each the rows, of 300, that row sends there. Shard -1 is all of them.
func (f fleet) table(t *testing.T, definition string, row func(i int) (shard int, values string)) {
	t.Helper()
	name, _, _ := strings.Cut(definition, " ")
	for number, shard := range f {
		shard.Exec(t, "CREATE TABLE "+definition)
		var rows []string
		for i := range 300 {
			if home, values := row(i + 1); home == number || home == -1 {
				rows = append(rows, "("+values+")")
			}
		}
		if len(rows) > 0 {
			shard.Exec(t, "INSERT INTO "+name+" VALUES "+strings.Join(rows, ", "))
		}
	}
}

func (f fleet) readOnlyURLs(t *testing.T) (urls []string) {
	for _, shard := range f {
		urls = append(urls, shard.ReadOnlyURL(t))
	}
	return urls
}

// lookup stands for an application's directory of which key lies where.
func lookup(key int) int { return (key*key/7 + key/2) % 3 }

func check(t *testing.T, topology *config.Topology) (lines []string) {
	t.Helper()
	findings, err := CheckAlone(t.Context(), topology)
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range findings {
		lines = append(lines, fmt.Sprintf("%s %s: %s", f.Level, f.Subject, f.Message))
	}
	return lines
}

func load(t *testing.T, urls []string, rest string) *config.Topology {
	t.Helper()
	topology, err := config.Load(testenv.ClusterOf(t, urls, rest).Path)
	if err != nil {
		t.Fatal(err)
	}
	return topology
}

// expect wants a line that opens with each of the texts, and no other line but an ok.
func expect(t *testing.T, lines []string, wanted ...string) {
	t.Helper()
	matched := map[string]bool{}
	for _, line := range lines {
		expected := strings.HasPrefix(line, "ok ")
		for _, want := range wanted {
			if strings.HasPrefix(line, want) {
				matched[want], expected = true, true
			}
		}
		if !expected || strings.Contains(line, testenv.Password) {
			t.Errorf("unexpected: %s", line)
		}
	}
	for _, want := range wanted {
		if !matched[want] {
			t.Errorf("missing: %s\nin:\n%s", want, strings.Join(lines, "\n"))
		}
	}
}
