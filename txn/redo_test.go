package txn_test

import (
	"context"
	"math/rand/v2"
	"testing"

	"kintsugi/backends"
	"kintsugi/schema"
	"kintsugi/testenv"
	"kintsugi/txn"
)

func TestRedoOfSeveralRowsIsReplayed(t *testing.T) {
	r := open(t, testenv.NewCluster(t, "em", "tables: {files: {modulo: id}}").Path)
	files := r.create(define(t, "CREATE TABLE files (id INT PRIMARY KEY, body LONGBLOB)"))
	noise := make([]byte, 1200<<10)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise) // It never fails.
	builder := backends.NewBuilder(files.Types())
	for id := range int64(2) {
		builder.AppendRow([]schema.Value{schema.IntValue(id), schema.BytesValue(string(noise))})
	}
	r.faults.loseAtCommit("s2")
	check(t, r.write(func(ctx context.Context, w *txn.Write) error { return w.Insert(ctx, files, builder.Flush()) }))
	r.faults.heal()
	check(t, r.restart())
	if got := r.query(1, "SELECT body FROM files", schema.Type{Base: schema.LongBlob}); len(got) != 1 || got[0] != string(noise) {
		t.Errorf("the shard has %d rows, and not the one that was written", len(got))
	}
}
