package write

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"vitess.io/vitess/go/mysql/collations/charset"
	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/router/parse"
	"kintsugi/schema"
)

var (
	errFieldMarks    = schema.Code{Number: 1083, State: "42000"}
	errFewFields     = schema.Code{Number: 1261, State: "01000"}
	errManyFields    = schema.Code{Number: 1262, State: "01000"}
	errLocalDisabled = schema.Code{Number: 3948, State: "42000"}
)

const variablesAlias = "kintsugi variables"

// loader is a LOAD DATA under way.
type loader struct {
	*filler
	// places gives each field's place in values, which has the table's row and then the variables.
	places []int
	values []schema.Value
	list   []assignment
	// encoding is nil for UTF-8.
	encoding charset.Charset
}

func (j *job) checkLoad(load *parse.LoadData) error {
	switch {
	case !load.Local:
		return refuse("LOAD DATA without LOCAL", "the router reads none of its own files, so write LOAD DATA LOCAL INFILE")
	case j.File == nil:
		return errLocalDisabled.Errorf("Loading local data is disabled; this must be enabled on the client, and the statement must not be prepared")
	case len(load.Quote) > 1 || len(load.Escape) > 1:
		return errFieldMarks.Errorf("Field separator argument is not what is expected; check the manual")
	case load.FieldEnd == "" || load.LineEnd == "":
		return refuse("LOAD DATA with an empty terminator", "separate the fields and the lines")
	}
	return nil
}

func (j *job) loadData(ctx context.Context, load *parse.LoadData) (err error) {
	name, err := j.name(load.Table)
	if err = cmp.Or(err, j.checkLoad(load)); err != nil {
		return err
	}
	table, err := j.table(ctx, name)
	if err != nil {
		return err
	}
	l, err := j.newLoader(ctx, load, table)
	if err != nil {
		return err
	}
	conflict := Fail
	if load.Replace {
		conflict = Replace
	} else if load.Ignore {
		conflict = Ignore
	}
	rows, err := l.sink(ctx, conflict, nil, nil)
	if err != nil {
		return err
	}
	defer rows.close()
	file, err := j.File(load.File)
	if err != nil {
		return err
	}
	if err := cmp.Or(l.read(ctx, newInfile(load, file), rows), file.Close()); err != nil {
		return err
	}
	return rows.finish(ctx)
}

func (j *job) newLoader(ctx context.Context, load *parse.LoadData, table *schema.Table) (_ *loader, err error) {
	l, variables := &loader{}, &schema.Table{}
	if l.encoding, err = fileEncoding(load.Charset); err != nil {
		return nil, err
	}
	var given []int
	for _, target := range load.Targets {
		place := table.Ordinal(target.Name)
		if target.Variable {
			if variables.Ordinal(target.Name) < 0 {
				variables.Columns = append(variables.Columns, schema.Column{Name: target.Name, Type: schema.Type{Base: schema.LongText, Collation: schema.DefaultCollation}})
			}
			place = len(table.Columns) + variables.Ordinal(target.Name)
		} else if place < 0 {
			return nil, unknownColumn(target.Name, "field list")
		}
		l.places = append(l.places, place)
	}
	if l.places == nil {
		l.places = visibleColumns(table)
	}
	row := &frame{job: j}
	_, err = row.add(table.Name, table, false)
	if _, other := row.add(variablesAlias, variables, true); cmp.Or(err, other) != nil {
		return nil, cmp.Or(err, other)
	}
	for _, item := range load.Set {
		a := assignment{ordinal: table.Ordinal(item.Name.Name.String())}
		if a.ordinal < 0 {
			return nil, unknownColumn(item.Name.Name.String(), "field list")
		}
		if !isDefault(item.Expr) {
			if a.value, err = row.compile(ctx, readingFields(item.Expr, variables)); err != nil {
				return nil, err
			}
		}
		l.list, given = append(l.list, a), append(given, a.ordinal)
	}
	l.filler, l.values = j.newFiller(table, slices.Concat(l.places, given)), make([]schema.Value, len(row.columns))
	l.row = l.values[:len(table.Columns)]
	return l, nil
}

// readingFields turns the user variables that take fields into plain references.
func readingFields(e sqlparser.Expr, variables *schema.Table) sqlparser.Expr {
	return sqlparser.CopyOnRewrite(e, nil, func(cursor *sqlparser.CopyOnWriteCursor) {
		if v, ok := cursor.Node().(*sqlparser.Variable); ok && v.Scope == sqlparser.VariableScope && variables.Ordinal(v.Name.String()) >= 0 {
			cursor.Replace(qualified(variablesAlias, v.Name.String()))
		}
	}, nil).(sqlparser.Expr)
}

func fileEncoding(name string) (charset.Charset, error) {
	if name == "" || name == "binary" || strings.HasPrefix(name, "utf8") {
		return nil, nil
	}
	collation, err := chooseCollation(name, "", 0)
	if err != nil {
		return nil, err
	}
	if encoding := collation.Tables().Charset(); encoding.MaxWidth() == 1 {
		return encoding, nil
	}
	return nil, refuse("LOAD DATA in the character set "+name, "convert the file to UTF-8")
}

func (l *loader) read(ctx context.Context, file *infile, rows sink) error {
	for skipped := int64(0); skipped < file.SkippedLines && !file.ended(); skipped++ {
		file.skipLine()
	}
	var fields []schema.Value
	for ctx.Err() == nil {
		var err error
		if fields, err = file.line(fields); errors.Is(err, io.EOF) && file.err == nil {
			return nil
		}
		wanted := len(l.places)
		switch {
		case err != nil:
			return err
		case wanted > 1 && len(fields) == 1 && !fields[0].IsNull() && strings.TrimSpace(fields[0].Text()) == "":
			continue
		case len(fields) < wanted:
			return errFewFields.Errorf("Row %d doesn't contain data for all columns: it has %d of %d; check FIELDS TERMINATED BY", l.number, len(fields), wanted)
		case len(fields) > wanted+1, len(fields) > wanted && fields[wanted] != schema.TextValue(""):
			return errManyFields.Errorf("Row %d was truncated; it contained more data than there were input columns", l.number)
		}
		if err := l.take(fields); err != nil {
			return err
		}
		if err := rows.add(ctx, nil); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

// take makes the row from a line's fields.
func (l *loader) take(fields []schema.Value) (err error) {
	for i, place := range l.places {
		v, isColumn := fields[i], place < len(l.row)
		switch {
		case v.IsNull():
		case isColumn && (l.table.Columns[place].Type.Kind() == schema.KindBytes || l.table.Columns[place].Type.Base == schema.Bit):
			v = schema.BytesValue(v.Text())
		case l.encoding != nil:
			text, err := charset.Convert(nil, charset.Charset_utf8mb4{}, []byte(v.Text()), l.encoding)
			if err != nil {
				return schema.ErrUnknown.Errorf("row %d is not in the character set %s: %v", l.number, l.encoding.Name(), err)
			}
			v = schema.TextValue(string(text))
		}
		if !isColumn {
			l.values[place] = v
		} else if err := l.set(place, v, schema.Type{}); err != nil {
			return err
		}
	}
	for _, a := range l.list {
		if a.value == nil {
			err = l.setDefault(a.ordinal)
		} else if v, failure := a.value.compute(l.values); failure != nil {
			err = failure
		} else {
			err = l.set(a.ordinal, v, a.value.Type())
		}
		if err != nil {
			return err
		}
	}
	return nil
}
