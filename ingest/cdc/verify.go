package cdc

import (
	"context"
	"fmt"
	"strings"

	"kintsugi/config"
	"kintsugi/ingest/cdc/mapping"
	"kintsugi/schema"
)

// verification is an order to compare tables with their source. The pipeline's holder carries it out, and files its findings here.
type verification struct {
	// Serial is that of the orders in which it was given, and Filed that of those in which it was answered, or 0.
	Serial int64 `json:"serial"`
	Filed  int64 `json:"filed,omitempty"`
	// Table is empty for all.
	Table schema.Name `json:"table,omitempty"`
	// Repair makes of the findings an order to copy the rows that differ.
	Repair   bool      `json:"repair,omitempty"`
	Findings []finding `json:"findings,omitempty"`
	Failure  string    `json:"failure,omitempty"`
}

// finding is how one mapping's rows compare.
type finding struct {
	From string `json:"from"`
	To   string `json:"to"`
	// Rows counts those that the table should have.
	Rows    int64 `json:"rows"`
	Missing int64 `json:"missing,omitempty"`
	Extra   int64 `json:"extra,omitempty"`
	Changed int64 `json:"changed,omitempty"`
	// Examples names some of those rows.
	Examples []string `json:"examples,omitempty"`
	// Keys has all of them, unless they are more than mostRepairs.
	Keys mapping.KeySet `json:"keys,omitempty"`
}

// mostRepairs is how many rows of a table are repaired one by one. Their keys are stored, so past it the table is copied whole.
const mostRepairs = 10_000

func (f *finding) differing() int64 { return f.Missing + f.Extra + f.Changed }

// awaitedVerification is the serial number of one that has not been answered, or 0.
func (o *orders) awaitedVerification() int64 {
	if v := o.Verification; v != nil && v.Filed == 0 {
		return v.Serial
	}
	return 0
}

// repairsOf gives the rows of a feed that are to be copied again, unless that order has been served.
func (o *orders) repairsOf(f *feed, served int64) (keys mapping.KeySet, all bool) {
	v := o.Verification
	if v == nil || !v.Repair || v.Filed <= served {
		return nil, false
	}
	for _, found := range v.Findings {
		if found.From == f.From && found.To == f.To {
			return found.Keys, found.differing() > mostRepairs
		}
	}
	return nil, false
}

// verify waits for the findings, and for their repair. The clients of all routers take turns.
func (p *pipeline) verify(ctx context.Context, table schema.Name, repair bool) ([]Outcome, error) {
	turn, err := p.store.AwaitLease(ctx, "the verification of pipeline "+p.Name)
	if err != nil {
		return nil, err
	}
	defer turn.Release()
	if err := p.order(ctx, func(o *orders) { o.Verification = &verification{Serial: o.Serial, Table: table, Repair: repair} }); err != nil {
		return nil, err
	}
	defer p.withdrawVerification(ctx)
	var v *verification
	stored, err := p.awaitWork(ctx, func(o *orders, stored *progress) bool {
		v = o.Verification
		return v != nil && v.Filed != 0 && (!repair || v.Failure != "" || stored.Served >= v.Filed && !stored.isUnfinished())
	})
	if err != nil {
		return nil, err
	}
	if v.Failure != "" {
		return nil, schema.ErrUnknown.Errorf("pipeline %s could not verify its tables: %s", p.Name, v.Failure)
	}
	var outcomes []Outcome
	for _, found := range v.Findings {
		outcomes = append(outcomes, found.outcome(repair, stored.feedOf(found.From, found.To)))
	}
	return append(outcomes, listPassedOver(stored, table)...), nil
}

// withdrawVerification also runs for a client that has gone. If it fails, the work is done for nobody, and the next order replaces it.
func (p *pipeline) withdrawVerification(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), longestPause)
	defer cancel()
	_ = p.order(ctx, func(o *orders) { o.Verification = nil })
}

// awaitWork waits until the pipeline's holder has done something, and gives the progress then. It fails unless the pipeline goes on.
func (p *pipeline) awaitWork(ctx context.Context, done func(*orders, *progress) bool) (*progress, error) {
	for sleep(ctx, pollInterval) {
		o, err := p.orders(ctx)
		if err != nil {
			return nil, err
		}
		stored, err := p.storedProgress(ctx)
		switch state := p.update(func(*Status) {}).State; {
		case err != nil:
			return nil, err
		case done(o, stored):
			return stored, nil
		case o.Halt != "":
			return nil, p.errHalted(o.Halt)
		case stored.Stopped, state == Stopped, state == Retrying, state == Idle:
			return nil, schema.ErrUnknown.Errorf("pipeline %s is not following its source; see SHOW PIPELINES", p.Name)
		}
	}
	return nil, context.Cause(ctx)
}

// outcome takes the feed as it is afterwards, which may be nil.
func (f *finding) outcome(repaired bool, fed *feed) Outcome {
	outcome := Outcome{Table: string(config.TableOf(f.To)), Status: "matches", Detail: fmt.Sprintf("from %s; rows: %d", f.From, f.Rows)}
	if fed != nil && len(fed.Rejects) > 0 {
		outcome.Detail += fmt.Sprintf("; set aside: %d", len(fed.Rejects))
	}
	if f.differing() == 0 {
		return outcome
	}
	outcome.Status = "differs"
	if repaired {
		outcome.Status = "repaired"
	}
	outcome.Detail += fmt.Sprintf("; missing: %d; extra: %d; changed: %d; such as (%s)", f.Missing, f.Extra, f.Changed, strings.Join(f.Examples, "), ("))
	return outcome
}
