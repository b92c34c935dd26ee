package backends_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"kintsugi/backends"
	"kintsugi/rewrite"
	"kintsugi/schema"
)

// found describes a table through a read-only account.
func (s *shard) found(shard, name string) backends.Found {
	s.t.Helper()
	tables, err := s.at(s.database.ReadOnlyURL(s.t)).Tables(s.t.Context(), "")
	must(s.t, err)
	for _, table := range tables {
		if strings.EqualFold(table.Name, name) {
			return backends.Found{Shard: shard, Dialect: s.Dialect(), Table: table}
		}
	}
	s.t.Fatalf("table %s was not found", name)
	return backends.Found{}
}

// adopt reconciles a table, and passes it through the form in which the catalog keeps it.
func adopt(t testing.TB, found ...backends.Found) *schema.Table {
	t.Helper()
	table, err := backends.Reconcile(found)
	must(t, err)
	text, err := json.Marshal(table)
	must(t, err)
	table = new(schema.Table)
	must(t, json.Unmarshal(text, table))
	return table
}

func (s *shard) wantText(table *schema.Table, want string) {
	s.t.Helper()
	rows, err := s.scan(table)
	if got := show(rows, table.Types()); err != nil || got != want {
		s.t.Errorf("table %s holds\n%s (%v)\nwant\n%s", table.Name, got, err, want)
	}
}

func TestMySQLTypesAreAdoptedAsTheyAre(t *testing.T) {
	s := newShard(t, schema.MySQL)
	made, rows := limitsTable(t)
	s.create(made)
	must(t, s.fill(made, rows...))
	table := adopt(t, s.found("s1", "limits"))
	for i, column := range table.Columns {
		if want := made.Columns[i].Type; column.Type.String() != want.String() || column.Type.Collation != want.Collation {
			t.Errorf("got %v, want %v", column.Type, want)
		}
	}
	s.wantRows(table, rows...)
}

