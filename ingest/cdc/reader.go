package cdc

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/semaphore"

	"kintsugi/ingest/cdc/mapping"
	"kintsugi/ingest/cdc/source"
)

const (
	// A transaction of more than segmentBytes is passed on in pieces. The reader runs at most queueBytes ahead.
	segmentBytes = 1 << 20
	queueBytes   = 32 << 20
	// segmentOverhead stands for the memory of a segment with no ops.
	segmentOverhead = 512
)

// segment is a transaction's ops, or some of them. The last has the mark that follows it.
type segment struct {
	ops     []mapping.Op
	bytes   int
	changes int64
	// committed is when the source committed the transaction.
	committed time.Time
	mark      *source.Mark
}

func (s *segment) weight() int64 { return int64(min(s.bytes+segmentOverhead, queueBytes)) }

// reader maps the log's changes while the shards are busy with the batch before.
type reader struct {
	ctx context.Context
	// feeds are the reader's own copies. It publishes them at the same mark as the session does.
	feeds   []feed
	current segment
	queue   chan segment
	room    *semaphore.Weighted
	// touched is nil unless the tables are being verified.
	touched *touched
}

func newReader(ctx context.Context, feeds []*feed, touched *touched) *reader {
	r := &reader{ctx: ctx, touched: touched, queue: make(chan segment, queueBytes/segmentOverhead), room: semaphore.NewWeighted(queueBytes)}
	for _, f := range feeds {
		if f.follows() {
			r.feeds = append(r.feeds, *f)
		}
	}
	return r
}

func (r *reader) Change(change *source.Change) (err error) {
	before := len(r.current.ops)
	for i := range r.feeds {
		f := &r.feeds[i]
		switch {
		case f.mapping.From != change.Table:
		case change.Kind != source.Unlogged:
			r.current.ops, err = f.mapping.Changed(r.current.ops, change, f.mode())
			if errors.Is(err, source.ErrAbsent) {
				return &gap{feed: *f, cause: err.Error()}
			} else if err != nil {
				return inMapping(f.To, err)
			}
		case change.Columns == nil, slices.ContainsFunc(change.Columns, f.mapping.Reads):
			return &gap{feed: *f, cause: change.Cause}
		}
	}
	if change.Kind != source.Unlogged {
		r.current.changes++
		r.current.committed = change.Committed
	}
	for i := before; i < len(r.current.ops); i++ {
		r.current.bytes += r.current.ops[i].Size()
	}
	if r.current.bytes < segmentBytes {
		return nil
	}
	return r.send()
}

func (r *reader) Mark(mark source.Mark) error {
	for i := range r.feeds {
		if mark.Passed && r.feeds[i].Phase == catchingUp {
			r.feeds[i].Phase = published
		}
	}
	r.current.mark = &mark
	return r.send()
}

func (r *reader) send() error {
	if err := r.room.Acquire(r.ctx, r.current.weight()); err != nil {
		return err
	}
	if r.touched != nil {
		r.touched.note(&r.current)
	}
	r.queue <- r.current
	r.current = segment{}
	return nil
}
