package cdc

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"kintsugi/algebra"
	"kintsugi/backends"
	"kintsugi/config"
	"kintsugi/ingest"
	"kintsugi/ingest/cdc/mapping"
	"kintsugi/ingest/cdc/source"
	"kintsugi/schema"
)

// A comparison locks neither side, and the pipeline goes on meanwhile. So it reads each row at a different time, and rows that
// are being changed seem to differ. Those are just the rows that the log touches between the stored position and the end of
// the reading, and the log replaces each of them whole. So they are left out, and any other difference is a true one.

// touched is what the log has changed since the session began.
type touched struct {
	mu sync.Mutex
	// keys has the hashes that the comparison has yet to take. Emptied marks the mappings whose every row has been replaced.
	keys    []uint64
	emptied map[[2]string]bool
	// position is how far the log has been read. It is empty at first.
	position string
	// over says that nobody will take the keys.
	over bool
}

func nameOfMapping(m *mapping.Mapping) [2]string { return [2]string{m.From.Name, m.To} }

func (t *touched) note(s *segment) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.over {
		return
	}
	for i := range s.ops {
		op := &s.ops[i]
		if key, ok := op.Touches(); ok {
			t.keys = append(t.keys, key)
		} else if op.Empties() {
			t.emptied[nameOfMapping(op.Mapping())] = true
		}
	}
	if s.mark != nil {
		t.position = s.mark.Position
	}
}

func (t *touched) take() (keys []uint64, position string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	keys, t.keys = t.keys, nil
	return keys, t.position
}

func (t *touched) hasEmptied(m *mapping.Mapping) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.emptied[nameOfMapping(m)]
}

func (t *touched) end() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.keys, t.over = nil, true
}

// beginVerification does nothing while a table is being copied. The session that publishes the last one ends, and the next begins it.
func (s *session) beginVerification(ctx context.Context) {
	if s.taken.awaitedVerification() == 0 || s.progress.isUnfinished() {
		return
	}
	s.touched = &touched{emptied: map[[2]string]bool{}}
	c, stored := &comparison{pipeline: s.pipeline, binding: s.binding(s.spec), spec: s.spec, touched: s.touched}, s.progress.clone()
	s.beside.Go(func() {
		defer c.touched.end()
		answer := *s.taken.Verification
		findings, err := c.run(ctx, stored, answer.Table)
		if ctx.Err() != nil {
			return
		}
		if answer.Findings = findings; err != nil {
			answer.Failure = err.Error()
		}
		err = s.order(ctx, func(o *orders) {
			// After an order to copy, the next session verifies anew.
			if o.awaitedVerification() == answer.Serial && o.lastCopy() <= s.taken.Serial {
				answer.Filed, o.Verification = o.Serial, &answer
			}
		})
		if err != nil {
			s.end(err)
		}
	})
}

// comparison carries out a verification beside a session. It keeps the checksums in the router's engine, which spills to disk.
type comparison struct {
	*pipeline
	binding   mapping.Binding
	spec      *config.Pipeline
	touched   *touched
	source    source.Source
	workspace backends.Workspace
}

var (
	hashType  = schema.Type{Base: schema.BigInt, Unsigned: true}
	countType = schema.Type{Base: schema.BigInt}
	nameType  = schema.Type{Base: schema.LongBlob}
	// A row of checksums has those of the key and the row, then 1 for the source's side or -1 for the table's, then the key's text.
	checksumTypes = []schema.Type{hashType, hashType, countType, nameType}
)

func (c *comparison) run(ctx context.Context, stored *progress, table schema.Name) (findings []finding, err error) {
	if c.source, err = c.openSource(ctx, stored); err != nil {
		return nil, err
	}
	defer c.source.Close()
	if c.workspace, err = c.store.Workspace(ctx); err != nil {
		return nil, err
	}
	defer c.workspace.Release()
	if err := c.workspace.Exec(ctx, "CREATE TEMP TABLE touched (c1 UBIGINT)"); err != nil {
		return nil, err
	}
	for i, m := range c.spec.Mappings {
		if !isAmong(m.To.Text, table) {
			continue
		}
		found, err := c.compare(ctx, c.spec.Mappings[i:i+1])
		if err != nil {
			return nil, fmt.Errorf("table %s: %w", config.TableOf(m.To.Text), err)
		}
		findings = append(findings, found)
	}
	return findings, nil
}

// compare takes one mapping. It binds that anew, as the session's own is in use.
func (c *comparison) compare(ctx context.Context, one []config.Mapping) (finding, error) {
	found, alone := finding{From: one[0].From.Text, To: one[0].To.Text}, *c.spec
	alone.Mappings = one
	tables, err := c.source.Describe(ctx, []string{found.From})
	if err != nil {
		return found, err
	}
	plan, err := mapping.Compile(c.binding, &alone, tables)
	if err != nil {
		return found, err
	}
	m := plan.Mappings[0]
	if found.Rows, err = c.readChecksums(ctx, m); err != nil {
		return found, err
	}
	if err := c.awaitLog(ctx); err != nil {
		return found, err
	}
	if !c.touched.hasEmptied(m) {
		if err := c.findDifferences(ctx, m, &found); err != nil {
			return found, err
		}
	}
	return found, c.workspace.Exec(ctx, "DROP TABLE checksums")
}

// spooler adds rows to a table of the workspace.
func (c *comparison) spooler(ctx context.Context, name string, types []schema.Type) *ingest.Batcher {
	return ingest.NewBatcher(types, func(batch arrow.RecordBatch) error {
		batch.Retain()
		_, err := c.workspace.Spool(ctx, name, types, backends.BatchesOf(batch))
		return err
	})
}

