package cdc

import (
	"context"
	"slices"
	"sync"
	"time"

	"kintsugi/catalog"
	"kintsugi/config"
	"kintsugi/ingest/cdc/mapping"
	"kintsugi/schema"
)

const (
	// viewLife is how long a router that does not hold a pipeline goes by the progress that it has read.
	viewLife = time.Second
	// startGrace is how long after its start a pipeline may keep a reader waiting while it catches up.
	startGrace = 3 * time.Second
)

// view is the committed progress, as far as this router knows it.
type view struct {
	mu sync.Mutex
	// progress is never changed in place. It is nil until it has been read.
	progress *progress
	readAt   time.Time
	// held says that this router commits the progress, so it need not be read.
	held bool
	// halt is that of the orders, which are read with the progress.
	halt State
}

func (p *pipeline) leaseName() string { return "pipeline " + p.Name }

func (p *pipeline) storedProgress(ctx context.Context) (*progress, error) {
	stored, err := p.store.Position(ctx, p.leaseName())
	if err != nil {
		return nil, err
	}
	return decodeProgress(stored)
}

// show passes on to readers the progress that the holder of the lease has committed.
func (p *pipeline) show(committed *progress) {
	shown := committed.clone()
	p.view.mu.Lock()
	defer p.view.mu.Unlock()
	p.view.progress, p.view.readAt, p.view.held, p.view.halt = shown, time.Now(), true, ""
}

func (p *pipeline) letGo() {
	p.view.mu.Lock()
	defer p.view.mu.Unlock()
	p.view.held = false
}

// forgetView has the next reader look at what is stored.
func (p *pipeline) forgetView() {
	p.view.mu.Lock()
	defer p.view.mu.Unlock()
	p.view.readAt = time.Time{}
}

// observation is a pipeline as its readers see it.
type observation struct {
	progress
	halt State
}

// observe gives the committed progress. While the authority is down it gives the last that is known, whose lag grows.
func (p *pipeline) observe(ctx context.Context) (observation, error) {
	v := &p.view
	v.mu.Lock()
	defer v.mu.Unlock()
	if !v.held && time.Since(v.readAt) > viewLife {
		if err := p.renewView(ctx); err != nil && (v.progress == nil || lasts(err)) {
			return observation{}, err
		}
		v.readAt = time.Now()
	}
	seen, status := observation{*v.progress, v.halt}, p.update(func(*Status) {})
	if !status.AsOf.IsZero() {
		seen.AsOf = max(seen.AsOf, status.AsOf.UnixMicro())
	}
	return seen, nil
}

func (p *pipeline) renewView(ctx context.Context) error {
	stored, err := p.storedProgress(ctx)
	if err != nil {
		return err
	}
	o, err := p.orders(ctx)
	if err != nil {
		return err
	}
	p.view.progress, p.view.halt = stored, o.Halt
	return nil
}

// guard is a txn.ReadGuard. A table is read only while each pipeline that feeds it is in step with its source.
func (ps *Pipelines) guard(ctx context.Context, table schema.Name) error {
	l := ps.lineup.Load()
	if len(l.all) == 0 || ps.store.Catalog().ID(table) == "" {
		// No pipeline has ever written to an adopted table.
		return nil
	}
	for _, p := range l.all {
		feeds, err := p.feeds(ctx, table)
		if err == nil && feeds {
			err = p.admit(ctx, table)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// feeds reports whether the pipeline has a mapping into a table, or a wildcard has filled it.
func (p *pipeline) feeds(ctx context.Context, table schema.Name) (bool, error) {
	if feeding := p.siblings.lineup.Load().feeding[table]; feeding != nil {
		return slices.Contains(feeding, p), nil
	}
	if !p.covers(table) {
		return false, nil
	}
	seen, err := p.observe(ctx)
	return seen.derivedInto(table) != nil || seen.leftBehind(table, p.store.Catalog()) != nil, err
}

func (p *pipeline) admit(ctx context.Context, table schema.Name) error {
	for {
		seen, err := p.observe(ctx)
		if err != nil || seen.halt == Dropped {
			return err
		}
		if err := p.refusal(&seen.progress, table); err != nil && !p.hasJustAltered(ctx, table) {
			return err
		}
		lag := time.Since(time.UnixMicro(seen.AsOf))
		if p.MaxLag == 0 || lag <= p.MaxLag {
			return nil
		}
		if started := p.startedAt.Load(); started == nil || time.Since(*started) > startGrace {
			return catalog.ErrWithheld.Errorf("table %s may be %s behind its source, and pipeline %s has max_lag: %s; see SHOW PIPELINES",
				table, lag.Round(time.Second), p.Name, p.MaxLag)
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pollInterval):
		}
	}
}

// hasJustAltered reports whether the progress that is stored admits a wildcard's table. That commits together with the table's
// new columns, and the catalog shows those a moment before the view shows the progress.
func (p *pipeline) hasJustAltered(ctx context.Context, table schema.Name) bool {
	if !p.covers(table) {
		return false
	}
	stored, err := p.storedProgress(ctx)
	return err == nil && p.refusal(stored, table) == nil
}

// refusal leaves the cause of a stop to SHOW PIPELINES, as it may name the source or hold its values.
func (p *pipeline) refusal(seen *progress, table schema.Name) error {
	if seen.Stopped || p.update(func(*Status) {}).State == Stopped {
		return catalog.ErrWithheld.Errorf("table %s is not up to date, as pipeline %s has stopped; SHOW PIPELINES gives the cause and the remedy",
			table, p.Name)
	}
	current := p.store.Catalog()
	now, _, err := current.Table(table)
	if now == nil {
		return err
	}
	var feeds []*feed
	for _, m := range p.Mappings {
		if config.TableOf(m.To.Text) == table {
			feeds = append(feeds, seen.feedOf(m.From.Text, m.To.Text))
		}
	}
	if feeds == nil {
		if seen.leftBehind(table, current) != nil {
			return catalog.ErrWithheld.Errorf("table %s is not up to date, as pipeline %s no longer follows it; "+
				"CALL kintsugi_pipeline('%[2]s', 'tables') gives the cause and the remedy", table, p.Name)
		}
		feeds = append(feeds, seen.derivedInto(table))
	}
	for _, f := range feeds {
		if f == nil || f.Phase != published || f.Shape.Target != current.ID(table) || f.Layout != "" && f.Layout != mapping.Layout(now) {
			return catalog.BeingFilled(table, p.Name)
		}
	}
	return nil
}

// interval shortens a wait of the pipeline's own, so that it cannot make the tables lag past their limit.
func (p *pipeline) interval(usual time.Duration) time.Duration {
	if p.MaxLag == 0 {
		return usual
	}
	return min(usual, p.MaxLag/4)
}
