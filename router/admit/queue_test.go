package admit

import (
	"context"
	"errors"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"kintsugi/schema"
)

func enter(t *testing.T, q *Queue) *Ticket {
	t.Helper()
	ticket, err := q.Enter(t.Context(), "someone")
	if err != nil {
		t.Fatal(err)
	}
	return ticket
}

func TestStalledStatementsGiveWay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := New(1, 5, time.Minute)
		aborted := make(chan string, 2)
		first := enter(t, q)
		first.Stall(func() { aborted <- "first" })
		time.Sleep(time.Hour)
		if q.Load().Running != 1 {
			t.Error("a statement lost a place that nobody needs")
		}

		second := enter(t, q)
		first.Resume()
		if q.Load().Running != 2 {
			t.Error("a statement that has resumed is not counted")
		}
		first.Stall(func() { aborted <- "first" })
		second.Stall(func() { aborted <- "second" })
		start := time.Now()
		third := enter(t, q)
		if victim := <-aborted; victim != "first" || time.Since(start) < abortAfter {
			t.Errorf("the %s was aborted after %s", victim, time.Since(start))
		}

		for _, ticket := range []*Ticket{first, second, third} {
			ticket.Resume()
			ticket.Leave()
		}
		if q.Load() != (Load{Places: 1}) || q.displaced+len(q.stalled)+len(aborted) != 0 {
			t.Errorf("at the end: %+v, with %d displaced", q.Load(), q.displaced)
		}
	})
}

// served queues one statement for each letter, of the account of that name, behind one that runs.
// It spells the order in which they end, with a capital for a refusal.
func served(t *testing.T, room int, arrivals string) (order string) {
	synctest.Test(t, func(t *testing.T) {
		q := New(1, room, time.Hour)
		first := enter(t, q)
		ended := make(chan string, len(arrivals))
		for account := range strings.SplitSeq(arrivals, "") {
			go func() {
				ticket, err := q.Enter(t.Context(), account)
				if schema.HasCode(err, schema.ErrBusy) {
					ended <- strings.ToUpper(account)
					return
				}
				ended <- account
				ticket.Leave()
			}()
			synctest.Wait()
		}
		first.Leave()
		for range arrivals {
			order += <-ended
		}
	})
	return order
}

func TestAccountsTakeTurns(t *testing.T) {
	for _, c := range []struct {
		room           int
		arrivals, want string
	}{
		{10, "aaaabbc", "abcabaa"},
		{3, "aaaab", "AAaba"},
		{2, "abc", "Cab"},
		{0, "ab", "AB"},
	} {
		if got := served(t, c.room, c.arrivals); got != c.want {
			t.Errorf("room for %d of %s: got %s, want %s", c.room, c.arrivals, got, c.want)
		}
	}
}

func TestNoPlaceIsLostOrGivenTwice(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const places = 3
		q := New(places, 20, 8*time.Millisecond)
		var inside, ran, cancelled, refused atomic.Int32
		var clients sync.WaitGroup
		for seed := range uint64(40) {
			clients.Go(func() {
				random := rand.New(rand.NewPCG(seed, 0))
				moment := func(most int) time.Duration { return time.Duration(random.IntN(most)) * time.Millisecond }
				for range 200 {
					ctx, cancel := context.WithTimeout(t.Context(), moment(12))
					switch ticket, err := q.Enter(ctx, string(rune('a'+seed%4))); {
					case err == nil:
						if ran.Add(1); inside.Add(1) > places {
							t.Error("too many run")
						}
						time.Sleep(moment(4))
						inside.Add(-1)
						ticket.Leave()
					case errors.Is(err, context.DeadlineExceeded):
						cancelled.Add(1)
					default:
						refused.Add(1)
					}
					cancel()
					time.Sleep(moment(3))
				}
			})
		}
		clients.Wait()
		if load := q.Load(); load != (Load{Places: places}) || min(ran.Load(), cancelled.Load(), refused.Load()) == 0 {
			t.Errorf("%+v, after %d ran, %d were cancelled and %d refused", load, ran.Load(), cancelled.Load(), refused.Load())
		}
	})
}
