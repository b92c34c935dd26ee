package cdc

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"kintsugi/algebra"
	"kintsugi/catalog"
	"kintsugi/config"
	"kintsugi/rewrite"
	"kintsugi/schema"
	"kintsugi/shardmap"
)

// Mirror is the columnar copy of one table. Its own table has the base table's columns at the same ordinals, then the name
// of each row's shard, and then the bytes of each text in the key, since shards may tell texts apart that its collation does not.
type Mirror struct {
	Base *schema.Table
	// Shards lists those whose logs feed it.
	Shards []int
	// Table and Layout are the mirror's own. Only Mirrors.Find sets the Layout, and gives the Table as the catalog has it.
	Table  *schema.Table
	Layout *shardmap.Layout
	// ID is that of the mirror's table in the catalog. Only Mirrors.Find sets it.
	ID string

	// key lists the base table's columns that tell the rows of one shard apart.
	key []int
	// omitted says, by ordinal, why a column is not copied.
	omitted map[int]string
}

// ShardOrdinal is that of the column which names each row's shard.
func (m *Mirror) ShardOrdinal() int { return len(m.Base.Columns) }

// CheckColumn fails for a column of the base table that the mirror lacks.
func (m *Mirror) CheckColumn(ordinal int) error {
	if why := m.omitted[ordinal]; why != "" {
		return &Unusable{Why: fmt.Sprintf("it lacks column %s, %s", m.Base.Columns[ordinal].Name, why), Lasts: true}
	}
	return nil
}

const shardColumn = catalog.ReservedPrefix + "shard"

func keyColumn(ordinal int) string { return fmt.Sprint(catalog.ReservedPrefix, "key_", ordinal) }

// CanMirror reports whether a table is of a kind that can have a mirror. Its shards may still have to be set up.
func CanMirror(topology *config.Topology, base *catalog.Table) bool {
	_, err := defineMirror(topology, base)
	return err == nil
}

// defineMirror works out the mirror of a table, or says why it can have none.
func defineMirror(topology *config.Topology, base *catalog.Table) (*Mirror, error) {
	m := &Mirror{Base: base.Schema, Shards: base.Layout.Shards, omitted: map[int]string{}}
	if base.Placement.Spread == shardmap.Replicated {
		m.Shards = []int{base.Layout.First()}
	}
	hasEngine := func(engine schema.Engine) bool {
		return slices.ContainsFunc(m.Shards, func(shard int) bool { return topology.Shards[shard].Engine == engine })
	}
	switch {
	case hasEngine(schema.DuckDB):
		return nil, errors.New("the table lies on an embedded shard, which is columnar already and has no log")
	case m.Base.Moving != nil && m.Base.Moving.Strays != "":
		return nil, errors.New("the table's shards hold rows that are moving; it is copied again once those are gone")
	case m.Base.View:
		return nil, errors.New("a view's changes are not in the log; mirror the tables behind it")
	case m.Base.Parts != nil, m.Base.Schema != "":
		return nil, errors.New("a table with parts, or in a database with a schema, cannot have a mirror")
	case base.Placement.Guess:
		return nil, errors.New("the table's placement is only a guess; confirm it in the topology")
	case len(base.Placement.Local) > 0:
		return nil, errors.New("a table with local ids cannot have a mirror")
	}
	onPostgres := hasEngine(schema.Postgres)
	for ordinal, column := range m.Base.Columns {
		if why := whyOmitted(column, m.Base.Adopted && onPostgres); why != "" {
			m.omitted[ordinal] = why
		}
	}
	for _, index := range catalog.UniqueKeys(m.Base) {
		lacks := func(ordinal int) bool { return ordinal < 0 || m.omitted[ordinal] != "" }
		if m.key == nil && !slices.ContainsFunc(index.Columns, lacks) && !m.Base.AllowsNull(index) {
			m.key = index.Columns
		}
	}
	if m.key == nil {
		return nil, errors.New("nothing tells the table's rows apart in the log; give it a primary key")
	}
	m.Table = m.newTable(onPostgres)
	// Whatever would need a new copy gives a new name.
	sources := algebra.Pick(topology.ShardNames(), m.Shards)
	identity, err := json.Marshal([]any{m.Base.QualifiedName(), base.StorageKey(), sources, m.Table})
	sum := sha256.Sum256(identity)
	m.Table.Name = fmt.Sprintf("%s%x", catalog.MirrorPrefix, sum[:8])
	return m, err
}

