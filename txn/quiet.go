package txn

import (
	"context"
	"time"

	"kintsugi/meta"
)

// quietInterval is how often the tables are listed of a server that says that nothing has changed.
const quietInterval = time.Minute

// needsNoSurvey reports whether a survey could find nothing new. Only this process can open an
// embedded shard, so that holds from one survey until a writer next lets go of the shard.
func (s *Store) needsNoSurvey(sh *shard) bool {
	if !sh.Embedded() {
		return false
	}
	written := sh.writtenSinceSurvey.Swap(false)
	if written {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return sh.down == nil && len(sh.records) == 0 && len(s.doubts) == 0 && (sh.version == s.definitions.Version || !sh.KnownToHaveMeta())
}

// changeCounter moves with every change on the server, DDL included, and is far cheaper than a listing.
// It is empty where the server does not say.
func changeCounter(ctx context.Context, conn *meta.Conn) string {
	query := conn.Shard.Dialect().Queries.ChangeCounter
	if query == "" {
		return ""
	}
	rows, _ := conn.Query(ctx, query, meta.TextType, meta.TextType)
	if len(rows) == 0 {
		return ""
	}
	return rows[0][1].Text()
}

// unchanged reports whether a listing that is due can be skipped. If not, it gives the position that the listing will stand for.
func (s *Store) unchanged(ctx context.Context, conn *meta.Conn) (position string, unchanged bool) {
	position = changeCounter(ctx, conn)
	s.mu.Lock()
	defer s.mu.Unlock()
	sh := s.shards()[conn.Shard.Number]
	sh.askedAt = time.Now()
	return position, position != "" && position == sh.listedPosition && sh.down == nil && time.Since(sh.listedAt) < quietInterval
}
