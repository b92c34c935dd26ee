package rewrite

import (
	"fmt"
	"strings"

	"kintsugi/schema"
)

// listReplaced follows views, inheritance and partitions down to every relation that holds rows. The catalog's tables
// show the snapshot, and its functions the present; pg_partition_tree also locks each partition.
const listReplaced = `WITH RECURSIVE parts(id) AS (SELECT CAST(unnest(ARRAY[%s]) AS oid)
UNION SELECT below.id FROM parts, LATERAL (
SELECT CAST(relid AS oid) FROM pg_partition_tree(parts.id)
UNION ALL SELECT inhrelid FROM pg_inherits WHERE inhparent = parts.id
UNION ALL SELECT d.refobjid FROM pg_rewrite r JOIN pg_depend d ON d.classid = CAST('pg_rewrite' AS regclass) AND d.objid = r.oid
WHERE r.ev_class = parts.id AND d.refclassid = CAST('pg_class' AS regclass)) below(id))
SELECT CAST(CAST(id AS regclass) AS TEXT) FROM parts
WHERE (SELECT relfilenode IN (0, pg_relation_filenode(c.oid)) FROM pg_class c WHERE c.oid = parts.id) IS NOT TRUE%s`

// ListReplaced locks PostgreSQL tables against TRUNCATE, ALTER and DROP, and names those of their parts
// that were replaced since the transaction took its snapshot. To that snapshot they look empty.
func (d *Dialect) ListReplaced(tables []*schema.Table) string {
	var ids []string
	var locks strings.Builder
	for _, t := range tables {
		name := d.StoredTable(t)
		id := d.quoteText(name)
		// Unlike a cast, this looks the name up after the lock was granted.
		ids = append(ids, "to_regclass("+id+")")
		// Unlike LOCK TABLE, a query needs no further privilege and takes any kind of relation.
		// Its condition spares planning for each partition.
		fmt.Fprintf(&locks, "\nAND NOT EXISTS (SELECT FROM %s WHERE pg_partition_root(%s) IS NULL LIMIT 0)", name, id)
	}
	return fmt.Sprintf(listReplaced, strings.Join(ids, ", "), locks.String())
}
