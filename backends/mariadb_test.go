package backends_test

import (
	"fmt"
	"testing"

	"kintsugi/rewrite"
	"kintsugi/schema"
	"kintsugi/testenv"
)

func mariaDBShard(t *testing.T) *shard {
	database := testenv.Version(t, testenv.MariaDB).NewDatabase(t)
	s := shard{t: t, engine: schema.MySQL, database: database}.at(database.URL)
	if s.Dialect() != rewrite.MariaDB || s.backend.Dialect() != rewrite.MariaDB {
		t.Fatalf("the connection has the dialect %s, and its pool %s", s.Dialect(), s.backend.Dialect())
	}
	return s
}

func TestEveryTypeMakesTheRoundTripOnMariaDB(t *testing.T) {
	s := mariaDBShard(t)
	table, rows := limitsTable(t)
	s.create(table)
	must(t, s.fill(table, rows...))
	s.wantRows(table, rows...)
}

func TestMariaDBsOwnTypesAreAdopted(t *testing.T) {
	s := mariaDBShard(t)
	s.database.Exec(t, `CREATE TABLE t (
		id INT PRIMARY KEY,
		u UUID,
		address INET6,
		doc JSON,
		name VARCHAR(9) COLLATE utf8mb4_uca1400_ai_ci DEFAULT 'it''s',
		word VARCHAR(9) COLLATE utf8mb4_general_nopad_ci DEFAULT 'NULL',
		n INT DEFAULT -1,
		at DATETIME(3) DEFAULT CURRENT_TIMESTAMP(3)
	) WITH SYSTEM VERSIONING`,
		`INSERT INTO t VALUES (1, '123e4567-e89b-12d3-a456-426655440000', '::1', '{"a":1}', 'Zoë', 'a ', 0, '2024-02-29')`,
		"UPDATE t SET n = 5")
	table := adopt(t, s.found("s1", "t"))
	var got string
	for _, column := range table.Columns[1:] {
		got += fmt.Sprintf("%s %s [%s]\n", column.Name, column.Type, column.Default)
	}
	const want = `u varchar(36) []
address varchar(39) []
doc longtext []
name varchar(9) ['it''s']
word varchar(9) ['NULL']
n int ['-1']
at datetime(3) [CURRENT_TIMESTAMP(3)]
`
	if got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
	s.wantText(table, `1|123e4567-e89b-12d3-a456-426655440000|::1|{"a":1}|Zoë|a |5|2024-02-29 00:00:00.000`)
}
