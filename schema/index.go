package schema

import "slices"

// Index is a primary key, a unique key or a plain index.
type Index struct {
	Name    string `json:"name"`
	Columns []int  `json:"columns"`
	Primary bool   `json:"primary,omitempty"`
	// Unique is also set for a primary key.
	Unique bool `json:"unique,omitempty"`
	// Local marks a unique key that each shard enforces only among its own rows, or under
	// another collation than the column's. The planner does not rely on it.
	Local bool `json:"local,omitempty"`
	// WithinShard marks a Local key that does hold among the rows of each shard.
	WithinShard bool `json:"-"`

	// OnShards marks a full-text key of an adopted table that each of its MySQL shards has. Fault says why one cannot be searched.
	OnShards bool   `json:"-"`
	Fault    string `json:"-"`

	// The rest is only shown. Parts is nil where each is a whole column in ascending order.
	Parts     []KeyPart `json:"parts,omitempty"`
	Kind      IndexKind `json:"kind,omitempty"`
	Parser    string    `json:"parser,omitempty"`
	Comment   string    `json:"comment,omitempty"`
	Invisible bool      `json:"invisible,omitempty"`
	// Implicit marks an index that was made for a foreign key. It gives way to a declared one.
	Implicit bool `json:"implicit,omitempty"`
}

// IndexKind is "" for a B-tree.
type IndexKind string

// The other kinds, as MySQL spells them.
const (
	FullText IndexKind = "FULLTEXT"
	Spatial  IndexKind = "SPATIAL"
)

// KeyPart is one part of a key as it was declared.
type KeyPart struct {
	// Column is an ordinal, or -1 for an Expression.
	Column     int    `json:"column"`
	Expression string `json:"expression,omitempty"`
	// Prefix is 0 for the whole column.
	Prefix     int  `json:"prefix,omitempty"`
	Descending bool `json:"descending,omitempty"`
}

// DeclaredParts gives the parts of any key.
func (index Index) DeclaredParts() []KeyPart {
	if index.Parts != nil {
		return slices.Clone(index.Parts)
	}
	parts := make([]KeyPart, len(index.Columns))
	for i, ordinal := range index.Columns {
		parts[i].Column = ordinal
	}
	return parts
}

// SetParts gives a key these parts, and the columns that they name.
func (index *Index) SetParts(parts []KeyPart) {
	index.Columns, index.Parts = nil, nil
	for _, part := range parts {
		if part.Column >= 0 {
			index.Columns = append(index.Columns, part.Column)
		}
		if part != (KeyPart{Column: part.Column}) {
			index.Parts = parts
		}
	}
}

// DeclaredKeys lists the keys as clients see them: with the other ones, and over the columns that were named. Do not change the result.
func (t *Table) DeclaredKeys() []Index {
	if len(t.OtherKeys) == 0 && len(t.DeclaredColumns()) == len(t.Columns) {
		return t.Indexes
	}
	keys := slices.Concat(t.Indexes, t.OtherKeys)
	for i := range keys {
		keys[i].SetParts(keys[i].DeclaredParts())
	}
	return keys
}

// FullTextKey finds the visible full-text key on exactly these columns, in any order. It is nil where there is none.
func (t *Table) FullTextKey(ordinals []int) *Index {
	wanted := slices.Compact(slices.Sorted(slices.Values(ordinals)))
	for i, key := range t.OtherKeys {
		if key.Kind == FullText && !key.Invisible && slices.Equal(slices.Sorted(slices.Values(key.Columns)), wanted) {
			return &t.OtherKeys[i]
		}
	}
	return nil
}

// TermsColumn finds the hidden column of the full-text key on these columns, in this order. It is -1 where there is none.
func (t *Table) TermsColumn(ordinals []int) int {
	return slices.IndexFunc(t.Columns, func(c Column) bool { return slices.Equal(c.TermsOf, ordinals) })
}

// SortIndexes puts the indexes in MySQL's order: the primary key, unique keys without NULLs, other unique keys, the rest.
func (t *Table) SortIndexes() {
	rank := func(index Index) int {
		switch {
		case index.Primary:
			return 0
		case !index.Unique:
			return 3
		case slices.ContainsFunc(index.Columns, func(c int) bool { return !t.Columns[c].Type.NotNull }):
			return 2
		}
		return 1
	}
	slices.SortStableFunc(t.Indexes, func(a, b Index) int { return rank(a) - rank(b) })
}

// AllowsNull reports whether any column of an index may be NULL.
func (t *Table) AllowsNull(index Index) bool {
	return slices.ContainsFunc(index.Columns, func(ordinal int) bool { return !t.Columns[ordinal].Type.NotNull })
}

// KeyRoles says what a column is to its table's indexes, as MySQL tells its clients.
type KeyRoles struct {
	// Indexed is set for any column of any index, and Primary for those of the primary key.
	Indexed, Primary bool
	// Unique is set for the only column of a unique key, and Leading for the first of any other index.
	Unique, Leading bool
}

// KeyRoles gives the roles of a column. Without a declared primary key, the first unique key without NULLs counts as one.
func (t *Table) KeyRoles(ordinal int) (roles KeyRoles) {
	keys := t.DeclaredKeys()
	primary := slices.IndexFunc(keys, func(index Index) bool { return index.Primary })
	if primary < 0 {
		isPartial := func(part KeyPart) bool { return part.Prefix > 0 || part.Column < 0 }
		primary = slices.IndexFunc(keys, func(index Index) bool {
			return index.Unique && !t.AllowsNull(index) && !slices.ContainsFunc(index.Parts, isPartial)
		})
	}
	for i, index := range keys {
		at := slices.Index(index.Columns, ordinal)
		if at < 0 {
			continue
		}
		roles.Indexed = true
		switch {
		case i == primary:
			roles.Primary = true
		case index.Unique && len(index.Columns) == 1 && len(index.Parts) <= 1:
			roles.Unique = true
		case at == 0 && (index.Parts == nil || index.Parts[0].Column == ordinal):
			roles.Leading = true
		}
	}
	return roles
}
