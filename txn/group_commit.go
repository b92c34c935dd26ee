package txn

import (
	"context"
	"errors"
	"sync"
	"time"

	"kintsugi/catalog"
	"kintsugi/schema"
)

// A commit costs a shard more than a change to one row does. So the small writes that arrive while one of them commits
// share the shard's next transaction. The router's row locks, which each still holds, keep them off each other's rows.

const (
	// mostGroupedBytes bounds a write that may join a group, and mostGrouped the writes of one group.
	mostGroupedBytes = 32 << 10
	mostGrouped      = 64
	// groupDelay is how long a group waits for the one before it, which may be waiting for a lock.
	groupDelay = 20 * time.Millisecond
	// groupTimeout is how long a group tries to make its changes. One write that waits for a lock must not hold up the rest.
	groupTimeout = 500 * time.Millisecond
)

// errCommitAlone says that a group has stored nothing. Each of its writes then commits by itself, and so gets its own error.
var errCommitAlone = errors.New("the write must commit by itself")

// commitQueue forms the groups of one shard.
type commitQueue struct {
	mu sync.Mutex
	// open is the group that takes further writes, and latest the one that was closed last.
	open, latest *commitGroup
}

// commitGroup is some writes that commit together. The first to join does the work.
type commitGroup struct {
	members []*participant
	done    chan struct{}
	err     error
}

// groupable gives the one participant of a write that may share its transaction, or nil.
func (w *Write) groupable() *participant {
	parts := w.joined()
	if len(parts) != 1 || w.heldBytes > mostGroupedBytes || w.restarted || w.under != nil {
		return nil
	}
	if len(w.session.connected()) > 0 || len(w.locks.exclusiveNames()) > 0 || len(w.ddl.edits) > 0 {
		return nil
	}
	for _, t := range w.targets {
		// An application's triggers and constraints could tell a shared transaction from several.
		if t.Kind() == catalog.Adopted {
			return nil
		}
	}
	return parts[0]
}

// commitInGroup commits a write together with those that are waiting for the same shard.
func (c *committer) commitInGroup(ctx context.Context, part *participant) error {
	group, previous, leads := part.queue.join(part)
	if leads {
		previous.awaitBriefly()
		part.queue.close(group)
		if len(group.members) == 1 {
			defer close(group.done)
			return c.commitAlone(ctx)
		}
		group.err = c.write.store.commitTogether(group.members)
		close(group.done)
	}
	<-group.done
	if errors.Is(group.err, errCommitAlone) {
		return c.commitAlone(ctx)
	}
	return group.err
}

func (q *commitQueue) join(part *participant) (group, previous *commitGroup, leads bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	leads = q.open == nil || len(q.open.members) == mostGrouped
	if leads {
		q.open = &commitGroup{done: make(chan struct{})}
	}
	q.open.members = append(q.open.members, part)
	return q.open, q.latest, leads
}

// close fixes a group's members.
func (q *commitQueue) close(group *commitGroup) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.open == group {
		q.open = nil
	}
	q.latest = group
}

func (g *commitGroup) awaitBriefly() {
	if g == nil {
		return
	}
	select {
	case <-g.done:
	case <-time.After(groupDelay):
	}
}

// commitTogether makes the changes of several writes to one shard as one write.
func (s *Store) commitTogether(members []*participant) error {
	all := s.Begin()
	defer all.Close()
	all.Impatient()
	for _, member := range members {
		if !all.copyChanges(member) {
			return errCommitAlone
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), groupTimeout)
	defer cancel()
	err := all.commit.commitAlone(ctx)
	if schema.HasCode(err, ErrInDoubt) {
		return err
	}
	if err != nil {
		return errCommitAlone
	}
	return nil
}

// copyChanges adds another write's changes to one shard. It reports false if the two know a table by different definitions.
func (w *Write) copyChanges(from *participant) bool {
	for name, theirs := range from.write.targets {
		if w.targets[name] == nil {
			w.targets[name] = &target{Table: theirs.Table}
		}
		ours := w.targets[name]
		if ours.Schema != theirs.Schema || ours.Entry != theirs.Entry {
			return false
		}
		ours.counter.saved = max(ours.counter.saved, theirs.counter.saved)
	}
	for _, original := range from.held {
		copied := *original
		w.serial++
		w.addChange(w.targets[original.table.QualifiedName()], from.Number, &copied, original.size)
	}
	return true
}
