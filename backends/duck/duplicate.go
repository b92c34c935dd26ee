package duck

import (
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"kintsugi/backends"
	"kintsugi/rewrite"
	"kintsugi/schema"
)

// recentRows is more than an appender gathers before it checks the keys.
const recentRows = 300_000

// remember keeps the latest batches of a table with keys, to name a row that breaks one.
func (a *appender) remember(batch arrow.RecordBatch) {
	if len(a.table.Indexes) == 0 {
		return
	}
	batch.Retain()
	a.recent, a.remembered = append(a.recent, batch), a.remembered+batch.NumRows()
	for a.remembered-a.recent[0].NumRows() > recentRows {
		a.remembered -= a.recent[0].NumRows()
		a.recent[0].Release()
		a.recent = a.recent[1:]
	}
}

// duplicate words a broken key as MySQL does. DuckDB's message shows weights, and not the key's name. It is nil if no row fits.
func (a *appender) duplicate(message string) error {
	for _, index := range a.table.Indexes {
		for _, batch := range a.recent {
			for row := 0; index.Unique && row < int(batch.NumRows()); row++ {
				cell := func(ordinal int) schema.Value {
					return backends.Cell(batch.Column(ordinal), row, a.table.Columns[ordinal].Type.Kind())
				}
				if a.isShown(message, index, cell) {
					return backends.Duplicate(a.table, index, cell)
				}
			}
		}
	}
	return nil
}

// isShown looks for a key in the two spellings that DuckDB has: with the names of its columns, and without.
func (a *appender) isShown(message string, index schema.Index, cell func(int) schema.Value) bool {
	var named, bare []string
	for _, ordinal := range index.Columns {
		field, v := a.fields[ordinal], cell(ordinal)
		if at := slices.IndexFunc(a.fields, func(f rewrite.Field) bool { return f.Weight && f.Ordinal == ordinal }); at >= 0 {
			field, v = a.fields[at], schema.BytesValue(string(a.table.Columns[ordinal].Type.Collation.AppendWeight(nil, v.Text())))
		}
		shown := show(v)
		named, bare = append(named, field.Name+": "+shown), append(bare, shown)
	}
	return strings.Contains(message, `"`+strings.Join(named, ", ")+`"`) || strings.Contains(message, `"`+strings.Join(bare, ", ")+`"`)
}

// show spells a value as DuckDB's messages do.
func show(v schema.Value) string {
	switch v.Kind() {
	case schema.KindTime:
		return fmt.Sprint(v.Int())
	case schema.KindDateTime:
		return v.Clock().Format("2006-01-02 15:04:05.999999")
	case schema.KindBytes:
		var out []byte
		for _, b := range []byte(v.Text()) {
			if b < ' ' || b > '~' || b == '\\' || b == '\'' || b == '"' {
				out = fmt.Appendf(out, `\x%02X`, b)
			} else {
				out = append(out, b)
			}
		}
		return string(out)
	}
	return schema.Format(v, schema.Type{})
}
