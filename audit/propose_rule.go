package audit

import (
	"context"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strings"
	"time"

	"kintsugi/schema"
	"kintsugi/shardmap"
)

// evidenceBits makes a rule count only where rows dealt out at random would fit it less than once in a million times.
const evidenceBits = 20

// strength orders the rules that fit the same rows.
type strength int

const (
	// Times often grow with ids, so a range of times between odd instants is most likely a side effect.
	byOddTimes strength = iota
	byUnknownRule
	byNumbers
	byMonths
	byModulo
)

// rule is a placement that fits a column of each of some tables.
type rule struct {
	members  []*candidate
	keys     tally
	strength strength
	group    string
	bounds   []string
	// gaps describes the unused keys around each bound.
	gaps []string
}

// findRule gathers the candidates whose equal values share a shard, and finds the most telling rule for them, if any.
func findRule(ctx context.Context, l *ledger, candidates []*candidate) (*rule, error) {
	if len(candidates) == 0 {
		return nil, nil
	}
	// The others must agree with the table that they refer to.
	first := candidates[max(slices.IndexFunc(candidates, func(c *candidate) bool { return strings.EqualFold(c.table.Name, c.topic) }), 0)]
	r := &rule{members: []*candidate{first}, keys: first.keys}
	sources, shards := []int{first.source}, len(l.places)
	var rest []*candidate
	for _, c := range candidates {
		if r.places(c) {
			continue
		}
		both, err := l.tally(ctx, append(sources, c.source)...)
		if err != nil {
			return nil, err
		}
		shared := r.keys.keys + c.keys.keys - both.keys
		if both.split == 0 && (shared == c.keys.keys || convinces(shared, shards)) {
			r.members, r.keys, sources = append(r.members, c), both, append(sources, c.source)
		} else {
			rest = append(rest, c)
		}
	}
	if r.fit(shards) {
		return r, nil
	}
	return findRule(ctx, l, rest)
}

// convinces reports whether so many keys would hardly all fall on the right shard by chance.
func convinces(keys int64, shards int) bool {
	return float64(keys)*math.Log2(float64(shards)) >= evidenceBits
}

func (r *rule) fit(shards int) bool {
	switch {
	case r.keys.shards < 2:
		return false
	case convinces(r.keys.keys, shards) && !slices.ContainsFunc(r.members, func(c *candidate) bool { return c.offModulo }):
		r.strength = byModulo
		return true
	case convinces(r.keys.keys-int64(shards), shards) && r.fitRange(shards):
		return true
	}
	r.strength = byUnknownRule
	return convinces(r.keys.entries-r.keys.keys, shards) && !isDate(r.members[0].column().Type.Kind())
}

// fitRange reports whether each shard's keys lie above the last one's, and if so sets the bounds.
func (r *rule) fitRange(shards int) bool {
	lows, highs := make([]schema.Value, shards), make([]schema.Value, shards)
	union := &candidate{lows: lows, highs: highs}
	for _, c := range r.members {
		for shard := range shards {
			union.observe(shard, c.lows[shard])
			union.observe(shard, c.highs[shard])
		}
	}
	for shard := range shards {
		if highs[shard].IsOddDate() || shard > 0 && lows[shard].IsOddDate() {
			return false
		}
		if lows[shard].IsNull() || shard > 0 && schema.Compare(highs[shard-1], lows[shard], 0) >= 0 {
			return false
		}
	}
	keyType := r.members[0].column().Type
	if r.strength = byNumbers; isDate(keyType.Kind()) {
		r.strength = byMonths
	}
	for shard := 1; shard < shards; shard++ {
		below, above := highs[shard-1], lows[shard]
		r.gaps = append(r.gaps, schema.Format(below, keyType)+" and "+schema.Format(above, keyType))
		if !isDate(keyType.Kind()) {
			r.bounds = append(r.bounds, roundestNumber(below.Unscaled().BigInt(), above.Unscaled().BigInt()).String())
			continue
		}
		bound, opensMonth := roundestTime(below.Clock(), above.Clock())
		if r.bounds = append(r.bounds, bound); !opensMonth {
			r.strength = byOddTimes
		}
	}
	return true
}

// roundestNumber is the number with the most trailing zeros that is over below and at most above.
func roundestNumber(below, above *big.Int) *big.Int {
	for zeros := schema.MaxDigits; ; zeros-- {
		n := new(big.Int).Mod(above, schema.Pow10(zeros))
		if n.Sub(above, n); n.Cmp(below) > 0 {
			return n
		}
	}
}

// roundestTime is roundestNumber for the start of a year, a month or a day.
func roundestTime(below, above time.Time) (bound string, opensMonth bool) {
	year, month, day := above.Date()
	for _, start := range [][2]int{{1, 1}, {int(month), 1}, {int(month), day}} {
		if t := time.Date(year, time.Month(start[0]), start[1], 0, 0, 0, 0, time.UTC); t.After(below) {
			return t.Format(time.DateOnly), t.Day() == 1
		}
	}
	return above.Format("2006-01-02 15:04:05.999999"), false
}

func (r *rule) propose(c *candidate, proposal *Proposal) {
	key, keys := c.column().Name, count(r.keys.keys, "key")
	if len(r.members) > 1 {
		keys += fmt.Sprintf(" of these %d tables", len(r.members))
	}
	unit := "shard"
	if c.table.Parts != nil {
		unit = "part"
	}
	placement := &shardmap.Placement{Key: key, Local: proposal.Placement.Local}
	proposal.Placement = placement
	switch r.strength {
	case byModulo:
		placement.Spread = shardmap.Modulo
		proposal.Reason = fmt.Sprintf("For all %s, the key mod %d picks the %s.", keys, len(c.lows), unit)
	case byUnknownRule:
		placement.Spread, placement.Group = shardmap.Together, r.group
		proposal.Reason = fmt.Sprintf("Each of the %s lies on one shard.", keys)
	default:
		placement.Spread, placement.Bounds = shardmap.Range, r.bounds
		proposal.Reason = fmt.Sprintf("The %s ascend from %s to %[2]s.", keys, unit)
		proposal.Doubt = strings.TrimSpace(proposal.Doubt + " Compare the bounds with the application's. " +
			"The rows show only that they lie between " + strings.Join(r.gaps, "; ") + ".")
	}
}
