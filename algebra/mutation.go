package algebra

import (
	"slices"
	"strings"

	"kintsugi/schema"
	"kintsugi/shardmap"
)

// MutationKind says what a Mutation does with each row of its input.
type MutationKind uint8

// The kinds of mutation. Lock is for a locking read, and changes nothing.
const (
	Insert MutationKind = iota
	Update
	Delete
	Lock
)

func (k MutationKind) String() string {
	return [...]string{"insert into", "update", "delete from", "lock"}[k]
}

// Conflict says what becomes of a new row that breaks a unique key.
type Conflict uint8

// The ways to settle a conflict: a plain INSERT, INSERT IGNORE, REPLACE, and ON DUPLICATE KEY UPDATE.
const (
	FailOnConflict Conflict = iota
	SkipOnConflict
	ReplaceOnConflict
	UpdateOnConflict
)

func (c Conflict) String() string { return [...]string{"fail", "skip", "replace", "update"}[c] }

// Mutation changes a table by the rows of its input. It stands only at the root of a tree, and produces no columns.
type Mutation struct {
	Kind   MutationKind
	Table  *schema.Table
	Layout *shardmap.Layout
	Input  Rel
	// Set gives the new values, all computed from the input's row. Of two for one column, the later counts.
	// An Insert of a query's rows has those columns first, and then the defaults that are constant.
	Set []Assignment
	// Named lists the table's columns that the statement names. For an Insert they are in its order.
	Named []int

	// Old has the input's columns that hold the row as it is stored, in the table's order. An Insert has none.
	Old []*Column
	// Joins says that the input may have a row of the table several times, or NULLs in the place of one.
	Joins bool
	// ReadsOtherRows says that what becomes of a row may depend on others, through a join or a subquery.
	ReadsOtherRows bool
	// ByKey says that the conditions give a unique key its value.
	ByKey bool

	// Conflict is for an Insert. Extra has the input's further columns that its ON DUPLICATE KEY UPDATE reads.
	Conflict Conflict
	Extra    []*Column
}

// Assignment gives one of a table's columns a value, which has yet to be converted to the column's type.
type Assignment struct {
	Ordinal int
	Value   Expr
	// InUTC says that a value for a TIMESTAMP column is not in the session's zone.
	InUTC bool
}

// SetList is assignments that the router makes in one row, from left to right. Each sees what the earlier ones have stored.
type SetList struct {
	// Reads stands for the row's values in the table's order, and then for any others that come with it.
	Reads []*Column
	Items []Assignment
}

// Columns implements Rel.
func (*Mutation) Columns() []*Column { return nil }

// Over is the same mutation of another input.
func (m *Mutation) Over(input Rel) *Mutation {
	other := *m
	other.Input = input
	return &other
}

// Selected lists the columns that an Insert takes from its query: one for each named column, and then the extra ones.
func (m *Mutation) Selected() []*Column {
	given := Map(m.Set[:len(m.Named)], func(a Assignment) *Column { return a.Value.(*Column) })
	return append(given, m.Extra...)
}

// Assigns reports whether some assignments give a column a value.
func Assigns(set []Assignment, ordinal int) bool {
	return slices.ContainsFunc(set, func(a Assignment) bool { return a.Ordinal == ordinal })
}

// ChangedBy lists the columns that an update may change: by its assignments, by ON UPDATE, or as they are generated.
func ChangedBy(table *schema.Table, set []Assignment) (ordinals []int) {
	isSet := func(ordinal int) bool { return table.Columns[ordinal].OnUpdate != "" || Assigns(set, ordinal) }
	regenerates := false
	for ordinal := range table.Columns {
		regenerates = regenerates || table.Columns[ordinal].Watched && isSet(ordinal)
	}
	for ordinal := range table.Columns {
		if isSet(ordinal) || regenerates && table.Columns[ordinal].GeneratedAs != "" {
			ordinals = append(ordinals, ordinal)
		}
	}
	return ordinals
}

// CheckAssignable refuses a value for a generated column.
func CheckAssignable(table *schema.Table, ordinal int) error {
	if column := &table.Columns[ordinal]; column.IsGenerated() {
		return schema.ErrGeneratedColumnValue.Errorf("The value specified for generated column '%s' in table '%s' is not allowed.",
			column.Name, table.Name)
	}
	return nil
}

// DefaultOf assigns a column its default, whose SQL the given function binds. A NULL asks AUTO_INCREMENT for its next value.
func DefaultOf(table *schema.Table, ordinal int, bind func(sql string) (Expr, error)) (Assignment, error) {
	column := &table.Columns[ordinal]
	// The catalog spells a TIMESTAMP literal in UTC.
	a := Assignment{Ordinal: ordinal, InUTC: strings.HasPrefix(column.Default, "'")}
	var err error
	switch {
	case column.AutoIncrement:
		a.Value = NullConst(column.Type)
	case column.Default != "":
		a.Value, err = bind(column.Default)
	case column.NativeDefault:
		err = schema.ErrNoDefaultForField.Errorf("Field '%s' has a default that only PostgreSQL can compute; give it a value", column.Name)
	case !column.Type.NotNull:
		a.Value = NullConst(column.Type)
	case column.Type.Base == schema.Enum:
		a.Value = TextConst(column.Type.Members[0], column.Type.Collation)
	default:
		err = schema.ErrNoDefaultForField.Errorf("Field '%s' doesn't have a default value", column.Name)
	}
	return a, err
}
