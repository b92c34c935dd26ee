package shardmap

import (
	"cmp"
	"slices"
)

// Rebalanced deals a hash's buckets out evenly over other shards, and moves as few of them as that takes.
func (p Placement) Rebalanced(shards []string) Buckets {
	before := p.Buckets.orEven(len(p.Shards))
	b := Buckets{Version: bucketsVersion, Shards: make([]int, len(before.Shards))}
	held := make([]int, len(shards))
	for bucket, position := range before.Shards {
		b.Shards[bucket] = NumberOf(p.Shards[position], shards)
		if b.Shards[bucket] >= 0 {
			held[b.Shards[bucket]]++
		}
	}
	room := quotas(len(b.Shards), held)
	var unplaced []int
	for bucket, position := range b.Shards {
		if position >= 0 && room[position] > 0 {
			room[position]--
		} else {
			unplaced = append(unplaced, bucket)
		}
	}
	for _, bucket := range unplaced {
		b.Shards[bucket] = slices.IndexFunc(room, func(left int) bool { return left > 0 })
		room[b.Shards[bucket]]--
	}
	if b.Equal(NewBuckets(len(shards))) {
		return Buckets{}
	}
	return b
}

// quotas gives each shard its number of buckets. Those that do not divide evenly stay with the shards that hold the most.
func quotas(buckets int, held []int) []int {
	fullest := make([]int, len(held))
	for position := range fullest {
		fullest[position] = position
	}
	slices.SortStableFunc(fullest, func(a, b int) int { return cmp.Compare(held[b], held[a]) })
	quota := make([]int, len(held))
	for rank, position := range fullest {
		quota[position] = buckets / len(held)
		if rank < buckets%len(held) {
			quota[position]++
		}
	}
	return quota
}

func (b Buckets) orEven(shardCount int) Buckets {
	if b.isZero() {
		return NewBuckets(shardCount)
	}
	return b
}

// Flow is how the rows of one of Kintsugi's tables get from one layout to another.
type Flow struct {
	From, To *Layout
}

// Stays reports whether a shard holds the table before and after.
func (f Flow) Stays(shard int) bool {
	return slices.Contains(f.From.Shards, shard) && slices.Contains(f.To.Shards, shard)
}

// Newcomers lists the shards that do not hold the table yet.
func (f Flow) Newcomers() []int { return slices.DeleteFunc(slices.Clone(f.To.Shards), f.Stays) }

// Shards lists, in ascending order, those that hold the table before or after.
func (f Flow) Shards() []int {
	return slices.Sorted(slices.Values(slices.Concat(f.From.Shards, f.Newcomers())))
}

// Reach lists the shards on which some row of a shard may come to lie.
func (f Flow) Reach(shard int) []int {
	from, to := f.From, f.To
	var reach []int
	switch sameRule := from.Spread == to.Spread && from.Key == to.Key; {
	case to.Spread == Scattered && from.Spread != Replicated && f.Stays(shard):
		return []int{shard}
	case to.Spread == Scattered && from.Spread != Replicated && len(f.Newcomers()) > 0:
		return f.Newcomers()
	case sameRule && to.Spread == Hash:
		f.eachBucket(func(before, after int) {
			if before == shard {
				reach = append(reach, after)
			}
		})
	case sameRule && to.Spread == Range:
		reach = to.Between(from.rangeOf(shard))
	default:
		return to.Shards
	}
	slices.Sort(reach)
	return slices.Compact(reach)
}

// eachBucket visits the shards that hold each bucket before and after.
func (f Flow) eachBucket(visit func(before, after int)) {
	before, after := f.From.buckets.orEven(len(f.From.Shards)), f.To.buckets.orEven(len(f.To.Shards))
	for bucket := range bucketCount {
		visit(f.From.ordered[before.Shards[bucket]], f.To.ordered[after.Shards[bucket]])
	}
}

// rangeOf gives the ends of a shard's range.
func (l *Layout) rangeOf(shard int) (low, high Bound) {
	position := slices.Index(l.ordered, shard)
	if position > 0 {
		low = Bound{Value: l.bounds[position-1], Inclusive: true}
	}
	if position < len(l.bounds) {
		high = Bound{Value: l.bounds[position]}
	}
	return low, high
}

// Gains reports whether a shard that stays may get further rows.
func (f Flow) Gains(shard int) bool {
	sends := func(source int) bool { return source != shard && slices.Contains(f.Reach(source), shard) }
	return f.Stays(shard) && f.From.Spread != Replicated && slices.ContainsFunc(f.From.Shards, sends)
}

// Loses reports whether a shard that stays may give up some rows.
func (f Flow) Loses(shard int) bool {
	return f.Stays(shard) && f.To.Spread != Replicated && !slices.Equal(f.Reach(shard), []int{shard})
}

// BucketShare is the share of the buckets that move. It is known only if the table is hashed by one column before and after.
func (f Flow) BucketShare() (share float64, known bool) {
	if f.From.Spread != Hash || f.To.Spread != Hash || f.From.Key != f.To.Key {
		return 0, false
	}
	f.eachBucket(func(before, after int) {
		if before != after {
			share += 1.0 / bucketCount
		}
	})
	return share, true
}
