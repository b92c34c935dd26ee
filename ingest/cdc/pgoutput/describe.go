package pgoutput

import (
	"context"
	"slices"
	"strconv"

	"kintsugi/algebra"
	"kintsugi/backends"
	"kintsugi/backends/postgres"
	"kintsugi/ingest/cdc/source"
	"kintsugi/schema"
)

const (
	listTables = `SELECT CASE WHEN pg_table_is_visible(c.oid) THEN c.relname::text ELSE format('%I.%I', n.nspname, c.relname) END,
n.nspname, c.relname FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'p') AND c.relpersistence <> 't' AND n.nspname NOT IN ('pg_catalog', 'information_schema')
AND has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT')
AND NOT EXISTS (SELECT FROM pg_inherits WHERE inhrelid = c.oid) ORDER BY 1`

	// findTable takes a name as it is spelled, or else as SQL would.
	findTable = `SELECT oid, relispartition FROM pg_class WHERE oid = coalesce(to_regclass(quote_ident($1)), to_regclass($1))`

	// listMembers gives a table first, and then all that a SELECT on it reads. It takes no lock, so DDL does not hold it up.
	listMembers = `WITH RECURSIVE tree AS (SELECT $1::oid AS oid, '' AS link
UNION SELECT i.inhrelid, i.xmin::text FROM pg_inherits i JOIN tree ON i.inhparent = tree.oid WHERE NOT i.inhdetachpending)
SELECT c.oid, format('%I.%I', n.nspname, c.relname), c.relkind, c.relpersistence = 'p', c.relreplident, c.reltoastrelid <> 0,
c.relfilenode, (SELECT string_agg(link, ',' ORDER BY link) FROM tree WHERE tree.oid = c.oid),
EXISTS (SELECT FROM pg_index i WHERE ` + isIdentity + `),
(SELECT string_agg(DISTINCT attgenerated::text, '') FROM pg_attribute WHERE attrelid = c.oid AND NOT attisdropped)
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.oid IN (SELECT oid FROM tree) AND (c.relpersistence <> 't' OR c.oid = $1) ORDER BY c.oid <> $1, c.oid`

	// isIdentity holds for the index i that is the replica identity of the table c.
	isIdentity = `i.indrelid = c.oid AND i.indimmediate AND i.indisvalid
AND (c.relreplident = 'd' AND i.indisprimary OR c.relreplident = 'i' AND i.indisreplident)`

	// listColumns follows each domain down to its base type.
	listColumns = `WITH RECURSIVE columns AS (
SELECT attnum, atttypid AS type, atttypmod AS modifier FROM pg_attribute WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped
UNION ALL SELECT attnum, t.typbasetype, greatest(modifier, t.typtypmod) FROM columns JOIN pg_type t ON t.oid = type WHERE t.typtype = 'd')
SELECT attname, CASE WHEN t.typnamespace = 'pg_catalog'::regnamespace THEN t.typname END, modifier, attnotnull, a.attnum,
attstorage IN ('x', 'e'), EXISTS (SELECT FROM pg_index i, pg_class c
WHERE c.oid = $1 AND a.attnum = ANY ((i.indkey::int2[])[0:i.indnkeyatts - 1]) AND ` + isIdentity + `),
attgenerated, (SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE adrelid = $1 AND adnum = a.attnum AND attgenerated <> ''), a.xmin
FROM columns JOIN pg_type t ON t.oid = type JOIN pg_attribute a ON a.attrelid = $1 AND a.attnum = columns.attnum
WHERE t.typtype <> 'd' ORDER BY a.attnum`

	// Under a deferrable key, two rows may have one value for a while.
	listKeys = `SELECT i.indexrelid::regclass, CASE WHEN i.indisprimary THEN 'primary' ELSE 'unique' END, a.attname
FROM pg_index i CROSS JOIN unnest(i.indkey) WITH ORDINALITY k(attnum, place) LEFT JOIN pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = k.attnum
WHERE i.indrelid = $1 AND i.indisunique AND i.indimmediate AND i.indisvalid AND i.indpred IS NULL AND k.place <= i.indnkeyatts
ORDER BY NOT i.indisprimary, i.indexrelid, k.place`
)

// relation is a table as PostgreSQL knows it.
type relation struct {
	// members has the table itself, and then its partitions or the tables that inherit from it.
	members     []member
	types       []string
	fingerprint fingerprint
}

// member is one row of pg_class.
type member struct {
	oid, name       string
	partitioned     bool
	replicaIdentity string
	// hasIdentityIndex says that an index stands for the replica identity.
	hasIdentityIndex, toasts bool
	// file is new whenever the rows are rewritten or truncated, and link whenever the table joins its parent.
	file, link string
	// generated has a letter for each kind of generated column that the table has.
	generated string
	// published is new whenever the table joins the publication. It is empty while the table is not listed there.
	published string
}

// These are the values of relreplident and attgenerated.
const (
	fullIdentity  = "f"
	storedColumn  = "s"
	virtualColumn = "v"
)

func (r *relation) root() *member { return &r.members[0] }

func (r *relation) isInherited() bool { return len(r.members) > 1 && !r.root().partitioned }

// logged gives the members under whose names the log has changes. A partition's come under that of its root.
func (r *relation) logged() []member {
	if r.root().partitioned {
		return r.members[:1]
	}
	return r.members
}

func (s *server) List(ctx context.Context) ([]source.Listed, error) {
	rows, err := s.query(ctx, listTables)
	return algebra.Map(rows, func(row []string) source.Listed { return source.Listed{From: row[0], Schema: row[1], Name: row[2]} }), err
}