func TestPostgresTypesAreMapped(t *testing.T) {
	s := newShard(t, schema.Postgres)
	s.run(`CREATE TYPE mood AS ENUM ('sad', 'it''s ok'); CREATE DOMAIN price AS numeric(8,2); CREATE DOMAIN cheap AS price;
		CREATE COLLATION lenient (provider = icu, locale = 'und-u-ks-level1')`)
	cases := []struct{ native, literal, mysql, want string }{
		{"boolean", "true", "tinyint(1)", "1"},
		{"smallint", "-3", "smallint", "-3"},
		{"serial", "4", "int", "4"},
		{"real", "0.1", "float", "0.1"},
		{"float8", "0.1", "double", "0.1"},
		{"numeric(50,2)", "1.5", "decimal(50,2)", "1.50"},
		{"numeric(3,-2)", "1200", "decimal(5,0)", "1200"},
		{"numeric(2,5)", "0.00012", "decimal(5,5)", "0.00012"},
		{"numeric", "1.250", "decimal(38,3)", "1.250"},
		{"cheap", "3", "decimal(8,2)", "3.00"},
		{"money", "3.5", "decimal(19,2)", "3.50"},
		{"char(5)", "ab", "char(5)", "ab"},
		{"varchar(7)", "ab ", "varchar(7)", "ab "},
		{"text COLLATE lenient", "É", "longtext", "É"},
		{"uuid", "A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11", "char(36)", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"},
		{"mood", "it''s ok", "enum('sad','it''s ok')", "it's ok"},
		{"bytea", `\x41`, "longblob", "A"},
		{"date", "2024-02-29", "date", "2024-02-29"},
		{"timestamp(0)", "2024-02-29 10:00", "datetime", "2024-02-29 10:00:00"},
		{"timestamptz", "2024-02-29 10:00+02", "timestamp(6)", "2024-02-29 08:00:00.000000"},
		{"time(3)", "23:59:59.125", "time(3)", "23:59:59.125"},
		{"interval", "36 hours", "longtext", "36:00:00"},
		{"json", `{"bb":1.50,  "a":"\u00e9"}`, "json", `{"a": "é", "bb": 1.5}`},
		{"jsonb", `[1.0,null]`, "json", `[1.0, null]`},
		{"int[]", "{1,2}", "longtext", "{1,2}"},
		{"point", "(1,2)", "longtext", "(1,2)"},
	}
	var columns, literals, want []string
	for i, c := range cases {
		columns, literals, want = append(columns, fmt.Sprint("c", i, " ", c.native)), append(literals, "'"+c.literal+"'"), append(want, c.want)
	}
	s.run("CREATE TABLE t ("+strings.Join(columns, ", ")+")", "INSERT INTO t VALUES ("+strings.Join(literals, ", ")+")")
	table := adopt(t, s.found("s1", "t"))
	for i, c := range cases {
		if got := table.Columns[i].Type; got.String() != c.mysql || (got.Kind() == schema.KindText) != (got.Collation == schema.BytewiseText) {
			t.Errorf("%s became %v in %v, want %s", c.native, got, got.Collation, c.mysql)
		}
	}
	line := strings.Join(want, "|")
	s.wantText(table, line)

	// What was read can be written back.
	rows, err := s.scan(table)
	must(t, err)
	must(t, s.fill(table, rows...))
	s.wantText(table, line+"\n"+line)
}

func TestKeysDefaultsAndCommentsAreAdopted(t *testing.T) {
	on(t, servers, func(t *testing.T, s *shard) {
		s.run("CREATE TABLE parent (a INT, b INT, PRIMARY KEY (b, a))",
			`CREATE TABLE child (id INT PRIMARY KEY, a INT NOT NULL DEFAULT 5, b INT, note VARCHAR(9) DEFAULT 'it''s',
			at TIMESTAMP(3) DEFAULT CURRENT_TIMESTAMP(3), CONSTRAINT pair UNIQUE (b, a),
			CONSTRAINT up FOREIGN KEY (b, a) REFERENCES parent (b, a) ON DELETE CASCADE)`,
			"CREATE UNIQUE INDEX computed ON child (a, (b + 1))", "CREATE INDEX plain ON child (note)",
			map[schema.Engine]string{schema.MySQL: "ALTER TABLE child COMMENT 'young'", schema.Postgres: "COMMENT ON TABLE child IS 'young'"}[s.engine],
			"CREATE VIEW seen AS SELECT a FROM parent", "INSERT INTO parent VALUES (1, 2), (3, 4)")
		s.run(s.Dialect().Analyze(&schema.Table{Name: "parent"})...)
		child, parent, view := adopt(t, s.found("s1", "child")), adopt(t, s.found("s1", "parent")), adopt(t, s.found("s1", "seen"))
		got := []any{child.Indexes, child.ForeignKeys, child.Comment, child.Columns[1].Type.NotNull, child.Columns[2].Type.NotNull,
			child.Columns[1].Default, child.Columns[2].Default, child.Columns[3].Default, child.Columns[4].Default, parent.Rows, view.View}
		want := []any{
			[]schema.Index{
				{Name: "PRIMARY", Columns: []int{0}, Primary: true, Unique: true},
				{Name: "pair", Columns: []int{2, 1}, Unique: true},
				{Name: "plain", Columns: []int{3}},
			},
			[]schema.ForeignKey{{Name: "up", Columns: []int{2, 1}, Parent: "parent", ParentColumns: []string{"b", "a"}, OnDelete: "CASCADE"}},
			"young", true, false, "'5'", "", "'it''s'", "CURRENT_TIMESTAMP(3)", int64(2), true,
		}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("got  %+v\nwant %+v", got, want)
		}
		s.wantText(view, "1\n3")

		reader := s.at(s.database.ReadOnlyURL(t))
		for _, err := range []error{reader.Exec(t.Context(), "CREATE TABLE more (id INT)"), reader.fill(parent, row(5, schema.IntValue(6)))} {
			if !backends.IsDenied(err) {
				t.Errorf("%v is not seen as a refusal", err)
			}
		}
	})
}

func TestOneFaultyTableHidesNoOther(t *testing.T) {
	on(t, servers, func(t *testing.T, s *shard) {
		s.run("CREATE TABLE good (id INT)", map[schema.Engine]string{
			schema.MySQL:    "CREATE TABLE bad (name VARCHAR(5) CHARACTER SET gbk)",
			schema.Postgres: `CREATE TABLE bad (name INT, "NAME" INT)`,
		}[s.engine])
		adopt(t, s.found("s1", "good"))
		_, err := backends.Reconcile([]backends.Found{s.found("s1", "bad")})
		wantError(t, err, 1235, "bad", "s1", "name")
	})
}

func TestPartitionsAreOneTable(t *testing.T) {
	s := newShard(t, schema.Postgres)
	s.run(`CREATE TABLE t (id INT PRIMARY KEY) PARTITION BY RANGE (id);
		CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (9); CREATE TABLE high PARTITION OF t DEFAULT;
		INSERT INTO t VALUES (1), (10), (11); ANALYZE t`)
	tables, err := s.Tables(t.Context(), "")
	if err != nil || len(tables) != 1 || tables[0].Rows != 3 || !tables[0].Indexes[0].Primary {
		t.Fatalf("got %+v, %v", tables, err)
	}
	s.wantText(tables[0], "1\n10\n11")
}