// takeTouched moves the touched keys out of memory, and gives the position up to which it has them all.
func (c *comparison) takeTouched(ctx context.Context) (position string, err error) {
	keys, position := c.touched.take()
	spooler := c.spooler(ctx, "touched", []schema.Type{hashType})
	for _, key := range keys {
		if err := spooler.Add([]schema.Value{schema.UintValue(key)}); err != nil {
			return "", err
		}
	}
	return position, spooler.Flush()
}

// readChecksums reads both sides, and counts the rows that the table should have.
func (c *comparison) readChecksums(ctx context.Context, m *mapping.Mapping) (rows int64, err error) {
	if _, err := c.workspace.Spool(ctx, "checksums", checksumTypes, backends.BatchesOf()); err != nil {
		return 0, err
	}
	spooler, added := c.spooler(ctx, "checksums", checksumTypes), 0
	add := func(sum mapping.Checksum, side int64) error {
		const takeEvery = 1 << 16
		if added++; added%takeEvery == 0 {
			if _, err := c.takeTouched(ctx); err != nil {
				return err
			}
		}
		return spooler.Add([]schema.Value{schema.UintValue(sum.Key), schema.UintValue(sum.Row), schema.IntValue(side), schema.BytesValue(sum.Name)})
	}
	err = c.readSource(ctx, m, func(sum mapping.Checksum) error {
		rows++
		return add(sum, 1)
	})
	if err != nil {
		return 0, err
	}
	if err := c.readTable(ctx, m, func(sum mapping.Checksum) error { return add(sum, -1) }); err != nil {
		return 0, err
	}
	return rows, spooler.Flush()
}

func (c *comparison) readSource(ctx context.Context, m *mapping.Mapping, visit func(mapping.Checksum) error) (err error) {
	var cursor source.Cursor
	for {
		cursor, err = c.source.Copy(ctx, m.From, m.Order, cursor, c.ChunkRows, func(row source.Row) error {
			sum, wanted, err := m.ChecksumOfSource(row)
			if !wanted {
				return err
			}
			return visit(sum)
		})
		if err != nil || cursor == nil {
			return err
		}
	}
}

// readTable reads as a client does.
func (c *comparison) readTable(ctx context.Context, m *mapping.Mapping, visit func(mapping.Checksum) error) error {
	columns := m.Table().DeclaredColumns()
	names := algebra.Map(columns, func(column schema.Column) string { return quote(column.Name) })
	rows, err := c.sql.Query(ctx, "SELECT "+strings.Join(names, ", ")+" FROM "+quoteTable(m.Table().QualifiedName()))
	if err != nil {
		return err
	}
	return eachRow(rows, m.Table().Types()[:len(columns)], func(row []schema.Value) error {
		if sum, isOwn := m.ChecksumOfStored(row); isOwn {
			return visit(sum)
		}
		return nil
	})
}

// eachRow closes the batches.
func eachRow(rows backends.Batches, types []schema.Type, visit func([]schema.Value) error) error {
	defer rows.Close()
	return backends.Each(rows, func(batch arrow.RecordBatch) error { return ingest.EachRow(batch, types, visit) })
}

// awaitLog waits until the session has read all that the source has committed so far.
func (c *comparison) awaitLog(ctx context.Context) error {
	head, err := c.source.Head(ctx)
	if err != nil {
		return err
	}
	for {
		position, err := c.takeTouched(ctx)
		if err != nil || c.source.Order(position, head) >= 0 {
			return err
		}
		if !sleep(ctx, batchWait) {
			return context.Cause(ctx)
		}
	}
}

const listDiffering = `SELECT c1, count(*) FILTER (c3 > 0) AS in_source, count(*) FILTER (c3 < 0) AS in_table FROM checksums
ANTI JOIN touched USING (c1) GROUP BY c1 HAVING sum(c2::HUGEINT * c3) <> 0`

func (c *comparison) findDifferences(ctx context.Context, m *mapping.Mapping, found *finding) error {
	sql := listDiffering
	if !m.ShowsExtraRows() {
		sql += " AND in_source > 0"
	}
	count, err := c.workspace.Materialize(ctx, "differing", sql)
	if err != nil || count == 0 {
		return err
	}
	read := func(sql string, types []schema.Type, visit func([]schema.Value)) error {
		rows, err := c.workspace.Query(ctx, sql, types)
		if err != nil {
			return err
		}
		return eachRow(rows, types, func(row []schema.Value) error {
			visit(row)
			return nil
		})
	}
	const counts = "SELECT count(*) FILTER (in_table = 0), count(*) FILTER (in_source = 0) FROM differing"
	err = read(counts, []schema.Type{countType, countType}, func(row []schema.Value) {
		found.Missing, found.Extra = row[0].Int(), row[1].Int()
		found.Changed = count - found.Missing - found.Extra
	})
	if err != nil {
		return err
	}
	const examples = "SELECT min(c4) FROM checksums SEMI JOIN differing USING (c1) GROUP BY c1 ORDER BY 1 LIMIT 5"
	err = read(examples, []schema.Type{nameType}, func(row []schema.Value) {
		found.Examples = append(found.Examples, fmt.Sprintf("%.200s", row[0].Text()))
	})
	if err != nil || count > mostRepairs {
		return err
	}
	return read("SELECT c1 FROM differing ORDER BY c1", []schema.Type{hashType}, func(row []schema.Value) {
		found.Keys = append(found.Keys, row[0].Uint())
	})
}
