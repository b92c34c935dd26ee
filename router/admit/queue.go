// Package admit bounds how many heavy statements run at once. The others wait in a queue
// that takes the accounts in turn, and each account's statements in order.
package admit

import (
	"context"
	"slices"
	"sync"
	"time"

	"kintsugi/schema"
)

// Queue may be used by any number of goroutines.
type Queue struct {
	places, room int
	timeout      time.Duration

	mu               sync.Mutex
	running, waiting int
	// lines has the accounts that wait, the next to be served first.
	lines []*line
	// stalled has the statements that wait for their clients, the earliest first. Of them, displaced have lost their places.
	stalled   []*Ticket
	displaced int
	// reviewDue says that a timer will call reviewStalled.
	reviewDue bool
}

type line struct {
	account string
	// waiters each get nil for a place, or else the reason why they get none.
	waiters []chan error
}

// New makes a queue for so many to run, and so many to wait for so long.
func New(places, room int, timeout time.Duration) *Queue {
	return &Queue{places: places, room: room, timeout: timeout}
}

// Load is the state of a queue.
type Load struct {
	Places, Running, Waiting int
}

// Load says how full the queue is.
func (q *Queue) Load() Load {
	q.mu.Lock()
	defer q.mu.Unlock()
	return Load{q.places, q.running, q.waiting}
}

// Enter waits for a place, which the caller must Leave.
func (q *Queue) Enter(ctx context.Context, account string) (*Ticket, error) {
	ticket := &Ticket{queue: q}
	verdict := make(chan error, 1)
	q.join(account, verdict)
	var err error
	select {
	case err := <-verdict:
		if err != nil {
			return nil, err
		}
		return ticket, nil
	case <-ctx.Done():
		err = context.Cause(ctx)
	case <-time.After(q.timeout):
		err = schema.ErrBusy.Errorf("the router is busy: the statement waited %s behind %d others that run; "+
			"try again, or raise limits: running in the topology", q.timeout, q.places)
	}
	if !q.withdraw(account, verdict) && <-verdict == nil {
		ticket.Leave()
	}
	return nil, err
}

func (q *Queue) join(account string, verdict chan error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.running < q.places {
		q.running++
		verdict <- nil
		return
	}
	own := q.lineOf(account)
	if own == nil {
		own = &line{account: account}
		q.lines = append(q.lines, own)
	}
	own.waiters = append(own.waiters, verdict)
	q.waiting++
	q.scheduleReview()
	if q.waiting <= q.room {
		return
	}
	// The longest line gives way, so that one account cannot keep the others out.
	longest := own
	for _, l := range q.lines {
		if len(l.waiters) > len(longest.waiters) {
			longest = l
		}
	}
	q.take(longest, len(longest.waiters)-1) <- schema.ErrBusy.Errorf(
		"the router is busy: %d statements run and %d wait; try again, or raise limits: queued in the topology", q.running, q.room)
}

func (q *Queue) lineOf(account string) *line {
	if at := slices.IndexFunc(q.lines, func(l *line) bool { return l.account == account }); at >= 0 {
		return q.lines[at]
	}
	return nil
}

// take removes a waiter, and its line if that is then empty.
func (q *Queue) take(l *line, at int) chan error {
	waiter := l.waiters[at]
	q.waiting--
	l.waiters = slices.Delete(l.waiters, at, at+1)
	if len(l.waiters) == 0 {
		q.lines = slices.DeleteFunc(q.lines, func(other *line) bool { return other == l })
	}
	return waiter
}

// withdraw reports whether the waiter was still without a verdict.
func (q *Queue) withdraw(account string, verdict chan error) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if l := q.lineOf(account); l != nil && slices.Contains(l.waiters, verdict) {
		q.take(l, slices.Index(l.waiters, verdict))
		return true
	}
	return false
}

// passOn gives a place to the next statement. The caller holds the mutex.
func (q *Queue) passOn() {
	// Statements that have resumed may run beyond the places.
	if len(q.lines) == 0 || q.running > q.places {
		q.running--
		return
	}
	next := q.lines[0]
	q.lines = append(q.lines[1:], next)
	q.take(next, 0) <- nil
}