func (s *server) Describe(ctx context.Context, names []string) (tables []*source.Table, err error) {
	settings, err := s.query(ctx, "SELECT current_setting('wal_level'), pg_is_in_recovery()")
	switch {
	case err != nil:
		return nil, err
	case settings[0][0] != "logical":
		return nil, source.Stopf("the source has wal_level = %s; run ALTER SYSTEM SET wal_level = logical, and restart it", settings[0][0])
	case settings[0][1] == "t":
		return nil, source.Stopf("the source is a standby; name its primary")
	}
	named := map[string]string{}
	for _, name := range names {
		t, err := s.describe(ctx, name)
		if err != nil {
			return nil, explain(err)
		}
		oid := s.relations[name].root().oid
		if other := named[oid]; other != "" {
			return nil, source.Stopf("%s and %s are one table of the source; spell them alike", other, name)
		}
		tables, named[oid] = append(tables, t), name
	}
	return tables, nil
}

func (s *server) describe(ctx context.Context, name string) (*source.Table, error) {
	r, err := s.findRelation(ctx, name)
	if err != nil {
		return nil, err
	}
	logsStored, err := s.checkPublication(ctx, r)
	if err != nil {
		return nil, err
	}
	t, err := s.describeMember(ctx, r, r.root(), logsStored)
	if err != nil {
		return nil, err
	}
	t.Name, t.FullImages = name, "ALTER TABLE "+r.root().name+" REPLICA IDENTITY FULL"
	if len(r.members) > 1 {
		t.FullImages += ", and the same for each partition or child table"
	}
	if r.isInherited() {
		if err := s.includeChildren(ctx, t, r, logsStored); err != nil {
			return nil, err
		}
	}
	if !slices.ContainsFunc(r.logged(), func(m member) bool { return m.published == "" }) {
		t.Identity = r.root().oid + " " + r.root().published
	}
	s.relations[name] = r
	t.Version, err = s.takeFingerprint(ctx, r)
	return t, err
}

func (s *server) findRelation(ctx context.Context, name string) (*relation, error) {
	found, err := s.query(ctx, findTable, name)
	switch {
	case err != nil:
		return nil, err
	case len(found) == 0:
		return nil, source.Stopf("the source has no table %s; check its spelling, or give it with its schema", name)
	case found[0][1] == "t":
		return nil, source.Stopf("%s is a partition; map the table that it is part of", name)
	}
	rows, err := s.query(ctx, listMembers, found[0][0])
	if err != nil {
		return nil, err
	}
	if len(rows) == 0 {
		return nil, source.ErrAltered
	}
	r := &relation{fingerprint: fingerprint{Columns: map[string]attribute{}}}
	for _, row := range rows {
		if kind, permanent := row[2], row[3] == "t"; kind != "r" && kind != "p" || !permanent {
			return nil, source.Stopf("%s is not a logged table, so the log lacks changes to %s; map one that is", row[1], name)
		}
		r.members = append(r.members, member{
			oid: row[0], name: row[1], partitioned: row[2] == "p", replicaIdentity: row[4], toasts: row[5] == "t",
			file: row[6], link: row[7], hasIdentityIndex: row[8] == "t", generated: row[9],
		})
	}
	return r, nil
}

// describeMember reads the columns and keys of one of the logged members. A partitioned table logs as little as the least of its parts.
func (s *server) describeMember(ctx context.Context, r *relation, m *member, logsStored bool) (*source.Table, error) {
	parts := []member{*m}
	if m.partitioned {
		parts = r.members
	}
	whole, alike, toasts := true, true, false
	for _, part := range parts {
		whole = whole && part.replicaIdentity == fullIdentity
		alike = alike && (part.replicaIdentity == fullIdentity || part.replicaIdentity == m.replicaIdentity)
		toasts = toasts || part.toasts
	}
	columns, err := s.query(ctx, listColumns, m.oid)
	if err != nil {
		return nil, err
	}
	t := &source.Table{}
	for _, c := range columns {
		external, hasOld, generation := c[5] == "t", whole || c[6] == "t" && alike, c[7]
		t.Columns = append(t.Columns, newColumn(c[0], c[1], c[2], c[3] == "t"))
		t.Logged = append(t.Logged, source.Logged{
			Identity: c[4], NoOld: !hasOld, NoUnchanged: !hasOld && toasts && external,
			Generated: c[8], Never: generation == virtualColumn || generation == storedColumn && !logsStored,
		})
		if m == r.root() {
			r.types = append(r.types, c[1])
			r.fingerprint.Columns[c[0]] = attribute{Number: c[4], Version: c[9]}
		}
	}
	keys, err := s.query(ctx, listKeys, m.oid)
	for _, part := range keys {
		backends.AddIndexPart(&t.Table, part)
	}
	return t, err
}

// newColumn holds a bare numeric as text, since each of its values has a scale of its own.
func newColumn(name, typeName, modifierText string, notNull bool) schema.Column {
	modifier, _ := strconv.Atoi(modifierText)
	column := schema.Column{Name: name, FreeScale: postgres.IsBareNumeric(typeName, modifier)}
	if column.Type, _ = postgres.MapType(typeName, modifier); column.FreeScale {
		column.Type, _ = postgres.MapType("text", -1)
	}
	if column.Type.NotNull = notNull; column.Type.Kind() == schema.KindText {
		column.Type.Collation = schema.BytewiseText
	}
	// These are spelled in one letter case, so they are as distinct under the usual collation.
	if typeName == "uuid" || column.FreeScale {
		column.Type.Collation = schema.DefaultCollation
	}
	return column
}
