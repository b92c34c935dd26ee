package schema

import (
	"slices"
	"strings"
)

// Table is a logical table, as clients see it. A Table in use is never changed: DDL makes a new one.
type Table struct {
	// Database is "" for the default one.
	Database string `json:"database,omitempty"`
	Name     string `json:"name"`
	// Physical is the name under which the shards hold the table, where the catalog has chosen another than Name.
	Physical string `json:"physical,omitempty"`
	// Epoch is the version of the catalog in which one of Kintsugi's tables was last defined, moved or replaced.
	Epoch int64 `json:"epoch,omitempty"`
	// Moving is set while readers or writers must heed a move of its rows between shards.
	Moving      *Moving      `json:"moving,omitempty"`
	Columns     []Column     `json:"columns"`
	Indexes     []Index      `json:"indexes,omitempty"`
	ForeignKeys []ForeignKey `json:"foreign_keys,omitempty"`
	// OtherKeys lists the keys that are no B-tree on the shards: the full-text ones, and those that are only shown to clients.
	OtherKeys []Index   `json:"unbuilt_keys,omitempty"`
	Checks    []Check   `json:"checks,omitempty"`
	Collation Collation `json:"collation,omitempty"`
	Comment   string    `json:"comment,omitempty"`
	// TimeRanges is the placement's By. It is repeated here because it shapes the table on each shard.
	TimeRanges TimeRanges `json:"time_ranges,omitzero"`
	// Adopted marks a table that someone else made on the shards. It has no hidden columns.
	Adopted bool `json:"adopted,omitempty"`
	// Rows estimates the row count. It is 0 where nothing is known.
	Rows int64 `json:"rows,omitempty"`
	// Stats is nil until the table has been sampled. It is large, so it is stored apart.
	Stats *Statistics `json:"-"`
	// NativeNames holds an adopted table's name by engine, where it is spelled otherwise.
	NativeNames map[string]string `json:"native_names,omitempty"`
	// Schema is the PostgreSQL schema or the MySQL database of an adopted table, where that is not its shard's own.
	Schema string `json:"-"`
	// Parts is set for an adopted table that its application has split by name.
	Parts []Part `json:"-"`
	// Temporary marks a table that only one connection to an engine sees.
	Temporary bool `json:"-"`
	// AtRouter is set for a client's temporary table. It names the database in the router's engine that holds it.
	AtRouter string `json:"at_router,omitempty"`
	// Files is set for a table that the router reads from files.
	Files FileSet `json:"-"`
	// View marks an adopted view.
	View bool `json:"view,omitempty"`
	// Definition is what an adopted view does. It is nil where the shard does not show that.
	Definition *Definition `json:"-"`
	// Fault says why a table that was found on a shard cannot be served.
	Fault string `json:"fault,omitempty"`
	// Unreadable lists the columns of an adopted table that are left out of Columns.
	Unreadable []UnreadableColumn `json:"-"`
	// Unwritable says why an adopted table can take no write, whatever the topology allows.
	Unwritable string `json:"-"`
	// AnyCaseName marks a table that was found on a server which ignores the letter case of table names.
	AnyCaseName bool `json:"-"`
}

// FileSet is the files of a table, as one statement found them. Package merge says how they are read.
type FileSet interface {
	// PrunesBy reports whether to know the wanted values of a column early may spare work that the engine could not.
	PrunesBy(ordinal int) bool
}

// OnNoShard reports whether the router itself has the table's rows.
func (t *Table) OnNoShard() bool { return t.AtRouter != "" || t.Files != nil }

// UnreadableColumn is a column that fails the queries that name it, and no others.
type UnreadableColumn struct {
	Name, Reason string
	// Invisible says that SELECT * does not ask for it.
	Invisible bool
}

// PrimaryKey lists the columns of the primary key. It is nil where there is none.
func (t *Table) PrimaryKey() []int {
	for _, index := range t.Indexes {
		if index.Primary {
			return index.Columns
		}
	}
	return nil
}