// whyOmitted is empty for a column that the log gives exactly as a query of its shard does.
func whyOmitted(column schema.Column, adoptedFromPostgres bool) string {
	switch {
	case column.FreeScale:
		return "which is a numeric with no declared scale"
	case column.Type.Kind() == schema.KindDecimal && column.Type.Length > schema.MaxDigits:
		return fmt.Sprintf("which has more than %d digits", schema.MaxDigits)
	case column.Type.Kind() == schema.KindJSON && adoptedFromPostgres:
		return "which is JSON of an adopted PostgreSQL table"
	}
	return ""
}

func (m *Mirror) newTable(onPostgres bool) *schema.Table {
	t := &schema.Table{}
	for ordinal, column := range m.Base.Columns {
		copied := schema.Column{Name: column.Name, Type: column.Type}
		copied.Type.OddDates = false
		if m.omitted[ordinal] != "" {
			copied = schema.Column{Name: fmt.Sprint(catalog.ReservedPrefix, "omitted_", ordinal), Type: schema.Type{Base: schema.TinyInt}}
		}
		t.Columns = append(t.Columns, copied)
	}
	key := []int{len(t.Columns)}
	t.Columns = append(t.Columns, schema.Column{Name: shardColumn, Type: shardmap.ShardColumn.Type})
	for _, ordinal := range m.key {
		if m.Base.Columns[ordinal].Type.Kind() != schema.KindText {
			key = append(key, ordinal)
			continue
		}
		exact := schema.Type{Base: schema.LongText, Length: 1 << 30, Collation: schema.BytewiseText, NotNull: true}
		if onPostgres && m.storedName(rewrite.Postgres, ordinal, true) != "" {
			exact.Base, exact.Collation = schema.LongBlob, 0
		}
		key = append(key, len(t.Columns))
		t.Columns = append(t.Columns, schema.Column{Name: keyColumn(ordinal), Type: exact})
	}
	t.Indexes = []schema.Index{{Name: "PRIMARY", Columns: key, Primary: true, Unique: true}}
	return t
}

// storedName is the name on an engine of a base column, or of its weight. It is empty where there is none.
func (m *Mirror) storedName(dialect *rewrite.Dialect, ordinal int, weight bool) string {
	for _, field := range dialect.StoredFields(m.Base) {
		if field.Ordinal == ordinal && field.Weight == weight {
			return field.Name
		}
	}
	return ""
}

// mappingFrom fills the mirror with one shard's rows.
func (m *Mirror) mappingFrom(shard config.Shard) config.Mapping {
	dialect := rewrite.MySQL
	if shard.Engine == schema.Postgres {
		dialect = rewrite.Postgres
	}
	spec := config.Mapping{From: config.Term{Text: dialect.StoredName(m.Base)}, To: config.Term{Text: m.Table.Name}}
	fill := func(column, expression string) {
		spec.Columns = append(spec.Columns, config.Assignment{Column: config.Term{Text: column}, Value: config.Term{Text: expression}})
	}
	for ordinal, column := range m.Base.Columns {
		if m.omitted[ordinal] == "" {
			fill(column.Name, rewrite.MySQL.Identifier(m.storedName(dialect, ordinal, false)))
		}
	}
	fill(shardColumn, fmt.Sprintf("_utf8mb4 X'%x'", shard.Name))
	for _, ordinal := range m.key {
		if m.Base.Columns[ordinal].Type.Kind() != schema.KindText {
			continue
		}
		// An own table's key on PostgreSQL is over the weights.
		stored := m.storedName(dialect, ordinal, true)
		if stored == "" {
			stored = m.storedName(dialect, ordinal, false)
		}
		fill(keyColumn(ordinal), rewrite.MySQL.Identifier(stored))
	}
	return spec
}
