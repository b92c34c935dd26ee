package cdc

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"kintsugi/config"
	"kintsugi/schema"
)

// listTables says how far each mapping has come, and why a wildcard passes a table over.
func (p *pipeline) listTables(ctx context.Context, table schema.Name) (outcomes []Outcome, err error) {
	stored, err := p.storedProgress(ctx)
	if err != nil {
		return nil, err
	}
	for _, f := range stored.Feeds {
		if !isAmong(f.To, table) {
			continue
		}
		outcome := Outcome{Table: string(config.TableOf(f.To)), Status: "followed", Detail: "from " + f.From}
		if f.Phase != published {
			outcome.Status = string(Copying)
		}
		if len(f.Rejects) > 0 {
			outcome.Detail += fmt.Sprintf("; set aside: %d", len(f.Rejects))
		}
		outcomes = append(outcomes, outcome)
	}
	return append(outcomes, listPassedOver(stored, table)...), nil
}

func listPassedOver(stored *progress, table schema.Name) (outcomes []Outcome) {
	for _, passed := range stored.PassedOver {
		if isAmong(passed.To, table) {
			outcomes = append(outcomes, Outcome{string(config.TableOf(passed.To)), "passed over", "source table " + passed.From + ": " + passed.Cause})
		}
	}
	return outcomes
}

// listRejects gives a line for each row that is set aside.
func (p *pipeline) listRejects(ctx context.Context, table schema.Name) (outcomes []Outcome, err error) {
	stored, err := p.storedProgress(ctx)
	if err != nil {
		return nil, err
	}
	for _, f := range stored.Feeds {
		if !isAmong(f.To, table) {
			continue
		}
		for _, key := range slices.Sorted(maps.Keys(f.Rejects)) {
			reject := f.Rejects[key]
			detail := fmt.Sprintf("source table %s, row %s, at %s: %s", f.From, key, time.UnixMicro(reject.At).UTC().Format(time.DateTime), reject.Cause)
			outcomes = append(outcomes, Outcome{string(config.TableOf(f.To)), "set aside", detail})
		}
	}
	return outcomes, nil
}
