package binlog

import (
	"context"

	"kintsugi/ingest/cdc/source"
)

// Head relies on the server counting a transaction as logged before it answers the COMMIT.
func (s *server) Head(ctx context.Context) (string, error) {
	logged, err := s.readGTIDs(ctx, s.flavor().logged)
	if err != nil {
		return "", err
	}
	return logged.String(), nil
}

// Order never finds a position past a head: the transaction that completes a GTID set is in that set.
func (s *server) Order(position, head string) int {
	if position == head {
		return 0
	}
	reached, err := s.flavor().parse(position)
	if err != nil {
		return -1
	}
	wanted, err := s.flavor().parse(head)
	if err != nil || !reached.contains(wanted) {
		return -1
	}
	return 0
}

// Confirm has nothing to look for: DDL is in the log.
func (s *server) Confirm(context.Context, []*source.Table) error { return nil }

// Retain has nothing to give up: the log carries every table.
func (s *server) Retain(context.Context, []*source.Table) error { return nil }
