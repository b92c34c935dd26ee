package functions

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"kintsugi/algebra"
	"kintsugi/schema"
)

// TableLevel is a COLUMNS clause of JSON_TABLE, with the path that gives its rows.
type TableLevel struct {
	Path    string
	Columns []TableColumn
}

// TableColumn is a column of JSON_TABLE, or a NESTED PATH. One with no path is FOR ORDINALITY.
type TableColumn struct {
	Name             string
	Type             schema.Type
	Path             string
	Exists           bool
	OnEmpty, OnError Response
	Nested           *TableLevel
}

func init() {
	internal := func(name string, strict bool, eval func(*algebra.Call, []schema.Value) (schema.Value, error)) *entry {
		return &entry{internal: true, Function: algebra.Function{Name: name, Strict: strict, Eval: eval}}
	}
	define(internal("json rows", true, evalJSONRows), internal("json cell", false, evalJSONCell), internal("json lines", true, evalJSONLines))
}

// TableRows is the rows of a JSON_TABLE, as an array. Each row is an array with a cell for each column:
// an array of the path's matches, or null where the row is not of that column's NESTED PATH.
func TableRows(env *Env, document algebra.Expr, level *TableLevel) (algebra.Expr, error) {
	document, err := asDocument(env, document, "json_table", 1)
	if err != nil {
		return nil, err
	}
	outline := string(level.outline().Append(nil))
	if _, err := readOutline(outline); err != nil {
		return nil, err
	}
	return table["json rows"].call(documentType, document, plainText(outline)), nil
}

// outline spells a level as an array: its path, and then each column's path or outline.
func (l *TableLevel) outline() *schema.Document {
	outline := jsonArray(jsonString(l.Path))
	for _, column := range l.Columns {
		part := jsonString(column.Path)
		if column.Nested != nil {
			part = column.Nested.outline()
		}
		outline.Items = append(outline.Items, part)
	}
	return outline
}

// rowSource is an outline with its paths parsed. It has parts unless it is a column.
type rowSource struct {
	path    jsonPath
	ordinal bool
	parts   []*rowSource
	// first and end bound its cells in a row.
	first, end int
}

var rowSources memo[string, *rowSource]

func readOutline(text string) (*rowSource, error) {
	return rowSources.get(text, len(text), func() (*rowSource, error) {
		outline, err := schema.ParseDocument(text)
		if err != nil {
			return nil, err
		}
		return newRowSource(outline, 0)
	})
}

func newRowSource(outline *schema.Document, first int) (s *rowSource, err error) {
	s = &rowSource{first: first, end: first}
	if outline.Scalar() {
		if s.end, s.ordinal = first+1, outline.Text == ""; !s.ordinal {
			s.path, err = parsePath(outline.Text)
		}
		return s, err
	}
	for _, item := range outline.Items[1:] {
		part, err := newRowSource(item, s.end)
		if err != nil {
			return nil, err
		}
		s.parts, s.end = append(s.parts, part), part.end
	}
	s.path, err = parsePath(outline.Items[0].Text)
	return s, err
}

// maxTableBytes bounds the rows of one document, which nested wildcards can multiply.
const maxTableBytes = 4 * packetLimit

// writeRows adds the rows below one value. Sibling levels take turns, and a parent without children keeps one row.
func (s *rowSource) writeRows(rows *strings.Builder, cells []string, printed string) error {
	matches, err := s.path.matches(printed)
	if err != nil {
		return err
	}
	for i, match := range matches {
		if err := s.fill(cells, match, i+1); err != nil {
			return err
		}
		before := rows.Len()
		for _, part := range s.parts {
			if part.parts == nil {
				continue
			}
			if err := part.writeRows(rows, cells, match); err != nil {
				return err
			}
		}
		if rows.Len() == before {
			rows.WriteString(", " + printedArray(cells))
		}
		if rows.Len() > maxTableBytes {
			return schema.ErrUnsupported.Errorf("JSON_TABLE makes more than %d MiB of rows from one document; narrow its paths", maxTableBytes>>20)
		}
	}
	for i := s.first; i < s.end; i++ {
		cells[i] = "null"
	}
	return nil
}

func (s *rowSource) fill(cells []string, printed string, ordinal int) error {
	for _, part := range s.parts {
		if part.ordinal {
			cells[part.first] = "[" + strconv.Itoa(ordinal) + "]"
		} else if part.parts == nil {
			matches, err := part.path.matches(printed)
			if err != nil {
				return err
			}
			cells[part.first] = printedArray(matches)
		}
	}
	return nil
}

func evalJSONRows(_ *algebra.Call, args []schema.Value) (schema.Value, error) {
	source, err := readOutline(args[1].Text())
	if err != nil {
		return schema.Value{}, err
	}
	var rows strings.Builder
	if err := source.writeRows(&rows, slices.Repeat([]string{"null"}, source.end), args[0].Text()); err != nil {
		return schema.Value{}, err
	}
	return schema.JSONValue("[" + strings.TrimPrefix(rows.String(), ", ") + "]"), nil
}

