package reshard

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"kintsugi/txn"
)

const (
	// mostCopies is how often a table is copied beside its writers. After that, they wait for its copy.
	mostCopies = 3
	// The switch follows a round of catching up that took less than briefRound, or else mostRounds of them.
	briefRound = 100 * time.Millisecond
	mostRounds = 20
)

// switchover takes a group from its first copy to the switch.
type switchover struct {
	*session
	group Group
	// checked has the tables whose copies have passed the check, and wasted counts the copies that were given up.
	checked map[*Change]bool
	wasted  map[*Change]int
}

func (s *session) copyAndSwitch(ctx context.Context, g Group) error {
	o := &switchover{session: s, group: g, checked: map[*Change]bool{}, wasted: map[*Change]int{}}
	for _, c := range g {
		// Without a key, nothing tells which rows an earlier try has stored.
		if c.move.Key == nil {
			s.progress.forget(c)
		}
	}
	for {
		err := o.try(ctx)
		again, mustStartOver := errors.AsType[startOver](err)
		if !mustStartOver {
			return err
		}
		c := again.change
		s.progress.forget(c)
		o.checked[c] = false
		if o.wasted[c]++; o.wasted[c] > mostCopies {
			return fmt.Errorf("table %s could not be copied, even with its writers held off: %w; "+
				"see that nothing but Kintsugi writes to it on the shards, and run kintsugi reshard again", c.Name(), again.error)
		}
		slog.Warn("copying a table again", "table", c.Name(), "cause", again.error)
	}
}

func (o *switchover) try(ctx context.Context) error {
	var online, locked Group
	for _, c := range o.group {
		if o.wasted[c] < mostCopies {
			online = append(online, c)
		} else {
			locked = append(locked, c)
		}
	}
	if err := o.copyAndCheck(ctx, online); err != nil {
		return err
	}
	var lockedAt time.Time
	err := o.changePhase(ctx, o.group, func() error { return o.closeIn(ctx, online) }, func(p *txn.PhaseChange) error {
		lockedAt = time.Now()
		if err := o.copyAndCheck(ctx, locked); err != nil {
			return err
		}
		if err := o.catchUpAll(ctx, o.group); err != nil {
			return err
		}
		for _, t := range p.Tables {
			if err := p.Switch(ctx, t); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil {
		slog.Info("switched to the new placement", "tables", o.group.names(), "writers_waited", time.Since(lockedAt))
	}
	return err
}

func (o *switchover) copyAndCheck(ctx context.Context, g Group) error {
	for _, c := range g {
		if o.checked[c] {
			continue
		}
		o.progress.enter(Copying)
		if err := o.copyTable(ctx, c); err != nil {
			return err
		}
	}
	for _, c := range g {
		if o.checked[c] {
			continue
		}
		o.progress.enter(Checking)
		if err := o.checkCopy(ctx, c); err != nil {
			return err
		}
		o.checked[c] = true
	}
	return nil
}

// closeIn catches up until little is left for the time under the locks.
func (o *switchover) closeIn(ctx context.Context, g Group) error {
	for range mostRounds {
		began := time.Now()
		if err := o.catchUpAll(ctx, g); err != nil || time.Since(began) < briefRound {
			return err
		}
	}
	return nil
}
