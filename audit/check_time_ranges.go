package audit

import (
	"context"
	"fmt"

	"kintsugi/catalog"
	"kintsugi/shardmap"
	"kintsugi/txn"
)

const rangesRemedy = "a router sees to that within seconds; if this stays, its log gives the cause, and so does OPTIMIZE TABLE"

// checkTimeRanges reports on the tables that have them. Any other fault of such a table has been reported already.
func (c *checker) checkTimeRanges(ctx context.Context, store *txn.Store) {
	current := store.Catalog()
	for _, table := range current.Tables() {
		t := current.Lookup(table.QualifiedName())
		if table.TimeColumn() < 0 || t.Fault != nil || t.Doubt != nil || len(c.down(t.Layout.Shards)) > 0 {
			continue
		}
		subject := placed{Table: table}.subject()
		states, err := store.RangeStates(ctx, t)
		if err != nil {
			c.report(Error, subject, "its time ranges cannot be read: %v", err)
			continue
		}
		before := len(c.findings)
		for _, state := range states {
			c.checkRangesOn(subject, state)
		}
		if len(c.findings) == before {
			c.report(OK, subject, "%s", c.describeRanges(t, states))
		}
	}
}

func (c *checker) checkRangesOn(subject string, state txn.RangeState) {
	shard := c.cluster.Shards()[state.Shard].Name
	if state.Overdue {
		c.report(Warning, subject, "on shard %s, it has rows or ranges past its retention; %s", shard, rangesRemedy)
	}
	if len(state.Due) > 0 {
		c.report(Warning, subject, "on shard %s, it lacks the range for %s; %s", shard, state.Period.Label(state.Due[0].From), rangesRemedy)
	}
	if count := len(state.Spans()); count > shardmap.MostPastRanges+2 {
		c.report(Warning, subject, "on shard %s, it has %d ranges, so no past %s gets one, and from %d on none does; "+
			"set retain, or give by a longer period", shard, count, state.Period, shardmap.MostRanges)
	}
}

func (c *checker) describeRanges(t *catalog.Table, states []txn.RangeState) string {
	most := 0
	for _, state := range states {
		most = max(most, len(state.Spans()))
	}
	by := t.Schema.TimeRanges
	text := fmt.Sprintf("is divided by the %s of %s", by.Period, by.Column)
	if most > 0 {
		text += fmt.Sprintf(", into up to %d ranges a shard", most)
	}
	if retention := c.topology.Retention(t.Entry.Name()); retention.Count > 0 {
		text += ", and keeps " + retention.String()
	}
	return text
}
