package txn_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"kintsugi/backends"
	"kintsugi/schema"
	"kintsugi/testenv"
	"kintsugi/txn"
)

const releasedFolder = "testdata/0873783"

func readFile(t *testing.T, path ...string) []byte {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	check(t, err)
	return content
}

// openReleased opens shards as the released program left them. The README beside them says how.
func openReleased(t *testing.T, folder string) *rig {
	c := testenv.NewCluster(t, "pme", string(readFile(t, releasedFolder, "tables.yaml")))
	for shard, dump := range []string{"s1.sql", "s2.sql"} {
		script := string(readFile(t, releasedFolder, folder, dump))
		c.Shards[shard].Exec(t, strings.Split(strings.TrimSuffix(script, ";\n"), ";\n")...)
	}
	data := filepath.Join(filepath.Dir(c.Path), "data")
	check(t, os.Mkdir(data, 0o700))
	for _, name := range []string{"s3.duckdb", "s3.duckdb.wal"} {
		packed, err := gzip.NewReader(bytes.NewReader(readFile(t, releasedFolder, folder, name+".gz")))
		check(t, err)
		content, err := io.ReadAll(packed)
		check(t, err)
		check(t, os.WriteFile(filepath.Join(data, name), content, 0o600))
	}
	return open(t, c.Path)
}

// metaRows reads one column of some rows of a shard's meta table.
func (r *rig) metaRows(shard int, column, condition string) []string {
	r.t.Helper()
	table := r.cluster.Shards()[shard].Dialect().Identifier("kintsugi$meta")
	return r.query(shard, "SELECT "+column+" FROM "+table+" WHERE "+condition+" ORDER BY kind, name", text)
}

func (r *rig) wantCatalogFormat(t *testing.T, format string) {
	t.Helper()
	for shard := range r.cluster.Shards() {
		wantEqual(t, r.metaRows(shard, "SUBSTR(body, 1, 11)", "kind IN ('catalog', 'write')"), []string{`{"format":` + format})
	}
}

func TestReleasedShardsOpenWithACommitCutOff(t *testing.T) {
	r := openReleased(t, "rows")
	wantEqual(t, len(r.Catalog().Faults()), 0)
	wantEqual(t, names(r.Catalog().Tables()), []string{"Mixed.Case", "amounts", "bands", "copies", "far", "words"})
	wantEqual(t, strings.Join(r.stored("amounts"), ","), "1 new,2 new,3 new,4 new,5 new,6 new,7 new,8 new,9 new")
	wantEqual(t, len(r.stored(schema.InDefault("Mixed.Case"))), 3)
	wantEqual(t, len(r.stored("copies")), 3)
	wantEqual(t, r.table("amounts").Stats.Rows, 9)
	wantEqual(t, r.Catalog().View("total").Selected, []string{"n"})
	r.wantCatalogFormat(t, "1")

	// A key is a duplicate only on the shard that has it, so each must still be sent there.
	for id := 1; id <= 9; id++ {
		wantError(t, r.insert(r.table("amounts"), id, id, "again"), "Duplicate")
	}
	for _, id := range []int{5, 15, 25} {
		wantError(t, r.insert(r.table("bands"), id, id, "again"), "Duplicate")
	}
	words := r.table("words")
	for _, word := range []string{"emile", "STRASSE", "it's", "Pear", "Plum", "Quince"} {
		batch := backends.NewBuilder(words.Types())
		batch.AppendRow([]schema.Value{schema.TextValue(word)})
		wantError(t, r.write(func(ctx context.Context, w *txn.Write) error { return w.Insert(ctx, words, batch.Flush()) }), "Duplicate")
	}

	// The first DDL stores the catalog by table, in a format that the released program refuses.
	bands, before := r.Catalog().Entry("bands"), r.stored("bands")
	r.create(pairs(t, "fresh"))
	check(t, r.restart())
	r.wantCatalogFormat(t, "2")
	wantEqual(t, r.Catalog().Entry("bands"), bands)
	wantEqual(t, bands.ID != bands.Storage, true) // It was rebuilt, and pipelines know it by its first id.
	wantEqual(t, r.stored("bands"), before)
	wantEqual(t, len(r.Catalog().Views()), 1)
	check(t, r.write(func(ctx context.Context, w *txn.Write) error {
		id, err := w.NextID(ctx, r.table("far"), schema.Value{}, 1)
		wantEqual(t, id, 3)
		return err
	}))
}

func TestReleasedShardsOpenWithARenameCutOff(t *testing.T) {
	r := openReleased(t, "rename")
	for range 2 {
		wantEqual(t, len(r.Catalog().Faults()), 0)
		wantEqual(t, names(r.Catalog().Tables()), []string{"amounts", "bands", "copies", "far", "plain", "words"})
		wantEqual(t, r.stored("plain"), []string{"1 odd", "2 odd", "3 odd"})
		check(t, r.restart())
	}
	check(t, r.write(func(ctx context.Context, w *txn.Write) error { return w.DDL().Drop(ctx, "plain") }))
	check(t, r.restart())
	r.wantCatalogFormat(t, "2")
	wantEqual(t, names(r.Catalog().Tables()), []string{"amounts", "bands", "copies", "far", "words"})
}
