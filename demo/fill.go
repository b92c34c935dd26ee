package demo

import (
	"context"
	"database/sql"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	// marker opens the comment of every generated table. A table without it is never dropped.
	marker = "Kintsugi demo"

	rowsPerInsert = 10_000
	// writers lets the server parse one statement while it stores another.
	writers      = 2
	progressDots = 40
)

func (d *Dataset) comment() string {
	return fmt.Sprintf("%s, scale %v, seed %d", marker, d.scale, d.seed)
}

// Fill creates and fills the tables in the connection's database, and writes a line of progress for each.
// It keeps the tables of an earlier run with the same scale and seed if they are whole, and otherwise replaces them.
func (d *Dataset) Fill(ctx context.Context, db *sql.DB, progress io.Writer) error {
	whole, err := d.isWhole(ctx, db)
	if err != nil || whole {
		return err
	}
	for _, table := range slices.Backward(d.Tables) {
		if _, err := db.ExecContext(ctx, "DROP TABLE IF EXISTS "+table.Name); err != nil {
			return fmt.Errorf("dropping table %s: %w", table.Name, err)
		}
	}
	for _, table := range d.Tables {
		if err := d.fill(ctx, db, table, progress); err != nil {
			return fmt.Errorf("filling table %s: %w", table.Name, err)
		}
	}
	return nil
}

func (d *Dataset) isWhole(ctx context.Context, db *sql.DB) (bool, error) {
	whole := true
	for _, table := range d.Tables {
		var comment sql.NullString
		if err := db.QueryRowContext(ctx, "SELECT MAX(table_comment) FROM information_schema.tables "+
			"WHERE table_schema = DATABASE() AND table_name = '"+table.Name+"'").Scan(&comment); err != nil {
			return false, err
		}
		if comment.Valid && !strings.HasPrefix(comment.String, marker) {
			return false, fmt.Errorf("table %s exists, and is not the demo's; run the demo on empty databases", table.Name)
		}
		var rows int
		if comment.String == d.comment() {
			if err := db.QueryRowContext(ctx, "SELECT COUNT(*) FROM "+table.Name).Scan(&rows); err != nil {
				return false, err
			}
		}
		whole = whole && rows == table.Rows
	}
	return whole, nil
}

func (d *Dataset) fill(ctx context.Context, db *sql.DB, table Table, progress io.Writer) error {
	start := time.Now()
	_, _ = fmt.Fprintf(progress, "  %-10s %10d rows ", table.Name, table.Rows)
	defer func() { _, _ = fmt.Fprintf(progress, " %.1f s\n", time.Since(start).Seconds()) }()
	if _, err := db.ExecContext(ctx, fmt.Sprintf("CREATE TABLE %s (%s) COMMENT '%s'", table.Name, table.Definition, d.comment())); err != nil {
		return err
	}
	group, writing := errgroup.WithContext(ctx)
	group.SetLimit(writers)
	for first, dots := 1, 0; first <= table.Rows && writing.Err() == nil; first += rowsPerInsert {
		for ; dots*table.Rows <= progressDots*(first-1); dots++ {
			_, _ = io.WriteString(progress, ".")
		}
		group.Go(func() error {
			_, err := db.ExecContext(writing, table.insert(first, min(first+rowsPerInsert-1, table.Rows)))
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	_, err := db.ExecContext(ctx, "ANALYZE TABLE "+table.Name)
	return err
}

// insert is the statement that adds the rows from one id to another.
func (t Table) insert(first, last int) string {
	statement := []byte("INSERT INTO " + t.Name + " VALUES ")
	for id := first; id <= last; id++ {
		statement = append(t.AppendRow(append(statement, '('), id), "),"...)
	}
	return string(statement[:len(statement)-1])
}