// Column is one column of a Table.
type Column struct {
	Name string `json:"name"`
	Type Type   `json:"type"`
	// Default is the default value as MySQL's SQL spells it, or "" for none.
	Default string `json:"default,omitempty"`
	// NativeDefault marks an adopted column whose default only its own engine can compute.
	NativeDefault bool   `json:"native_default,omitempty"`
	AutoIncrement bool   `json:"auto_increment,omitempty"`
	Comment       string `json:"comment,omitempty"`
	// OnUpdate is CURRENT_TIMESTAMP, with its precision, for a column that an UPDATE sets by itself.
	OnUpdate string `json:"on_update,omitempty"`
	// Native says, by engine, how an adopted column differs from a column of its name and type.
	Native map[string]Native `json:"native,omitempty"`
	// MixedCollation marks adopted text that the shards compare in different ways. Values that
	// are equal under the type's collation may lie on different shards, even in a shard key.
	MixedCollation bool `json:"mixed_collation,omitempty"`
	// FreeScale marks a PostgreSQL numeric that declares no scale: the data or the topology gave it.
	FreeScale bool `json:"free_scale,omitempty"`
	// Invisible keeps a column out of SELECT *, NATURAL JOIN, and an INSERT that names no columns.
	Invisible bool `json:"invisible,omitempty"`
	// Generated marks an invisible column of an adopted table that MySQL computes. A new row leaves it out.
	Generated bool `json:"generated,omitempty"`
	// GeneratedAs is the expression of a generated column that the router computes. The shards store its values, even if it is Virtual.
	GeneratedAs string `json:"generated_as,omitempty"`
	Virtual     bool   `json:"virtual,omitempty"`
	// Zoned marks a virtual column whose value depends on the reader's time zone. What is stored is that for UTC.
	Zoned bool `json:"zoned,omitempty"`
	// Hidden marks a generated column that holds a unique key's prefix or expression, or the terms of a full-text key.
	// Such columns come last, and are never shown.
	Hidden bool `json:"hidden,omitempty"`
	// TermsOf lists the columns of the full-text key whose terms this one holds. The shards index it.
	TermsOf []int `json:"terms_of,omitempty"`
	// DefaultReadsRow says that the default is computed from other columns.
	DefaultReadsRow bool `json:"default_reads_row,omitempty"`
	// Watched marks a column that a generated column or an enforced check reads, and a geometry. The router must see each new value.
	Watched bool `json:"watched,omitempty"`
	// Geometry is set for a spatial column, whose Type is LONGBLOB.
	Geometry Geometry `json:"geometry,omitzero"`
	// Foreign is set where the column's text stands for the values of another type.
	Foreign *Foreign `json:"foreign,omitempty"`
}

// IsGenerated reports whether a column takes no value from a client.
func (c *Column) IsGenerated() bool { return c.Generated || c.GeneratedAs != "" }

// Check is a CHECK constraint.
type Check struct {
	// Name is only the part after the table's name where FollowsTable is set. As in MySQL, such a check is renamed with its table.
	Name         string `json:"name"`
	FollowsTable bool   `json:"follows_table,omitempty"`
	// Condition is SQL for the default sql_mode.
	Condition  string `json:"condition"`
	Unenforced bool   `json:"unenforced,omitempty"`
}

// CheckName is the name of one of the table's checks.
func (t *Table) CheckName(check Check) string {
	if check.FollowsTable {
		return t.Name + check.Name
	}
	return check.Name
}

// HasRowRules reports whether each new row must pass the router, to be completed or checked.
func (t *Table) HasRowRules() bool {
	return slices.ContainsFunc(t.Checks, func(check Check) bool { return !check.Unenforced }) ||
		slices.ContainsFunc(t.Columns, func(c Column) bool { return c.Watched || c.GeneratedAs != "" })
}

// DeclaredColumns is the columns without the hidden ones.
func (t *Table) DeclaredColumns() []Column {
	count := len(t.Columns)
	for count > 0 && t.Columns[count-1].Hidden {
		count--
	}
	return t.Columns[:count]
}

// Native describes an adopted column on one engine.
type Native struct {
	// Name is the column's spelling there, if that differs.
	Name string `json:"name,omitempty"`
	// Cast says that the column must be converted to its type's working form.
	Cast bool `json:"cast,omitempty"`
	// Printed says that it reads as the engine prints it, which a cast to text does not always give.
	Printed bool `json:"printed,omitempty"`
}

// ForeignKey is a declared reference. It is shown to clients and not enforced.
type ForeignKey struct {
	Name          string   `json:"name"`
	Columns       []int    `json:"columns"`
	Parent        string   `json:"parent"`
	ParentColumns []string `json:"parent_columns"`
	OnDelete      string   `json:"on_delete,omitempty"`
	OnUpdate      string   `json:"on_update,omitempty"`
	// ParentDatabase is nil for the table's own database, and points to "" for the default one.
	ParentDatabase *string `json:"parent_database,omitempty"`
}

// Ordinal finds a column by name, ignoring case. It is -1 where there is none.
func (t *Table) Ordinal(name string) int {
	return slices.IndexFunc(t.Columns, func(c Column) bool { return strings.EqualFold(c.Name, name) })
}

// Types lists the columns' types.
func (t *Table) Types() []Type {
	types := make([]Type, len(t.Columns))
	for i, column := range t.Columns {
		types[i] = column.Type
	}
	return types
}

// Ordinals lists the columns' ordinals.
func (t *Table) Ordinals() []int {
	ordinals := make([]int, len(t.Columns))
	for i := range ordinals {
		ordinals[i] = i
	}
	return ordinals
}

// AsOwn is a column without what only an adopted one has.
func (c Column) AsOwn() Column {
	c.Native, c.MixedCollation, c.FreeScale, c.NativeDefault = nil, false, false, false
	c.Foreign, c.Generated, c.Type.OddDates = nil, false, false
	return c
}
