package differential

import (
	"context"
	"fmt"
	"testing"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/algebra"
	"kintsugi/algebra/functions"
	"kintsugi/rewrite"
	"kintsugi/router/bind"
	"kintsugi/router/parse"
	"kintsugi/schema"
)

// bareSession has no database, and every setting empty.
type bareSession struct{}

func (bareSession) Database() string           { return "" }
func (bareSession) User(string) *algebra.Const { return nil }
func (bareSession) Info(string) *algebra.Const { return nil }

func (bareSession) System(string, bool) (*algebra.Const, error) {
	return algebra.TextConst("", schema.DefaultCollation), nil
}

func (bareSession) SystemTable(context.Context, string, string) (*schema.Table, [][]schema.Value, error) {
	return nil, nil, nil
}

// onDuckDB answers a query that needs no planning.
func (s *servers) onDuckDB(t *testing.T, query string) ([][]outcome, error) {
	parsed, err := parse.Statement(query, parse.Mode{})
	must(t, err)
	statement := &bind.Statement{Parsed: parsed, Session: bareSession{}, Env: &functions.Env{Now: now, Zone: "+00:00", Collation: schema.DefaultCollation}}
	bound, err := statement.Select(t.Context(), parsed.AST.(sqlparser.TableStatement), algebra.NoLimit)
	if err != nil {
		return nil, err
	}
	fragment, err := rewrite.AtRouter(&algebra.Project{Input: bound.Rel, Items: algebra.Passing(bound.Columns)})
	must(t, err)
	types := algebra.TypesOf(bound.Columns)
	rows, err := s.onShard(t, rewrite.DuckDB, fragment.SQL, types)
	return algebra.Map(rows, func(row []schema.Value) (cells []outcome) {
		for i, v := range row {
			cells = append(cells, outcomeOf(v, types[i], nil))
		}
		return cells
	}), err
}

func TestJSONTable(t *testing.T) {
	const nested = `'[{"a": [1, 2], "b": [[3, 4], []]}, {"a": []}, {"b": [["x, ]\\n"]]}]'`
	tables := []string{
		nested + `, '$[*]' COLUMNS (NESTED PATH '$.a[*]' COLUMNS (n FOR ORDINALITY, x INT PATH '$', e INT EXISTS PATH '$', z INT PATH '$.q' DEFAULT '5' ON EMPTY),
			o FOR ORDINALITY, NESTED PATH '$.b[*]' COLUMNS (m FOR ORDINALITY, NESTED PATH '$[*]' COLUMNS (y VARCHAR(9) PATH '$')))`,
		nested + `, '$**.a' COLUMNS (a JSON PATH '$', b JSON PATH '$[*]', c INT PATH '$[*]', d CHAR(5) EXISTS PATH '$[0]')`,
		`'[]', '$[*]' COLUMNS (a INT PATH '$')`, `NULL, '$[*]' COLUMNS (a INT PATH '$')`, `'x', '$' COLUMNS (a INT PATH '$')`, `1, '$' COLUMNS (a INT PATH '$')`,
		`'[1]', '' COLUMNS (a INT PATH '$')`, `'[1]', '$' COLUMNS (a INT PATH '')`, `'[1]', '$' COLUMNS (a INT PATH '$', A INT PATH '$')`,
	}
	tables = append(tables, spelled(`'[[1, 2], "x"]', '$[*]' COLUMNS (a INT PATH …)`, "'$' ERROR ON ERROR", "'$.a' ERROR ON EMPTY", "'$[0]' ERROR ON ERROR",
		"'$' DEFAULT 'x' ON ERROR", "'$' DEFAULT '[1]' ON EMPTY", `'$[1]' DEFAULT '"7"' ON EMPTY NULL ON ERROR`)...)
	tables = append(tables, spelled(`'[1, 1.5, 2.5, -1, 300, 1e30, 20200102, true, null, {}, "", "7", " 7", "1.55", "1x", "é  ", "2020-01-02", "2020-01-02 10:11:12.6", "2020-13-01"]',
		'$[*]' COLUMNS (v JSON PATH '$', a … PATH '$')`, "TINYINT", "INT UNSIGNED", "BIGINT", "BOOLEAN", "DECIMAL(3,1)", "DOUBLE", "FLOAT", "CHAR(2)", "VARCHAR(2)",
		"TEXT", "VARCHAR(9) CHARACTER SET ascii", "BINARY(3)", "DATE", "DATETIME", "DATETIME(1)", "TIMESTAMP", "TIME", "YEAR")...)
	tables = append(tables, spelled(`JSON_ARRAY(2.5, 1.50, DATE'2020-01-02', TIME'-01:00:00', TIMESTAMP'2020-01-02 10:11:12.6', TIMESTAMP'2020-01-02 00:00:00', _binary'ab'),
		'$[*]' COLUMNS (v JSON PATH '$', a … PATH '$')`, "BIGINT", "DECIMAL(3,1)", "VARCHAR(30)", "VARBINARY(30)", "DATE", "DATETIME", "TIME")...)
	s := startServers(t)
	for _, table := range tables {
		query := "SELECT * FROM JSON_TABLE(" + table + ") AS t"
		want, _, wantErr := s.askReference(t, query)
		got, err := s.onDuckDB(t, query)
		if (err == nil) != (wantErr == nil) || errorNumber(err) != errorNumber(wantErr) || err == nil && len(got) != len(want) {
			t.Errorf("%s: got %d rows and %v, want %d and %v", query, len(got), err, len(want), wantErr)
			continue
		}
		for i := range got {
			if err == nil && fmt.Sprint(got[i]) != fmt.Sprint(want[i]) {
				t.Errorf("%s: got %v, want %v", query[max(len(query)-50, 0):], got[i], want[i])
			}
		}
	}
}

