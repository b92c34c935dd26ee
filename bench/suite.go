package bench

import (
	"context"
	"database/sql"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"kintsugi/schema"
)

// csvOptions describes the files of a dataset, to DuckDB and PostgreSQL.
const csvOptions = `(FORMAT csv, HEADER true, NULL '\N')`

// suite is a schema with its rows and queries. The queries are in SQL that every engine reads alike.
type suite struct {
	name, note string
	// generate makes the tables in a DuckDB, with files of its own in a folder.
	generate func(ctx context.Context, db *sql.DB, scale float64, dir string) (*dataset, error)
}

type dataset struct {
	tables  []table
	queries []query
}

// facts is the fact table.
func (d *dataset) facts() table {
	return d.tables[slices.IndexFunc(d.tables, func(t table) bool { return t.checksum != "" })]
}

type query struct{ name, sql string }

type table struct {
	name, placement string
	// columns is the part of CREATE TABLE within the brackets, and indexes has the columns of each further index.
	columns string
	indexes []string
	// checksum, which only the fact table has, lists aggregates that show whether a load has changed its rows.
	checksum string
	// file holds the rows as CSV.
	file string
	rows int64
}

// definition gives every engine the same keys. DuckDB gets no further index, which would only slow its loads.
func (t table) definition(engine schema.Engine) []string {
	create := fmt.Sprintf("CREATE TABLE %s (%s)", t.name, t.columns)
	switch engine {
	case schema.DuckDB:
		return []string{create}
	case schema.Postgres:
		create = strings.ReplaceAll(create, "TINYINT", "SMALLINT")
	default:
		create += " COLLATE utf8mb4_0900_ai_ci"
	}
	statements := []string{create}
	for i, columns := range t.indexes {
		statements = append(statements, fmt.Sprintf("CREATE INDEX %s_%d ON %[1]s (%[3]s)", t.name, i+1, columns))
	}
	return statements
}

// dataset writes a suite's rows to files.
func (l *lab) dataset(ctx context.Context, s *suite) (*dataset, error) {
	return kept(l.datasets, s, func() (data *dataset, err error) {
		err = l.briefly(func() error {
			db, err := l.connect(schema.DuckDB, embedded+filepath.Join(l.dir, l.newName()+".duckdb"))
			if err != nil {
				return err
			}
			if data, err = s.generate(ctx, db, l.Scale, l.dir); err != nil {
				return err
			}
			for i := range data.tables {
				t := &data.tables[i]
				t.file = filepath.Join(l.dir, t.name+".csv")
				if err := db.QueryRowContext(ctx, "COPY "+t.name+" TO "+quote(t.file)+" "+csvOptions).Scan(&t.rows); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return nil, fmt.Errorf("generating the rows of %s: %w", s.name, err)
		}
		return data, nil
	})
}
