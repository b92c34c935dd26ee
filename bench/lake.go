package bench

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"kintsugi/schema"
)

const (
	// lakeMemory is the budget of the router that reads the files. At scale 1, TPC-H's rows take a gigabyte as text.
	lakeMemory = "1GB"
	// At scale 1 there are so many daily files.
	lakeDays, rowsInDay = 1000, 1000
)

// compareLake has one router read TPC-H from Parquet files, as they are and with no declared columns, and another from its shards.
func compareLake(ctx context.Context, l *lab) error {
	l.printf("%s\nThe router over the files has a budget of %s.\n\n", tpch.note, lakeMemory)
	shards, err := l.cluster(ctx, tpch)
	if err != nil {
		return err
	}
	days := max(int(min(l.Scale, 1)*lakeDays), 2)
	tables, err := l.writeLake(ctx, l.datasets[tpch].tables, days)
	if err != nil {
		return err
	}
	files, err := l.newCluster(ctx, 1, nil, append(tables, "limits: {memory: "+lakeMemory+"}")...)
	if err != nil {
		return err
	}
	var slowDowns ratios
	var onShards, onFiles time.Duration
	l.heading("query", "shards ms", "files ms", "files / shards", "answer")
	for _, q := range l.datasets[tpch].queries {
		seen, err := l.contest(ctx, q.sql, contender{name: "shards", db: shards.DB}, contender{name: "files", db: files.DB})
		if err != nil {
			if err := l.failed(ctx, q.name, err); err != nil {
				return err
			}
			continue
		}
		onShards, onFiles = onShards+seen[0].time, onFiles+seen[1].time
		l.line(q.name, milliseconds(seen[0].time), milliseconds(seen[1].time), slowDowns.add(q.name, seen[1].time, seen[0].time),
			l.judge(compare(seen[1].answer, seen[0].answer, true)))
	}
	l.printf("\n%s Total time: %.2f.\n\n", slowDowns.summary(slices.Max), onFiles.Seconds()/onShards.Seconds())
	return l.measureOneDay(ctx, files)
}

// writeLake returns the topology's lines for the files.
func (l *lab) writeLake(ctx context.Context, tables []table, days int) (lines []string, err error) {
	folder := filepath.Join(l.dir, l.newName())
	if err := os.Mkdir(folder, 0o750); err != nil {
		return nil, err
	}
	err = l.briefly(func() error {
		db, err := l.connect(schema.DuckDB, embedded+filepath.Join(l.dir, l.newName()+".duckdb"))
		if err != nil {
			return err
		}
		for _, t := range tables {
			file := filepath.Join(folder, t.name+".parquet")
			columns, _, _ := strings.Cut(t.columns, ", PRIMARY KEY")
			lines = append(lines, fmt.Sprintf("  %s: {files: %q}", t.name, file))
			if err := execAll(ctx, db, "CREATE TABLE "+t.name+" ("+columns+")", "COPY "+t.name+" FROM "+quote(t.file)+" "+csvOptions,
				"COPY "+t.name+" TO "+quote(file)); err != nil {
				return err
			}
		}
		daily := filepath.Join(folder, "daily")
		lines = append(lines, fmt.Sprintf("  daily: {files: %q}", daily))
		return execAll(ctx, db, fmt.Sprintf("COPY (SELECT DATE '2020-01-01' + CAST(range // %d AS INT) AS day, range AS id FROM range(%d)) "+
			"TO %s (FORMAT parquet, PARTITION_BY (day))", rowsInDay, days*rowsInDay, quote(daily)))
	})
	return lines, err
}

var filesRead = regexp.MustCompile(`\d+ of \d+ files`)

func (l *lab) measureOneDay(ctx context.Context, files *cluster) error {
	const all = "SELECT SUM(id) FROM daily"
	const oneDay = all + " WHERE day = '2020-01-02'"
	l.heading("daily files", "read", "ms")
	first, err := l.timed(ctx, func(ctx context.Context) error { return execAll(ctx, files.DB, "DESCRIBE daily") })
	if err != nil {
		return err
	}
	l.line("first use", "every footer", milliseconds(first))
	for _, q := range []query{{"one day", oneDay}, {"all days", all}} {
		seen, err := l.contest(ctx, q.sql, contender{name: q.name, db: files.DB})
		if err != nil {
			return err
		}
		explained, err := fetch(ctx, files.DB, "EXPLAIN ANALYZE "+q.sql)
		if err != nil {
			return err
		}
		l.line(q.name, filesRead.FindString(fmt.Sprint(explained)), milliseconds(seen[0].time))
	}
	return nil
}