// TestJSONConstants writes documents to MySQL and reads them back, with a part of each type.
func TestJSONConstants(t *testing.T) {
	s := startServers(t)
	s.onReference(t, "CREATE TABLE parts (at TIMESTAMP(3), flags BIT(10), fixed BINARY(2), long_bytes MEDIUMBLOB, n INT UNSIGNED, doc JSON)")
	s.onReference(t, `INSERT INTO parts VALUES ('2024-02-29 10:00:00.5', 65, 'a', REPEAT('b', 100), 7, NULL)`)
	s.onReference(t, `UPDATE parts SET doc = JSON_ARRAY(at, flags, fixed, long_bytes, n, 5000000000, 1.5, 1.5e0, CAST(3 AS DECIMAL), X'00ff', NULL, TRUE,
		JSON_OBJECT('it''s', JSON_ARRAY(DATE(at), TIME'-100:00:00', '2024-02-29'), 'b', CAST(at AS DATETIME(3)), 'c', -12345678901234567890.0123456789))`)
	types := []schema.Type{{Base: schema.JSON}}
	read := func(from string) schema.Value {
		rows, err := s.onShard(t, rewrite.MySQL, "SELECT "+rewrite.WithJSONTypes("doc")+" FROM "+from, types)
		must(t, err)
		return rows[0][0]
	}
	stored := read("parts")
	literal, _ := rewrite.MySQL.Literal(stored, types[0])
	s.onReference(t, "CREATE TABLE written (doc JSON)")
	s.onReference(t, "INSERT INTO written VALUES ("+literal+")")
	if again := read("written"); again != stored {
		t.Errorf("wrote %s, and read %s", stored.Text(), again.Text())
	}
	answer, _, err := s.askReference(t, "SELECT parts.doc = written.doc, parts.doc FROM parts, written")
	must(t, err)
	if shown := schema.Format(stored, types[0]); answer[0][0].text != "1" || answer[0][1].text != shown {
		t.Errorf("got %s, want %s; MySQL's = gives %s", shown, answer[0][1].text, answer[0][0])
	}
}
