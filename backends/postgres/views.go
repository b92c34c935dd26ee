package postgres

import (
	"encoding/json"

	"kintsugi/schema"
)

// listViews searches the stored tree of each view's query. Unlike the query's text, that shows which functions are
// aggregates, and no name or literal in it can pass for a keyword. Before version 16 it also names the view itself.
const listViews = `SELECT c.relname,
(r.ev_action::text ~
':(hasAggs|hasWindowFuncs) true|:(groupClause|groupingSets|distinctClause) \(|:op [1-3] :all false|:op [23] :all true')::text,
(r.ev_action::text ~ ':limit(Count|Offset) \{|:partitionClause <>')::text,
(r.ev_action::text ~ ':hasSubLinks true|\{JOINEXPR|:rtindex \d+\} \{RANGETBLREF')::text,
(r.ev_action::text ~ ':hasSubLinks true|:jointype [1-9]|:setOperations \{|:cteList \(' OR EXISTS (
SELECT FROM pg_depend d JOIN pg_proc p ON p.oid = d.refobjid
WHERE d.classid = 'pg_rewrite'::regclass AND d.objid = r.oid AND d.refclassid = 'pg_proc'::regclass AND p.provolatile <> 'i'))::text,
(SELECT coalesce(json_agg(CASE WHEN pg_table_is_visible(t.oid) THEN t.relname::text ELSE t.oid::regclass::text END), '[]')::text
FROM regexp_matches(r.ev_action::text, ':rtekind 0 :relid (\d+)', 'g') m(parts) JOIN pg_class t ON t.oid = m.parts[1]::oid
WHERE t.oid <> c.oid),
(r.ev_action::text ~ ':jointype [23] |:setOperations \{')::text
FROM pg_class c JOIN pg_rewrite r ON r.ev_class = c.oid AND r.ev_type = '1' WHERE ` + visible

func addDefinition(view *schema.Table, row []string) {
	d := &schema.Definition{Groups: row[0] == "true", Limits: row[1] == "true", Joins: row[2] == "true", Nests: row[3] == "true"}
	d.Unites = row[5] == "true"
	if json.Unmarshal([]byte(row[4]), &d.Reads) == nil {
		view.Definition = d
	}
}
