package pgoutput

import (
	"context"
	"encoding/json"
	"maps"

	"kintsugi/ingest/cdc/source"
)

// listLabels gives, by column, a version of each enum label and each composite type that its text depends on.
// PostgreSQL's own types, whose oids are below 16384, never change.
const listLabels = `WITH RECURSIVE used AS (
SELECT attname, atttypid AS type FROM pg_attribute WHERE attrelid = $1 AND attnum > 0 AND atttypid >= 16384
UNION SELECT used.attname, part.type FROM used JOIN pg_type t ON t.oid = used.type, LATERAL (
SELECT t.typbasetype UNION ALL SELECT t.typelem UNION ALL SELECT atttypid FROM pg_attribute WHERE attrelid = t.typrelid
UNION ALL SELECT rngsubtype FROM pg_range WHERE t.oid IN (rngtypid, rngmultitypid)) part (type) WHERE part.type >= 16384)
SELECT attname, e.oid, e.xmin::text FROM used JOIN pg_enum e ON e.enumtypid = type
UNION ALL SELECT used.attname, t.oid, string_agg(a.attnum::text, ',' ORDER BY a.attnum) FROM used JOIN pg_type t ON t.oid = type
JOIN pg_attribute a ON a.attrelid = t.typrelid AND a.attnum > 0 AND NOT a.attisdropped GROUP BY 1, 2`

// fingerprint holds the traces that DDL leaves in the catalog, since the log has none. It is stored.
// The xmin of a catalog's row serves as its version, so a change that was taken back shows too.
type fingerprint struct {
	// File is the table's own.
	File    string               `json:"file"`
	Columns map[string]attribute `json:"columns"`
	// Parts has the version of each partition or child, by oid.
	Parts map[string]string `json:"parts,omitempty"`
	// Labels has the rows of listLabels, by column and oid.
	Labels map[string]map[string]string `json:"labels,omitempty"`
}

type attribute struct {
	Number  string `json:"number"`
	Version string `json:"version"`
}

func (s *server) takeFingerprint(ctx context.Context, r *relation) (version string, err error) {
	p := &r.fingerprint
	p.File, p.Parts, p.Labels = r.root().file, map[string]string{}, map[string]map[string]string{}
	for _, m := range r.members[1:] {
		p.Parts[m.oid] = m.link + " " + m.file + " " + m.published
	}
	rows, err := s.query(ctx, listLabels, r.root().oid)
	if err != nil {
		return "", err
	}
	for _, row := range rows {
		if p.Labels[row[0]] == nil {
			p.Labels[row[0]] = map[string]string{}
		}
		p.Labels[row[0]][row[1]] = row[2]
	}
	encoded, err := json.Marshal(p)
	return string(encoded), err
}

func (s *server) Compare(ctx context.Context, t *source.Table, earlier source.Fingerprint) (source.Fingerprint, string, error) {
	var before fingerprint
	if earlier != nil {
		if err := json.Unmarshal(earlier, &before); err != nil {
			return nil, "", err
		}
	}
	missed, err := s.missed(ctx, t, before, s.relations[t.Name].fingerprint)
	return source.Fingerprint(t.Version), missed, err
}

func (s *server) missed(ctx context.Context, t *source.Table, before, now fingerprint) (string, error) {
	for ordinal, column := range t.Columns {
		old, known := before.Columns[column.Name]
		switch name := column.Name; {
		case !t.Read[ordinal] || !known:
		case old.Number != now.Columns[name].Number:
			return "column " + name + " was replaced by another of that name", nil
		// VACUUM FULL and TRUNCATE change only the file, and a longer VARCHAR only the column.
		case old.Version != now.Columns[name].Version && before.File != now.File:
			return "column " + name + " was altered, and its values rewritten", nil
		case !keeps(now.Labels[name], before.Labels[name]):
			return "the type of column " + name + " spells its values otherwise", nil
		}
	}
	if !keeps(now.Parts, before.Parts) {
		return "a partition or a child table was dropped, detached, truncated or rewritten", nil
	}
	for oid := range now.Parts {
		if _, known := before.Parts[oid]; known {
			continue
		}
		rows, err := s.query(ctx, "SELECT pg_relation_size($1::oid)", oid)
		if err != nil {
			return "", err
		}
		if rows[0][0] != "0" {
			return "it has gained a partition or a child table that holds rows", nil
		}
	}
	return "", nil
}

// keeps reports whether a map has at most gained entries.
func keeps(now, before map[string]string) bool {
	lost := maps.Clone(before)
	maps.DeleteFunc(lost, func(key, version string) bool { return now[key] == version })
	return len(lost) == 0
}
