package pgoutput

import (
	"context"
	"strconv"

	"kintsugi/backends"
	"kintsugi/backends/postgres"
	"kintsugi/ingest/cdc/source"
	"kintsugi/schema"
)

const (
	// findTable takes a name as it is spelled, or else as SQL would. A partitioned table logs as little as the least of its parts.
	findTable = `SELECT c.oid, format('%I.%I', n.nspname, c.relname), c.relkind, c.relpersistence, c.relispartition,
parts.whole, parts.unidentified, parts.toasts
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace,
LATERAL (SELECT bool_and(p.relreplident = 'f') AS whole, bool_or(p.reltoastrelid <> 0) AS toasts,
bool_or(p.relreplident <> 'f' AND p.relreplident <> c.relreplident OR p.relreplident = 'n') AS unidentified
FROM pg_class p WHERE p.oid = c.oid OR p.oid IN (SELECT relid FROM pg_partition_tree(c.oid))) parts
WHERE c.oid = coalesce(to_regclass(quote_ident($1)), to_regclass($1))`

	// findPublished gives a mark that is new whenever the table joins the publication, and whether all of it is published.
	findPublished = `SELECT coalesce(r.oid, p.oid), p.pubinsert AND p.pubupdate AND p.pubdelete AND p.pubtruncate
AND (p.pubviaroot OR c.relkind <> 'p') AND to_jsonb(r) ->> 'prqual' IS NULL AND to_jsonb(r) ->> 'prattrs' IS NULL
FROM pg_publication p JOIN pg_class c ON c.oid = $2 LEFT JOIN pg_publication_rel r ON r.prpubid = p.oid AND r.prrelid = c.oid
WHERE p.pubname = $1 AND (r.oid IS NOT NULL OR p.puballtables)`

	// listColumns follows each domain down to its base type. The log leaves generated columns out.
	listColumns = `WITH RECURSIVE columns AS (
SELECT attnum, attname, attnotnull, attstorage, atttypid AS type, atttypmod AS modifier
FROM pg_attribute WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped AND attgenerated = ''
UNION ALL SELECT attnum, attname, attnotnull, attstorage, t.typbasetype, greatest(modifier, t.typtypmod)
FROM columns JOIN pg_type t ON t.oid = type WHERE t.typtype = 'd')
SELECT attname, CASE WHEN t.typnamespace = 'pg_catalog'::regnamespace THEN t.typname END, modifier, attnotnull, attnum, attstorage IN ('x', 'e'),
EXISTS (SELECT FROM pg_index i JOIN pg_class c ON c.oid = i.indrelid WHERE c.oid = $1 AND attnum = ANY ((i.indkey::int2[])[0:i.indnkeyatts - 1])
AND i.indimmediate AND (c.relreplident = 'd' AND i.indisprimary OR c.relreplident = 'i' AND i.indisreplident))
FROM columns JOIN pg_type t ON t.oid = type WHERE t.typtype <> 'd' ORDER BY attnum`

	// Under a deferrable key, two rows may have one value for a while.
	listKeys = `SELECT i.indexrelid::regclass, CASE WHEN i.indisprimary THEN 'primary' ELSE 'unique' END, a.attname
FROM pg_index i CROSS JOIN unnest(i.indkey) WITH ORDINALITY k(attnum, place) LEFT JOIN pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = k.attnum
WHERE i.indrelid = $1 AND i.indisunique AND i.indimmediate AND i.indisvalid AND i.indpred IS NULL AND k.place <= i.indnkeyatts
ORDER BY NOT i.indisprimary, i.indexrelid, k.place`
)

// relation is a table as PostgreSQL knows it.
type relation struct {
	oid string
	// from names the table, without any that inherit from it.
	from  string
	types []string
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
		oid := s.relations[name].oid
		if other := named[oid]; other != "" {
			return nil, source.Stopf("%s and %s are one table of the source; spell them alike", other, name)
		}
		tables, named[oid] = append(tables, t), name
	}
	return tables, nil
}

func (s *server) describe(ctx context.Context, name string) (*source.Table, error) {
	found, err := s.query(ctx, findTable, name)
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, source.Stopf("the source has no table %s; check its spelling, or give it with its schema", name)
	}
	r, row := relation{oid: found[0][0], from: found[0][1]}, found[0]
	kind, permanent, isPart, whole, unidentified, toasts := row[2], row[3] == "p", row[4] == "t", row[5] == "t", row[6] == "t", row[7] == "t"
	t := &source.Table{Table: schema.Table{Name: name}, FullImages: "ALTER TABLE " + r.from + " REPLICA IDENTITY FULL"}
	switch {
	case kind != "r" && kind != "p" || !permanent:
		return nil, source.Stopf("%s is not a logged table, so its changes are not in the log; map one that is", name)
	case isPart:
		return nil, source.Stopf("%s is a partition; map the table that it is part of", name)
	case kind == "p":
		t.FullImages += ", and the same for each partition"
	default:
		r.from = "ONLY " + r.from
	}
	columns, err := s.query(ctx, listColumns, r.oid)
	if err != nil {
		return nil, err
	}
	for _, c := range columns {
		external, identifies := c[5] == "t", c[6] == "t" && !unidentified
		t.Columns, r.types = append(t.Columns, newColumn(c[0], c[1], c[2], c[3] == "t")), append(r.types, c[1])
		t.Logged = append(t.Logged, source.Logged{Identity: c[4], NoOld: !whole && !identifies, NoUnchanged: !whole && !identifies && toasts && external})
	}
	keys, err := s.query(ctx, listKeys, r.oid)
	if err != nil {
		return nil, err
	}
	for _, part := range keys {
		backends.AddIndexPart(&t.Table, part)
	}
	s.relations[name] = r
	return t, s.identify(ctx, t, r)
}

func (s *server) identify(ctx context.Context, t *source.Table, r relation) error {
	published, err := s.query(ctx, findPublished, s.publication, r.oid)
	switch {
	case len(published) == 0:
		return err
	case published[0][1] != "t":
		return source.Stopf("publication %s leaves out some changes of %s; drop it, then %s", s.publication, t.Name, source.CopyAgain)
	}
	t.Identity = r.oid + " " + published[0][0]
	return nil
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
