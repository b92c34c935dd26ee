package verify

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"iter"
	"slices"
)

const (
	// partitionRows is how many rows are counted in memory at a time, until there are mostPartitions of them.
	partitionRows  = 200_000
	mostPartitions = 256
	// mostStrayBytes bounds the rows that wait in memory for a partner whose floats lie across a bound.
	mostStrayBytes = 8 << 20
	mostStrays     = 20_000
	// shownRows is how many rows of each side a fault quotes.
	shownRows = 3
)

type digest [16]byte

func digestOf(key []byte) digest {
	sum := sha256.Sum256(key)
	return digest(sum[:])
}

func (d digest) number() uint64 { return binary.LittleEndian.Uint64(d[:]) }

// unmatched is the rows of one side that have no partner on the other.
type unmatched struct {
	count int
	first []entry
}

func (u *unmatched) add(e entry) {
	u.count++
	if len(u.first) < shownRows {
		u.first = append(u.first, e)
	}
}

// subtract matches two multisets of about so many rows each, in any order. It spreads the rows over files
// by their hashes, so that only one partition's counts are in memory at a time.
func (l likeness) subtract(got, want iter.Seq[entry], rows int) (extra, missing unmatched, err error) {
	count := min(1+rows/partitionRows, mostPartitions)
	gotParts, wantParts := l.partition(got, count), l.partition(want, count)
	var surplus, lacking spool
	for i := range count {
		balance := map[digest]int{}
		l.tally(&gotParts[i], balance, 1)
		l.tally(&wantParts[i], balance, -1)
		l.collect(&gotParts[i], balance, 1, &surplus)
		l.collect(&wantParts[i], balance, -1, &lacking)
		err = errors.Join(err, gotParts[i].close(), wantParts[i].close())
	}
	extra, missing = l.matchNearFloats(&surplus, &lacking)
	return extra, missing, errors.Join(err, surplus.close(), lacking.close())
}

func (l likeness) partition(entries iter.Seq[entry], count int) []spool {
	parts := make([]spool, count)
	for e := range entries {
		parts[digestOf(l.fullKey(e)).number()%uint64(count)].add(e)
	}
	return parts
}

func (l likeness) tally(part *spool, balance map[digest]int, sign int) {
	for e := range part.all() {
		d := digestOf(l.fullKey(e))
		balance[d] += sign
		if balance[d] == 0 {
			delete(balance, d)
		}
	}
}

// collect moves the rows that one side has more often than the other.
func (l likeness) collect(part *spool, balance map[digest]int, sign int, into *spool) {
	if len(balance) == 0 {
		return
	}
	for e := range part.all() {
		if d := digestOf(l.fullKey(e)); balance[d]*sign > 0 {
			balance[d] -= sign
			into.add(e)
		}
	}
}

// matchNearFloats pairs the rows that fullKey has parted although they are alike. Only a few in a million are.
func (l likeness) matchNearFloats(surplus, lacking *spool) (extra, missing unmatched) {
	type group struct {
		run int
		key digest
	}
	type stray struct {
		entry
		floats  []float64
		matched bool
	}
	var strays []*stray
	waiting, bytes := map[group][]*stray{}, 0
	for e := range surplus.all() {
		key, floats := l.key(e.Row), l.floats(e.Row)
		bytes += len(key)
		if len(floats) == 0 || len(strays) == mostStrays || bytes > mostStrayBytes {
			extra.add(e)
			continue
		}
		s, g := &stray{entry: e, floats: floats}, group{e.Run, digestOf(key)}
		strays, waiting[g] = append(strays, s), append(waiting[g], s)
	}
	if extra.count > 0 {
		waiting = nil // The answers differ anyway, and a search among so many rows is slow.
	}
	for e := range lacking.all() {
		g, floats := group{e.Run, digestOf(l.key(e.Row))}, l.floats(e.Row)
		at := slices.IndexFunc(waiting[g], func(s *stray) bool { return slices.EqualFunc(s.floats, floats, near) })
		if at < 0 {
			missing.add(e)
			continue
		}
		waiting[g][at].matched = true
		waiting[g] = slices.Delete(waiting[g], at, at+1)
	}
	for _, s := range strays {
		if !s.matched {
			extra.add(s.entry)
		}
	}
	return extra, missing
}
