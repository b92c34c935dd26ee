package write

import (
	"context"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/backends"
	"kintsugi/catalog"
	"kintsugi/router/bind"
	"kintsugi/schema"
	"kintsugi/txn"
)

// Conflict says what becomes of a new row that breaks a unique key.
type Conflict uint8

// The ways to settle a conflict.
const (
	Fail Conflict = iota
	Ignore
	Replace
	merge // ON DUPLICATE KEY UPDATE
)

// sink takes the rows that a filler completes. Extra values follow a row for ON DUPLICATE KEY UPDATE to read.
type sink interface {
	add(ctx context.Context, extra []schema.Value) error
	finish(ctx context.Context) error
	close()
}

type plainSink struct {
	*filler
	rows *batcher
}

func (s plainSink) add(ctx context.Context, _ []schema.Value) error {
	if err := s.complete(ctx); err != nil {
		return err
	}
	s.noteID(s.row, s.generated)
	s.outcome.Affected++
	return s.rows.add(s.row)
}

func (s plainSink) finish(context.Context) error { return s.rows.flush() }

func (plainSink) close() {}

func (f *filler) sink(ctx context.Context, conflict Conflict, updates []assignment, extra []schema.Type) (sink, error) {
	if conflict == Fail || len(catalog.UniqueKeys(f.table)) == 0 {
		return plainSink{f, f.inserter(ctx, f.table)}, nil
	}
	return f.newResolver(conflict, updates, extra)
}

func conflictOf(node *sqlparser.Insert) Conflict {
	switch {
	case node.Action == sqlparser.ReplaceAct:
		return Replace
	case len(node.OnDup) > 0:
		return merge
	case bool(node.Ignore):
		return Ignore
	}
	return Fail
}

func (j *job) insert(ctx context.Context, node *sqlparser.Insert) error {
	if len(node.Partitions) > 0 {
		return refuse("PARTITION selection", "leave it out")
	}
	written, _ := node.Table.Expr.(sqlparser.TableName)
	name, err := j.name(written)
	conflict := conflictOf(node)
	values, isList := node.Rows.(sqlparser.Values)
	if err == nil && (j.wholeTables || conflict != Fail && (!isList || len(values) > mostLockedRows)) {
		err = j.w.Lock(ctx, name)
	}
	if err != nil {
		return err
	}
	table, err := j.table(ctx, name)
	if err != nil {
		return err
	}
	columns, err := columnsNamed(table, node.Columns)
	if isList && len(node.Columns) == 0 {
		if columns = visibleColumns(table); len(values[0]) == 0 {
			columns = nil
		}
	}
	if err != nil {
		return err
	}
	f := j.newFiller(table, columns)
	if !isList {
		return f.insertQuery(ctx, node, columns)
	}
	f.expected = int64(len(values))
	updates, err := f.onDuplicate(ctx, node, columns, nil)
	if err != nil {
		return err
	}
	rows, err := f.sink(ctx, conflict, updates, nil)
	if err != nil {
		return err
	}
	defer rows.close()
	for _, tuple := range values {
		if err := f.setTuple(ctx, columns, tuple); err != nil {
			return err
		}
		if err := rows.add(ctx, nil); err != nil {
			return err
		}
	}
	return rows.finish(ctx)
}

func (f *filler) setTuple(ctx context.Context, columns []int, tuple sqlparser.ValTuple) (err error) {
	if len(tuple) != len(columns) {
		return errValueCount.Errorf("Column count doesn't match value count at row %d", f.number)
	}
	for i, ordinal := range columns {
		if v, plain := plainLiteral(tuple[i], &f.table.Columns[ordinal].Type); plain {
			err = f.set(ordinal, v, schema.Type{})
		} else {
			err = f.setExpression(ctx, columns[:i], ordinal, tuple[i])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// setExpression computes a value, which may read the columns that the row has set before it.
func (f *filler) setExpression(ctx context.Context, earlier []int, ordinal int, e sqlparser.Expr) error {
	if isDefault(e) {
		return f.setDefault(ordinal)
	}
	row, known := &frame{job: f.job}, &schema.Table{}
	var values []schema.Value
	if has[*sqlparser.ColName](e) {
		for _, before := range earlier {
			known.Columns, values = append(known.Columns, f.table.Columns[before]), append(values, f.row[before])
		}
	}
	if _, err := row.add(f.table.Name, known, false); err != nil {
		return err
	}
	compiled, err := row.compile(ctx, e)
	if err != nil {
		return err
	}
	v, err := compiled.compute(values)
	if err != nil {
		return err
	}
	return f.set(ordinal, v, compiled.Type())
}

func (f *filler) insertQuery(ctx context.Context, node *sqlparser.Insert, columns []int) error {
	query, ok := node.Rows.(sqlparser.TableStatement)
	if !ok {
		return refuse("this form of INSERT", "use VALUES or SELECT")
	}
	if conflictOf(node) == Fail {
		if done, err := f.onShards(ctx, query, columns); done || err != nil {
			return err
		}
	}
	query, borrowed := selectBorrowed(node, query, f.table)
	fields, rows, err := f.Query(ctx, query)
	if err != nil {
		return err
	}
	defer rows.Close()
	if len(fields) != len(columns)+len(borrowed) {
		return errValueCount.Errorf("Column count doesn't match value count at row 1")
	}
	for i, field := range fields[len(columns):] {
		borrowed[i].typ = field.Type
	}
	updates, err := f.onDuplicate(ctx, node, columns, borrowed)
	if err != nil {
		return err
	}
	return f.fillFrom(ctx, columns, typesOf(fields), rows, conflictOf(node), updates)
}

// fillFrom stores a stream, which it closes. Its first columns go to the table's, and the rest are for the updates.
func (f *filler) fillFrom(ctx context.Context, columns []int, types []schema.Type, rows backends.Batches, conflict Conflict, updates []assignment) error {
	out, err := f.sink(ctx, conflict, updates, types[len(columns):])
	if err != nil {
		rows.Close()
		return err
	}
	defer out.close()
	err = eachRow(rows, types, func(row []schema.Value) error {
		for i, ordinal := range columns {
			if err := f.set(ordinal, row[i], types[i]); err != nil {
				return err
			}
		}
		return out.add(ctx, row[len(columns):])
	})
	if err != nil {
		return err
	}
	return out.finish(ctx)
}

// Source is rows from outside SQL, such as those of a file.
type Source struct {
	// Fields names, for each column of the rows, the table's column that it fills, and gives its own type.
	Fields   []bind.Field
	Rows     backends.Batches
	Conflict Conflict
}

// Fill adds rows to a write, which it does not commit, as INSERT ... SELECT would: it converts them by MySQL's strict rules,
// and supplies defaults and AUTO_INCREMENT values. It closes the rows. Of the context it needs the Store and the Statement's Env.
func Fill(ctx context.Context, c *Context, w *txn.Write, table *schema.Table, source Source) (Outcome, error) {
	defer source.Rows.Close()
	j, err := newJob(c, w)
	if err != nil {
		return Outcome{}, err
	}
	columns, err := columnsNamed(table, namesOf(source.Fields))
	if err == nil {
		err = j.newFiller(table, columns).fillFrom(ctx, columns, typesOf(source.Fields), source.Rows, source.Conflict, nil)
	}
	return j.outcome, err
}

func namesOf(fields []bind.Field) (names sqlparser.Columns) {
	for _, field := range fields {
		names = append(names, sqlparser.NewIdentifierCI(field.Name))
	}
	return names
}
