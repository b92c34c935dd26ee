// Package bind resolves a parsed query against the catalog. It settles every name and type,
// makes every conversion explicit, and builds the algebra.
package bind

import "kintsugi/schema"

// Field describes one column of a result.
type Field struct {
	Name string
	Type schema.Type
	// Alias is the name that the query gave the table, where the field is a table's column.
	Alias string
	// Table and Ordinal name the stored column behind the field. Table is nil for a computed one.
	Table   *schema.Table
	Ordinal int
	// Assigns lists the user variables that get the field's value in the last row. Such fields come last, and are not shown.
	Assigns []string
}

// Shown leaves out the fields that only feed user variables.
func Shown(fields []Field) []Field {
	for len(fields) > 0 && fields[len(fields)-1].Assigns != nil {
		fields = fields[:len(fields)-1]
	}
	return fields
}
