package dml

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"vitess.io/vitess/go/mysql/collations/charset"

	"kintsugi/algebra"
	"kintsugi/router/ddl"
	"kintsugi/router/parse"
	"kintsugi/schema"
)

// loader is a LOAD DATA under way.
type loader struct {
	*inserter
	// places gives each field's place among the table's columns, and then the variables.
	places    []int
	variables []schema.Value
	set       *algebra.SetList
	// encoding is nil for UTF-8.
	encoding charset.Charset
}

func (j *job) checkLoad(load *parse.LoadData) error {
	switch {
	case !load.Local:
		return refuse("LOAD DATA without LOCAL", "the router reads none of its own files, so write LOAD DATA LOCAL INFILE")
	case j.File == nil:
		return schema.ErrLocalFilesDisabled.Errorf(
			"Loading local data is disabled; this must be enabled on the client, and the statement must not be prepared")
	case len(load.Quote) > 1 || len(load.Escape) > 1:
		return schema.ErrWrongFieldTerminators.Errorf("Field separator argument is not what is expected; check the manual")
	case load.FieldEnd == "" || load.LineEnd == "":
		return refuse("LOAD DATA with an empty terminator", "separate the fields and the lines")
	}
	return nil
}

func (j *job) loadData(ctx context.Context, load *parse.LoadData) error {
	l, err := j.newLoader(ctx, load)
	if err != nil {
		return err
	}
	defer l.close()
	file, err := j.File(load.File)
	if err != nil {
		return err
	}
	readErr := l.read(ctx, newInfile(load, file))
	closeErr := file.Close()
	if err := cmp.Or(readErr, closeErr); err != nil {
		return err
	}
	return l.finish(ctx)
}

func (j *job) newLoader(ctx context.Context, load *parse.LoadData) (*loader, error) {
	name, err := j.Statement.TableName(load.Table)
	if err != nil {
		return nil, err
	}
	if err := j.checkLoad(load); err != nil {
		return nil, err
	}
	table, _, err := j.w.LatestTable(ctx, name)
	if err != nil {
		return nil, err
	}
	l := &loader{}
	l.encoding, err = fileEncoding(load.Charset)
	if err != nil {
		return nil, err
	}
	l.places, l.set, err = j.Statement.Load(ctx, load, table)
	if err != nil {
		return nil, err
	}
	l.variables = make([]schema.Value, len(l.set.Reads)-len(table.Columns))
	conflict := algebra.FailOnConflict
	if load.Replace {
		conflict = algebra.ReplaceOnConflict
	} else if load.Ignore {
		conflict = algebra.SkipOnConflict
	}
	assigned := algebra.Map(l.set.Items, func(a algebra.Assignment) int { return a.Ordinal })
	l.inserter, err = j.newInserter(ctx, table, slices.Concat(l.places, assigned), conflict, nil)
	return l, err
}

func fileEncoding(name string) (charset.Charset, error) {
	if name == "" || name == "binary" || strings.HasPrefix(name, "utf8") {
		return nil, nil
	}
	collation, err := ddl.CharsetCollation(name)
	if err != nil {
		return nil, err
	}
	if encoding := collation.Tables().Charset(); encoding.MaxWidth() == 1 {
		return encoding, nil
	}
	return nil, refuse("LOAD DATA in the character set "+name, "convert the file to UTF-8")
}

func (l *loader) read(ctx context.Context, file *infile) error {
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
			return schema.ErrTooFewFields.Errorf("Row %d doesn't contain data for all columns: it has %d of %d; check FIELDS TERMINATED BY",
				l.Number, len(fields), wanted)
		case len(fields) > wanted+1, len(fields) > wanted && fields[wanted] != schema.TextValue(""):
			return schema.ErrTooManyFields.Errorf("Row %d was truncated; it contained more data than there were input columns", l.Number)
		}
		if err := l.take(fields); err != nil {
			return err
		}
		if err := l.add(ctx, nil); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

// take makes the row from a line's fields.
func (l *loader) take(fields []schema.Value) error {
	for i, place := range l.places {
		v, isColumn := fields[i], place < len(l.Row)
		switch {
		case isColumn && l.Table.Columns[place].IsGenerated():
			continue // MySQL too passes over the field.
		case v.IsNull():
		case isColumn && (l.Table.Columns[place].Type.Kind() == schema.KindBytes || l.Table.Columns[place].Type.Base == schema.Bit):
			v = schema.BytesValue(v.Text())
		case l.encoding != nil:
			text, err := charset.Convert(nil, charset.Charset_utf8mb4{}, []byte(v.Text()), l.encoding)
			if err != nil {
				return schema.ErrUnknown.Errorf("row %d is not in the character set %s: %v", l.Number, l.encoding.Name(), err)
			}
			v = schema.TextValue(string(text))
		}
		if !isColumn {
			l.variables[place-len(l.Row)] = v
		} else if err := l.Set(place, v, schema.Type{}); err != nil {
			return err
		}
	}
	return applySet(l.Filler, l.set, l.variables)
}
