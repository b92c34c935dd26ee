package dml_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"kintsugi/testenv"
)

var (
	changedTable = regexp.MustCompile("^(?:INSERT|REPLACE|UPDATE|DELETE|TRUNCATE|ALTER TABLE|CREATE(?: TEMPORARY)? TABLE)(?: IGNORE| INTO| FROM| IF NOT EXISTS)* ([\\w.]+|`[^`]+`)")
	refusal      = regexp.MustCompile(`^(.*) -- refused: (.*)$`)
)

// TestScripts runs each line of a script on a router and on MySQL, and compares the answer and then the table that it names.
// A line that ends in "-- refused: words" runs only on the router, and must fail with those words. "-- only" compares only the answer.
// $db is the name of the default database.
func TestScripts(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.sql")
	check(t, err)
	for _, path := range paths {
		script, err := os.ReadFile(path)
		check(t, err)
		// Tables without a shard key lie on the first shard or the second, so KINTSUGI_LONG puts each engine there.
		layouts := []string{"pem"}
		if testenv.Long() {
			layouts = append(layouts, "mpe", "emp")
		}
		for _, layout := range layouts {
			t.Run(filepath.Base(path)+"/"+layout, func(t *testing.T) {
				p := newTwins(t, layout)
				for line := range strings.Lines(string(script)) {
					p.play(strings.ReplaceAll(strings.TrimSpace(line), "$db", p.ours.database))
				}
			})
		}
	}
}

func (p twins) play(line string) {
	p.ours.t.Helper()
	if line == "" || strings.HasPrefix(line, "--") {
		return
	}
	if strings.HasPrefix(line, "SET kintsugi_") {
		p.ours.run(line)
		return
	}
	if refused := refusal.FindStringSubmatch(line); refused != nil {
		p.ours.want(refused[1], refused[2])
		return
	}
	p.agree(line)
	table := changedTable.FindStringSubmatch(line)
	if table == nil || strings.HasSuffix(line, "-- only") {
		return
	}
	if !p.agree("SELECT * FROM " + table[1]) {
		p.ours.t.Fatalf("the table differs after %s", line)
	}
	if strings.HasPrefix(line, "ALTER") || strings.HasPrefix(line, "CREATE") {
		// MySQL's SHOW COLUMNS gives the word NULL as the Extra of a temporary table's column.
		if created, _ := p.real.ask("SHOW CREATE TABLE " + table[1]); strings.Contains(created, "CREATE TEMPORARY") {
			p.agree("SHOW CREATE TABLE " + table[1])
			return
		}
		if !p.agree("SHOW COLUMNS FROM "+table[1]) || !p.agree("SELECT index_name, seq_in_index, column_name, non_unique "+
			"FROM information_schema.statistics WHERE table_schema = DATABASE() AND table_name = '"+strings.Trim(table[1], "`")+"'") {
			p.ours.t.Errorf("the definition differs after %s", line)
		}
	}
}
