package binlog

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/ingest/cdc/source"
	"kintsugi/schema"
)

// An ALTER TABLE may rewrite a column's values, and logs no rows. It has kept them if two things hold: each
// definition that the log gives the column is the one that it has now, and that one is as wide as the fingerprint's.

// definition is a column in a fingerprint.
type definition struct {
	Type          schema.Type `json:"type"`
	AutoIncrement bool        `json:"auto_increment,omitempty"`
}

func (s *server) Compare(_ context.Context, t *source.Table, earlier source.Fingerprint) (source.Fingerprint, string, error) {
	before, now := map[string]definition{}, map[string]definition{}
	if earlier != nil {
		if err := json.Unmarshal(earlier, &before); err != nil {
			return nil, "", err
		}
	}
	var missed string
	for ordinal, column := range t.Columns {
		if !t.Read[ordinal] {
			continue
		}
		name := strings.ToLower(column.Name)
		now[name] = definition{column.Type, column.AutoIncrement}
		// AUTO_INCREMENT gives a number to a row that had 0.
		if old, known := before[name]; known && (!widens(old.Type, column.Type) || column.AutoIncrement && !old.AutoIncrement) {
			missed = fmt.Sprintf("column %s was redefined in a way that may have changed its values", column.Name)
		}
	}
	fingerprint, err := json.Marshal(now)
	return fingerprint, missed, err
}

// widens reports whether every value of one type stays as it is in another, under any SQL mode.
func widens(from, to schema.Type) bool {
	isInteger := func(t schema.Type) bool {
		return slices.Contains([]schema.Base{schema.TinyInt, schema.SmallInt, schema.MediumInt, schema.Int, schema.BigInt}, t.Base)
	}
	keepsText := from.Kind() != schema.KindText || to.Kind() == schema.KindText &&
		slices.Contains([]string{from.Collation.Charset(), "utf8mb4"}, to.Collation.Charset())
	switch {
	case to.NotNull && !from.NotNull, to.Unsigned && !from.Unsigned, !keepsText:
		return false
	case isInteger(from) && isInteger(to):
		return to.Digits() > from.Digits() || to.Base == from.Base && to.Unsigned == from.Unsigned
	case from.Base == schema.Decimal && to.Base == schema.Decimal:
		return to.Scale == from.Scale && to.Length >= from.Length
	case to.Base == schema.Enum || to.Base == schema.Set:
		return to.Base == from.Base && slices.Equal(to.Members[:min(len(from.Members), len(to.Members))], from.Members)
	case to.Base == schema.Char:
		// It drops trailing spaces.
		return from.Base == schema.Char && to.Length >= from.Length
	case to.Base != schema.Binary && (to.Kind() == schema.KindText || to.Kind() == schema.KindBytes):
		return to.Kind() == from.Kind() && to.Length >= from.Length
	}
	return to.String() == from.String()
}

// declares reports whether a statement gives a column the definition that it has in the table's description.
func declares(given *sqlparser.ColumnDefinition, t *source.Table) bool {
	ordinal := t.Ordinal(given.Name.String())
	if ordinal < 0 {
		return true
	}
	column, declared, options := t.Columns[ordinal], given.Type, given.Type.Options
	typ := column.Type
	number := func(n *int, byDefault int) int {
		if n == nil {
			return byDefault
		}
		return *n
	}
	notNull := options.Null != nil && !*options.Null
	switch {
	case options.As != nil, notNull && !typ.NotNull, options.Autoincrement && !column.AutoIncrement:
		return false
	case strings.Replace(strings.ToLower(declared.Type), "integer", "int", 1) != typ.Base.String():
		return false
	case typ.Kind().Numeric() && typ.Base != schema.Year && typ.Base != schema.Bit && (declared.Unsigned || declared.Zerofill) != typ.Unsigned:
		return false
	case typ.Kind() == schema.KindText:
		ofCollation, _, _ := strings.Cut(options.Collate, "_")
		charset := strings.ToLower(strings.Trim(cmp.Or(declared.Charset.Name, ofCollation), "`'"))
		if charset == "" && t.Collation != 0 {
			charset = t.Collation.Charset()
		}
		if charset != typ.Collation.Charset() {
			return false
		}
	}
	switch typ.Base {
	case schema.Char, schema.VarChar, schema.Binary, schema.VarBinary, schema.Bit:
		return number(declared.Length, 1) == typ.Length
	case schema.Decimal:
		return number(declared.Length, 10) == typ.Length && number(declared.Scale, 0) == typ.Scale
	case schema.DateTime, schema.Timestamp, schema.Time:
		return number(declared.Length, 0) == typ.Scale
	case schema.Enum, schema.Set:
		return slices.EqualFunc(declared.EnumValues, typ.Members, func(quoted, member string) bool { return quoted == "'"+member+"'" })
	}
	// A length rounds a float, and picks the size of a TEXT or a BLOB.
	return declared.Length == nil || typ.Kind().Exact()
}

// movesRows reports whether an ALTER TABLE gives the table other rows.
func movesRows(s *sqlparser.AlterTable) bool {
	actions := []sqlparser.PartitionSpecAction{sqlparser.DropAction, sqlparser.TruncateAction, sqlparser.DiscardAction, sqlparser.ImportAction}
	if s.PartitionSpec != nil && slices.Contains(actions, s.PartitionSpec.Action) {
		return true
	}
	return slices.ContainsFunc(s.AlterOptions, func(option sqlparser.AlterOption) bool {
		switch option.(type) {
		case *sqlparser.RenameTableName, *sqlparser.TablespaceOperation:
			return true
		}
		return false
	})
}

// rewritten lists the columns whose names may no longer stand for the values that they did.
func rewritten(s *sqlparser.AlterTable, t *source.Table) (columns []string) {
	redefines := false
	for _, option := range s.AlterOptions {
		switch o := option.(type) {
		case *sqlparser.DropColumn:
			columns = append(columns, o.Name.Name.String())
		case *sqlparser.RenameColumn:
			columns = append(columns, o.OldName.Name.String())
		case *sqlparser.ChangeColumn:
			redefines = true
			if !o.OldColumn.Name.Equal(o.NewColDefinition.Name) || !declares(o.NewColDefinition, t) {
				columns = append(columns, o.OldColumn.Name.String())
			}
		case *sqlparser.ModifyColumn:
			redefines = true
			if !declares(o.NewColDefinition, t) {
				columns = append(columns, o.NewColDefinition.Name.String())
			}
		case *sqlparser.AlterCharset:
			redefines = true
			for _, column := range t.Columns {
				if column.Type.Kind() == schema.KindText && !strings.EqualFold(o.CharacterSet, "utf8mb4") {
					columns = append(columns, column.Name)
				}
			}
		}
	}
	for ordinal, logged := range t.Logged {
		if redefines && logged.Generated != "" {
			columns = append(columns, t.Columns[ordinal].Name)
		}
	}
	return columns
}