// TableCell is the value of a column, from an element of TableRows and the column's place in it.
func TableCell(row algebra.Expr, place int, column TableColumn) (algebra.Expr, error) {
	clauses, err := responseArguments(column.Type, column.OnEmpty, column.OnError, func(c *algebra.Const) (schema.Value, error) {
		v, err := schema.ParseJSON(c.Value.Text())
		switch {
		case err != nil:
			return v, invalidJSON(err, "JSON_TABLE", 1)
		case isContainer(v.Text()) && column.Type.Kind() != schema.KindJSON:
			return v, schema.ErrInvalidDefault.Errorf("Invalid default value for '%s'", column.Name)
		}
		return tableValue(v.Text(), column.Name, column.Type)
	})
	if err != nil {
		return nil, err
	}
	args := []algebra.Expr{row, algebra.IntConst(int64(place)), plainText(column.Name), algebra.BoolConst(column.Exists)}
	return table["json cell"].call(column.Type, append(args, clauses...)...), nil
}

func evalJSONCell(call *algebra.Call, args []schema.Value) (schema.Value, error) {
	name, exists, onEmpty, onError := args[2].Text(), args[3].Int() != 0, args[4:6], args[6:8]
	printed := jsonPath{{kind: cellLeg, first: int(args[1].Int())}}.pick(args[0].Text())
	switch {
	case printed == "null" || printed == "":
		return schema.Value{}, nil
	case exists:
		return schema.Assign(schema.BoolValue(printed != "[]"), signedType, call.T)
	case printed == "[]":
		return respond(onEmpty, schema.ErrJSONTableMissingValue.Errorf("Missing value for JSON_TABLE column '%s'", name))
	case printedLengthOf(printed) == 1:
		printed = printed[1 : len(printed)-1]
	}
	v, err := tableValue(printed, name, call.T)
	if err != nil {
		return respond(onError, err)
	}
	return v, nil
}

func tableValue(printed, column string, t schema.Type) (schema.Value, error) {
	switch {
	case printed == "null":
		return schema.Value{}, nil
	case t.Kind() == schema.KindJSON:
		return schema.JSONValue(printed), nil
	case isContainer(printed):
		return schema.Value{}, schema.ErrJSONTableWrongValue.Errorf(
			"Can't store an array or an object in the scalar JSON_TABLE column '%s'", column)
	}
	v, err := cellFromJSON(printed, t)
	if t.Kind() == schema.KindTime && (err != nil || printed == `""`) {
		v, err = leadingTime(schema.UnquotedJSON(printed), t)
	}
	switch {
	case err == nil && !v.IsNull():
		return v, nil
	case t.Kind().Numeric() && !schema.HasCode(err, schema.ErrValueOutOfRange):
		return v, schema.ErrInvalidJSONForCast.Errorf("Invalid JSON value for CAST to %s from column %s",
			strings.ToUpper(t.Base.String()), column)
	}
	return v, schema.ErrJSONTableOutOfRange.Errorf("Value is out of range for JSON_TABLE's column '%s'", column)
}

// cellFromJSON is storedFromJSON with what JSON_TABLE alone does: it gives bytes and not their base 64, and drops no time of day.
func cellFromJSON(printed string, t schema.Type) (schema.Value, error) {
	d, err := schema.JSONValue(printed).Document()
	switch {
	case err != nil:
		return schema.Value{}, err
	case d.Type == schema.JSONOpaque && !t.Kind().Numeric():
		_, raw := d.Bytes()
		return schema.Assign(schema.BytesValue(string(raw)), schema.Type{Base: schema.LongBlob}, t)
	case d.Type == schema.JSONDateTime && t.Kind() == schema.KindDate && !strings.HasSuffix(d.Text, " 00:00:00.000000"):
		return schema.Value{}, nil
	}
	return storedFromJSON(printed, t)
}

// leadingTime reads the time at the start of a text, as a cast does. It is NULL for one that is out of range.
func leadingTime(text string, t schema.Type) (schema.Value, error) {
	cast, err := Cast(&Env{}, plainText(text), t)
	if err != nil {
		return schema.Value{}, err
	}
	v, err := Eval(cast)
	if limit := (839*time.Hour - time.Second).Microseconds(); max(v.Int(), -v.Int()) >= limit {
		return schema.Value{}, err
	}
	return v, err
}

// ElementLines is the elements of an array, one to a line, or NULL where it has none. A printed document holds no line break.
func ElementLines(array algebra.Expr) algebra.Expr {
	return table["json lines"].call(schema.Type{Base: schema.LongText, Collation: schema.BytewiseText}, array)
}

func evalJSONLines(_ *algebra.Call, args []schema.Value) (schema.Value, error) {
	elements := slices.Collect(printedItems(args[0].Text()))
	if elements == nil {
		return schema.Value{}, nil
	}
	return schema.TextValue(strings.Join(elements, "\n")), nil
}
