package bench

import (
	"context"
	"encoding/csv"
	"os"
	"slices"
	"strings"
)

func (c *cluster) load(ctx context.Context, t table) error {
	in, err := os.Open(t.file)
	if err != nil {
		return err
	}
	defer func() { _ = in.Close() }()
	records, err := csv.NewReader(in).ReadAll()
	if err != nil {
		return err
	}
	for some := range slices.Chunk(records[1:], 5000) {
		var rows []string
		for _, record := range some {
			for i := range record {
				record[i] = strings.Replace(quote(record[i]), `'\N'`, "NULL", 1)
			}
			rows = append(rows, "("+strings.Join(record, ",")+")")
		}
		if err := execAll(ctx, c.DB, "INSERT INTO "+t.name+" VALUES "+strings.Join(rows, ",")); err != nil {
			return err
		}
	}
	return nil
}
