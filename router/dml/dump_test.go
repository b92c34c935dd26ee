package dml_test

import (
	"os"
	"strings"
	"testing"
)

const skipPrograms = "--init-command=SET kintsugi_stored_programs = 'skip'"

// TestApplicationDump restores MySQL's dump on the router, and the router's dump on MySQL.
func TestApplicationDump(t *testing.T) {
	script, err := os.ReadFile("testdata/application.mysql")
	check(t, err)
	p := newTwins(t, "pem")
	p.real.stock("mysql", script)
	queries := []string{
		"SELECT * FROM branch", "SELECT *, shelf FROM book", "SELECT * FROM loan", "SELECT * FROM journal", "SELECT * FROM stock",
		"SELECT table_name, column_name, column_type, extra, srs_id FROM information_schema.columns " +
			"WHERE table_schema = DATABASE() AND table_name <> 'stock'",
		"SELECT table_name, index_name, column_name, sub_part, index_type FROM information_schema.statistics " +
			"WHERE table_schema = DATABASE()",
		"SELECT constraint_name, constraint_type FROM information_schema.table_constraints WHERE table_schema = DATABASE()",
	}
	compare := func() {
		t.Helper()
		for _, query := range queries {
			p.agree(query)
		}
	}

	dump := p.real.stock("mysqldump", nil, "--databases")
	if !strings.Contains(string(dump), "GTID_PURGED") {
		// The test server keeps no binary log.
		dump = append([]byte("SET @@GLOBAL.GTID_PURGED=/*!80000 '+'*/ '3e11fa47-71ca-11e1-9e33-c80aa9429562:1-5';\n"), dump...)
	}
	p.ours.stock("mysql", dump, skipPrograms)
	compare()

	p.agree("SELECT spot, district FROM branch WHERE id = ?", 1)

	programs := p.real.stock("mysqldump", nil, "--routines", "--events", "--no-data", "--no-create-info")
	warnings := string(p.ours.stock("mysql", programs, skipPrograms, "--show-warnings"))
	for _, program := range []string{"trigger log_book", "procedure forget", "function doubled", "event nightly"} {
		if strings.Count(warnings, program+" is skipped") != 1 {
			t.Errorf("want one warning for %s, got:\n%s", program, warnings)
		}
	}
	compare()

	p.real.run("DROP VIEW stock", "DROP TABLE loan, journal, book, branch")
	p.real.stock("mysql", p.ours.stock("mysqldump", nil, "--databases"))
	compare()
	p.agree("INSERT INTO book (id, title) VALUES (99, 'it''s')")
}

func TestLoadKeepsTableRules(t *testing.T) {
	p := newTwins(t, "pem")
	p.agree("CREATE TABLE t (id INT PRIMARY KEY, n INT CHECK (n > 0), twice INT AS (n * 2) STORED)")
	file := t.TempDir() + "/rows.tsv"
	ours, theirs := p.ours.another("allowAllFiles=true"), p.real.another("allowAllFiles=true")
	load := "LOAD DATA LOCAL INFILE '" + file + "' INTO TABLE t"
	check(t, os.WriteFile(file, []byte("1\t2\t99\n2\t3\t\\N\n"), 0o600))
	twins{ours: ours, real: theirs}.agree(load)
	check(t, os.WriteFile(file, []byte("3\t2\t0\n4\t0\t0\n"), 0o600))
	ours.want(load, "Check constraint 't_chk_1' is violated at row 2")
	p.agree("SELECT * FROM t")
}
