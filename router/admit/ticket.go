package admit

import (
	"slices"
	"time"
)

const (
	// displaceAfter is how long a statement may wait for its client, and keep a place that another needs.
	displaceAfter = time.Second
	// abortAfter is how long it may wait, and keep its connections and memory, when too many have been displaced.
	abortAfter     = 5 * time.Second
	reviewInterval = displaceAfter / 4
)

// Ticket is an admitted statement. The queue's mutex guards its fields.
type Ticket struct {
	queue *Queue
	state ticketState
	// stalledAt and abort are set while the statement waits for its client.
	stalledAt time.Time
	abort     func()
}

type ticketState uint8

const (
	placed ticketState = iota
	displaced
	gone
)

// Stall says that the statement does no work until its client takes rows. If that lasts, another statement gets its place.
// There are at most as many displaced statements as places. To displace one more, the queue calls the abort of the earliest.
func (t *Ticket) Stall(abort func()) {
	q := t.queue
	q.mu.Lock()
	defer q.mu.Unlock()
	if t.state == placed {
		t.stalledAt, t.abort = time.Now(), abort
		q.stalled = append(q.stalled, t)
	}
}

// Resume ends a stall. It does not wait for a place, because those who have one may need this statement's connections.
func (t *Ticket) Resume() {
	q := t.queue
	q.mu.Lock()
	defer q.mu.Unlock()
	q.forgetStall(t)
	if t.state == displaced {
		t.state = placed
		q.displaced--
		q.running++
	}
}

// Leave ends the statement's stay.
func (t *Ticket) Leave() {
	t.queue.mu.Lock()
	defer t.queue.mu.Unlock()
	t.queue.remove(t)
}

func (q *Queue) remove(t *Ticket) {
	q.forgetStall(t)
	switch t.state {
	case placed:
		q.passOn()
	case displaced:
		q.displaced--
	}
	t.state = gone
}

func (q *Queue) forgetStall(t *Ticket) {
	q.stalled = slices.DeleteFunc(q.stalled, func(other *Ticket) bool { return other == t })
}

// scheduleReview has the stalled statements looked at for as long as others wait. The caller holds the mutex.
func (q *Queue) scheduleReview() {
	if q.waiting > 0 && !q.reviewDue {
		q.reviewDue = true
		time.AfterFunc(reviewInterval, q.reviewStalled)
	}
}

// reviewStalled gives the places of stalled statements to those that wait.
func (q *Queue) reviewStalled() {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, t := range slices.Clone(q.stalled) {
		if t.state != placed {
			continue
		}
		if q.waiting == 0 || time.Since(t.stalledAt) < displaceAfter {
			break
		}
		if q.displaced == q.places {
			earliest := q.stalled[0]
			if time.Since(earliest.stalledAt) < abortAfter {
				break
			}
			q.remove(earliest)
			go earliest.abort()
		}
		t.state = displaced
		q.displaced++
		q.passOn()
	}
	q.reviewDue = false
	q.scheduleReview()
}
