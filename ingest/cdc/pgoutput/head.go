package pgoutput

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/jackc/pglogrepl"

	"kintsugi/ingest/cdc/source"
)

const (
	// findHead gives the end of the log. Only what is on disk is sent, so where more has been written, a message of our own
	// marks the end and its commit flushes it. The message is an empty transaction to every reader.
	findHead = `SELECT CASE WHEN flushed = pg_current_wal_insert_lsn() THEN flushed ELSE pg_logical_emit_message(true, 'kintsugi', '') END,
set_config('synchronous_commit', 'local', true) FROM pg_current_wal_flush_lsn() flushed`

	// findVersions sums up the rows of the catalog that Describe reads for some tables. It also names a table with policies in force.
	findVersions = `SELECT concat_ws(' ',
(SELECT string_agg(xmin::text || ':' || relfilenode, ',' ORDER BY oid) FROM pg_class WHERE oid = ANY ($1::oid[])),
(SELECT count(*) || ':' || sum(xmin::text::bigint) FROM pg_attribute WHERE attrelid = ANY ($1::oid[])),
(SELECT count(*) || ':' || sum(xmin::text::bigint) FROM pg_index WHERE indrelid = ANY ($1::oid[])),
(SELECT count(*) || ':' || sum(xmin::text::bigint) FROM pg_inherits WHERE inhparent = ANY ($1::oid[])),
(SELECT count(*) || ':' || sum(xmin::text::bigint) FROM pg_publication_rel WHERE prrelid = ANY ($1::oid[])),
(SELECT xmin FROM pg_publication WHERE pubname = $2),
(SELECT count(*) || ':' || sum(xmin::text::bigint) FROM pg_enum),
(SELECT count(*) || ':' || sum(a.xmin::text::bigint) FROM pg_attribute a WHERE attrelid IN (SELECT typrelid FROM pg_type
WHERE oid IN (SELECT unnest(ARRAY[t.oid, t.typelem, t.typbasetype]) FROM pg_attribute c JOIN pg_type t ON t.oid = c.atttypid
WHERE c.attrelid = ANY ($1::oid[]) AND t.oid >= 16384)))),
(SELECT min(relname::text) FROM pg_class WHERE oid = ANY ($1::oid[]) AND relrowsecurity AND row_security_active(oid))`

	listPublished = `SELECT r.prrelid, r.prrelid::regclass FROM pg_publication_rel r JOIN pg_publication p ON p.oid = r.prpubid
WHERE p.pubname = $1`
)

func (s *server) Head(ctx context.Context) (string, error) {
	rows, err := s.ask(ctx, findHead)
	if err != nil {
		return "", err
	}
	return rows[0][0], nil
}

func (s *server) Order(position, head string) int {
	reached, _ := pglogrepl.ParseLSN(position) // Both are the server's own text.
	wanted, _ := pglogrepl.ParseLSN(head)
	return cmp.Compare(reached, wanted)
}

// Confirm describes the tables again only if one short query finds that their rows in the catalog have changed.
func (s *server) Confirm(ctx context.Context, tables []*source.Table) error {
	s.turn.Lock()
	oids := s.oidsOf(tables)
	s.turn.Unlock()
	rows, err := s.ask(ctx, findVersions, "{"+strings.Join(oids, ",")+"}", s.publication)
	if err != nil {
		return err
	}
	versions, guarded := rows[0][0], rows[0][1]
	if guarded != "" {
		return source.Stopf("row-level security applies to table %s, and not to the log; give the account BYPASSRLS", guarded)
	}
	if versions == s.confirmed {
		return nil
	}
	if err := s.survey(ctx, tables...); err != nil {
		return err
	}
	s.confirmed = versions
	return nil
}

func (s *server) oidsOf(tables []*source.Table) (oids []string) {
	for _, t := range tables {
		for _, m := range s.relations[t.Name].members {
			oids = append(oids, m.oid)
		}
	}
	return oids
}

func (s *server) Retain(ctx context.Context, tables []*source.Table) error {
	if len(tables) == 0 {
		return s.leave(ctx)
	}
	published, err := s.query(ctx, listPublished, s.publication)
	if err != nil {
		return err
	}
	kept := s.oidsOf(tables)
	for _, row := range published {
		if slices.Contains(kept, row[0]) {
			continue
		}
		if err := s.publish(ctx, "ALTER PUBLICATION "+s.publication+" DROP TABLE ONLY "+row[1]); err != nil {
			return err
		}
	}
	return nil
}

// leave drops the slot, and the publication unless another warehouse's pipeline of the same name reads that.
func (s *server) leave(ctx context.Context) error {
	s.awaitIdleSlot(ctx)
	if _, err := s.query(ctx, dropSlot, s.slot); err != nil {
		return err
	}
	namesakes, err := s.query(ctx, `SELECT 1 FROM pg_replication_slots
WHERE database = current_database() AND starts_with(slot_name, $1) AND length(slot_name) = length($2)`, s.publication+"_", s.slot)
	if err != nil || len(namesakes) > 0 {
		return err
	}
	return s.publish(ctx, "DROP PUBLICATION IF EXISTS "+s.publication)
}

// Removal gives the statements that remove what a pipeline has made on its source.
func Removal(pipeline, id string) string {
	publication, slot := namesOf(pipeline, id)
	return "SELECT pg_drop_replication_slot('" + slot + "'); DROP PUBLICATION " + publication
}
