package pgoutput

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"kintsugi/ingest/cdc/source"
)

const (
	// findPublication says whether the server can log stored generated columns, which came with 18, and whether the publication does.
	findPublication = `SELECT p.oid, current_setting('server_version_num')::int >= 180000, to_jsonb(p) ->> 'pubgencols' = 's'
FROM (SELECT) one LEFT JOIN pg_publication p ON p.pubname = $1`

	// findPublished gives a mark that is new whenever the table joins the publication, and whether all of it is published.
	findPublished = `SELECT coalesce(r.oid, p.oid), p.pubinsert AND p.pubupdate AND p.pubdelete AND p.pubtruncate
AND (p.pubviaroot OR c.relkind <> 'p') AND to_jsonb(r) ->> 'prqual' IS NULL AND to_jsonb(r) ->> 'prattrs' IS NULL
FROM pg_publication p JOIN pg_class c ON c.oid = $2 LEFT JOIN pg_publication_rel r ON r.prpubid = p.oid AND r.prrelid = c.oid
WHERE p.pubname = $1 AND (r.oid IS NOT NULL OR p.puballtables)`

	// findEarlyWriter finds a transaction that may have changed one of some tables before it was published, and is still open.
	findEarlyWriter = `WITH locks AS MATERIALIZED (SELECT * FROM pg_locks WHERE granted)
SELECT 1 FROM locks l JOIN locks x ON x.virtualtransaction = l.virtualtransaction AND x.locktype = 'transactionid'
JOIN pg_publication_rel r ON r.prrelid = ANY ($2::oid[]) JOIN pg_publication p ON p.oid = r.prpubid
WHERE p.pubname = $1 AND l.relation = ANY ($2::oid[]) AND l.database = (SELECT oid FROM pg_database WHERE datname = current_database())
AND l.mode = 'RowExclusiveLock' AND age(x.transactionid) > age(r.xmin) AND age(r.xmin) >= 0 LIMIT 1`

	withStored = "publish_generated_columns = stored"
)

type publication struct{ exists, canLogStored, logsStored bool }

func (s *server) findPublication(ctx context.Context) (publication, error) {
	rows, err := s.query(ctx, findPublication, s.publication)
	if err != nil {
		return publication{}, err
	}
	return publication{exists: rows[0][0] != "", canLogStored: rows[0][1] == "t", logsStored: rows[0][2] == "t"}, nil
}

// checkPublication notes which members are published, and sees to it that this fails none of the application's statements.
// It reports whether the log has stored generated columns.
func (s *server) checkPublication(ctx context.Context, r *relation) (logsStored bool, err error) {
	p, err := s.findPublication(ctx)
	if err != nil {
		return false, err
	}
	for i := range r.logged() {
		m := &r.members[i]
		rows, err := s.query(ctx, findPublished, s.publication, m.oid)
		switch {
		case err != nil:
			return false, err
		case len(rows) == 0:
			continue
		case rows[0][1] != "t":
			return false, source.Stopf("publication %s leaves out some changes of %s; drop it", s.publication, m.name)
		}
		m.published = rows[0][0]
	}
	for _, m := range r.members {
		if harm := m.harm(); harm != nil {
			return false, s.withdraw(ctx, r, m, harm)
		}
	}
	// Without the option, PostgreSQL 18 refuses updates of a table whose replica identity has such a column.
	hasStored := slices.ContainsFunc(r.members, func(m member) bool { return strings.Contains(m.generated, storedColumn) })
	if hasStored && p.exists && p.canLogStored && !p.logsStored {
		err = s.publish(ctx, fmt.Sprintf("ALTER PUBLICATION %s SET (%s)", s.publication, withStored))
	}
	return p.canLogStored, err
}

// harm says why PostgreSQL would refuse the table's updates and deletes while it is published, or is nil.
func (m *member) harm() error {
	const fails = "its updates would fail while it is published"
	switch {
	case m.partitioned:
	case m.replicaIdentity != fullIdentity && !m.hasIdentityIndex:
		return fmt.Errorf("source table %s has no replica identity, so %s; give it a primary key that is not deferrable, "+
			"or run ALTER TABLE %[1]s REPLICA IDENTITY FULL", m.name, fails)
	case m.replicaIdentity == fullIdentity && strings.Contains(m.generated, virtualColumn):
		return fmt.Errorf("source table %s has REPLICA IDENTITY FULL and a virtual generated column, so %s; "+
			"make the column STORED, or run ALTER TABLE %[1]s REPLICA IDENTITY DEFAULT", m.name, fails)
	}
	return nil
}

// withdraw takes a member out of the publication, and stops the pipeline.
func (s *server) withdraw(ctx context.Context, r *relation, m member, harm error) error {
	if r.root().partitioned {
		m = *r.root()
	}
	if m.published == "" {
		return &source.Stop{Cause: harm}
	}
	sql := fmt.Sprintf("ALTER PUBLICATION %s DROP TABLE ONLY %s", s.publication, m.name)
	if _, err := s.query(ctx, sql); err != nil {
		return source.Stopf("%w. It is published now, and %s fails (%w)", harm, sql, err)
	}
	return &source.Stop{Cause: harm}
}

func (s *server) publish(ctx context.Context, sql string) error {
	_, err := s.query(ctx, sql)
	if hasState(err, denied) {
		return source.Stopf("this account may not publish the source's tables; as their owner, run %s", sql)
	}
	return err
}

func (s *server) Enlist(ctx context.Context, tables []*source.Table) error {
	var names []string
	for _, t := range tables {
		for _, m := range s.relations[t.Name].logged() {
			if name := "ONLY " + m.name; m.published == "" && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	p, err := s.findPublication(ctx)
	if err != nil {
		return err
	}
	if p.exists {
		return s.publish(ctx, fmt.Sprintf("ALTER PUBLICATION %s ADD TABLE %s", s.publication, strings.Join(names, ", ")))
	}
	options := "publish_via_partition_root = true"
	if p.canLogStored {
		options += ", " + withStored
	}
	return s.publish(ctx, fmt.Sprintf("CREATE PUBLICATION %s FOR TABLE %s WITH (%s)", s.publication, strings.Join(names, ", "), options))
}

// awaitEarlyWriters waits for changes that neither the log nor a copy would have.
func (s *server) awaitEarlyWriters(ctx context.Context, r *relation) error {
	var oids []string
	for _, m := range r.members {
		oids = append(oids, m.oid)
	}
	for {
		rows, err := s.query(ctx, findEarlyWriter, s.publication, "{"+strings.Join(oids, ",")+"}")
		if err != nil || len(rows) == 0 {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(heartbeat):
		}
	}
}