func TestBareNumericIsNeverRounded(t *testing.T) {
	s := newShard(t, schema.Postgres)
	s.run("CREATE TABLE t (n NUMERIC); INSERT INTO t VALUES (1.5), (2)")
	table := adopt(t, s.found("s1", "t"))
	s.wantText(table, "1.5\n2.0")
	s.run("INSERT INTO t VALUES (2.25)")
	_, err := s.query("SELECT round("+s.Dialect().StoredColumn(table, 0, "").Value+", 1) FROM t", table.Types()...)
	wantError(t, err, 1690, "t.n", "2.25", "topology")
}

func TestOddMySQLColumns(t *testing.T) {
	s := newShard(t, schema.MySQL)
	s.run("CREATE TABLE t (n INT(5) ZEROFILL, place POINT, day DATE)",
		"INSERT INTO t VALUES (7, NULL, '2024-01-01')")
	table := adopt(t, s.found("s1", "t"))
	s.wantText(table, "00007|NULL|2024-01-01")
	s.run("UPDATE t SET place = POINT(0, 0)")
	s.wantText(table, "00007|\x00\x00\x00\x00\x01\x01"+strings.Repeat("\x00", 19)+"|2024-01-01")
	for _, day := range []string{"0000-00-00", "2024-01-00", "2023-02-30"} {
		s.run("SET sql_mode = 'ALLOW_INVALID_DATES'", "UPDATE t SET day = '"+day+"'")
		s.run("UPDATE t SET place = NULL")
		s.wantText(table, "00007|NULL|"+day)
	}
}

func TestShardsOfTwoEnginesAreReconciled(t *testing.T) {
	my, pg := newShard(t, schema.MySQL), newShard(t, schema.Postgres)
	my.run(`CREATE TABLE Users (ID INT UNSIGNED PRIMARY KEY, email VARCHAR(20) COLLATE utf8mb4_0900_ai_ci NOT NULL UNIQUE,
		active BOOLEAN, credit DECIMAL(6,1), seen DATETIME, size ENUM('s', 'l'), big BIGINT UNSIGNED)`,
		"INSERT INTO Users VALUES (1, 'a@x', TRUE, 1.5, '2024-01-01', 'l', 18446744073709551615)")
	pg.run(`CREATE TABLE users (email TEXT UNIQUE, id BIGINT PRIMARY KEY, active BOOLEAN, credit NUMERIC(4,2), seen TIMESTAMP(1), size TEXT, big INT);
		INSERT INTO users VALUES ('A@x', 2, FALSE, 1.25, '2024-01-01 00:00:00.5', 'xl', -1)`)
	table := adopt(t, pg.found("s1", "users"), my.found("s2", "users"))
	if got, want := fmt.Sprint(table.Types()), "[bigint longtext tinyint(1) decimal(7,2) datetime(1) longtext decimal(20,0)]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	email := table.Columns[1]
	if !email.MixedCollation || email.Type.Collation != schema.DefaultCollation || email.Type.NotNull || table.Indexes[0].Local || !table.Indexes[1].Local {
		t.Errorf("got %+v and %+v", email, table.Indexes)
	}
	my.wantText(table, "1|a@x|1|1.50|2024-01-01 00:00:00.0|l|18446744073709551615")
	pg.wantText(table, "2|A@x|0|1.25|2024-01-01 00:00:00.5|xl|-1")
}

func TestShardsThatDisagreeAreNamed(t *testing.T) {
	found := func(name string, engine schema.Engine, types ...schema.Type) backends.Found {
		return backends.Found{Shard: name, Dialect: rewrite.Newest(engine), Table: keyed("t", types...)}
	}
	for want, other := range map[string]backends.Found{
		"int on s2":         found("s2", schema.MySQL, schema.Type{Base: schema.Int}),
		"varchar(40) on s2": found("s2", schema.Postgres, varchar),
	} {
		_, err := backends.Reconcile([]backends.Found{found("s1", schema.MySQL, bigint), other})
		wantError(t, err, 1105, "s1", "s2", "table t", want)
	}
}

func TestAFoldedNameIsTheSameTable(t *testing.T) {
	folded, kept := keyed("orders", bigint), keyed("Orders", bigint)
	folded.AnyCaseName = true
	table := adopt(t, backends.Found{Shard: "s1", Dialect: rewrite.MySQL, Table: folded}, backends.Found{Shard: "s2", Dialect: rewrite.MySQL, Table: kept},
		backends.Found{Shard: "s3", Dialect: rewrite.Postgres, Table: keyed("orders", bigint)})
	if got := rewrite.MySQL.StoredName(table) + " " + rewrite.Postgres.StoredName(table); got != "Orders orders" {
		t.Errorf("got %s", got)
	}
}
