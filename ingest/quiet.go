package ingest

import (
	"context"
	"time"
)

// quietInterval is how often the tables are listed of a server that says that nothing has changed.
const quietInterval = time.Minute

// settled reports whether a survey could find nothing new. Only this process can open an
// embedded shard, so that holds from one survey until a writer next lets go of the shard.
func (s *Store) settled(sh *shard) bool {
	if !sh.Dialect().Embedded || sh.stirred.Swap(false) {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return sh.down == nil && len(sh.records) == 0 && len(s.doubts) == 0 && (sh.version == s.document.Version || !sh.hasMeta.Load())
}

// logPosition moves with every change on the server, DDL included, and is far cheaper than a listing.
// It is empty where the server does not say.
func (l *link) logPosition(ctx context.Context) string {
	query := l.shard.Dialect().Queries.ChangeCounter
	if query == "" {
		return ""
	}
	rows, _ := l.rows(ctx, query, textType, textType)
	if len(rows) == 0 {
		return ""
	}
	return rows[0][1].Text()
}

// unchanged reports whether a listing that is due can be skipped. If not, it gives the position that the listing will stand for.
func (s *Store) unchanged(ctx context.Context, l *link) (position string, unchanged bool) {
	position = l.logPosition(ctx)
	s.mu.Lock()
	defer s.mu.Unlock()
	sh := l.shard
	sh.askedAt = time.Now()
	return position, position != "" && position == sh.listedPosition && sh.down == nil && time.Since(sh.listedAt) < quietInterval
}
