package bind

import (
	"kintsugi/algebra"
	"kintsugi/algebra/functions"
	"kintsugi/schema"
)

// regenerateInZone computes anew, in the items that show a table's row, the virtual columns that depend on the session's time zone.
// MySQL computes a virtual column as it is read, and the shards have its value for UTC.
func (b *binder) regenerateInZone(table *schema.Table, items []algebra.Item) error {
	for ordinal := range table.Columns {
		column := &table.Columns[ordinal]
		if !column.Zoned || b.Env.Zone == "SYSTEM" || b.Env.Zone == "+00:00" {
			continue
		}
		row := map[string]algebra.Expr{}
		for i, item := range items {
			row[table.Columns[i].Name] = item.Expr
		}
		env := &functions.Env{Now: b.Env.Now, Zone: b.Env.Zone, Collation: schema.DefaultCollation}
		value, err := Expression(env, column.GeneratedAs, row)
		if err != nil {
			return err
		}
		shown := column.Type
		if shown.Base == schema.Timestamp {
			shown.Base = schema.DateTime // The value is in the session's zone already.
		}
		items[ordinal] = algebra.Define(column.Name, functions.Store(value, shown, column.Name))
	}
	return nil
}
