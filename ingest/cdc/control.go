package cdc

import (
	"context"
	"slices"
	"strings"
	"time"

	"kintsugi/algebra"
	"kintsugi/config"
	"kintsugi/schema"
)

// Action is what an operator may ask of a pipeline.
type Action string

// The actions.
const (
	Pause  Action = "pause"
	Resume Action = "resume"
	Drop   Action = "drop"
	Copy   Action = "copy"
	Verify Action = "verify"
	Repair Action = "repair"
	// Tables and Rejects only list.
	Tables  Action = "tables"
	Rejects Action = "rejects"
)

// Actions lists them all.
var Actions = []Action{Pause, Resume, Drop, Copy, Verify, Repair, Tables, Rejects}

// TakesTable reports whether the action can be limited to one table.
func (a Action) TakesTable() bool { return a != Pause && a != Resume && a != Drop }

// Outcome is one line of the answer to an action. Its table is empty where it speaks of the whole pipeline.
type Outcome struct{ Table, Status, Detail string }

// Control carries out an action on whichever router holds the pipeline. The table is the router's, or empty for all.
func (ps *Pipelines) Control(ctx context.Context, name string, action Action, table schema.Name) ([]Outcome, error) {
	name = strings.ToLower(name)
	p := ps.lineup.Load().named(name)
	switch {
	case p == nil && action == Drop:
		return ps.dropUnlisted(ctx, name)
	case p == nil:
		return nil, ps.errUnknown(name)
	case action == Pause:
		return []Outcome{{Status: string(Paused)}}, p.pause(ctx)
	case action == Resume:
		return []Outcome{{Status: "resumed"}}, p.resume(ctx)
	case action == Drop:
		return p.drop(ctx)
	}
	if err := p.checkFeedsTable(ctx, table); err != nil {
		return nil, err
	}
	switch action {
	case Copy:
		return p.orderCopy(ctx, table)
	case Verify, Repair:
		return p.verify(ctx, table, action == Repair)
	case Tables:
		return p.listTables(ctx, table)
	}
	return p.listRejects(ctx, table)
}

// checkFeedsTable passes the empty name, which stands for all of the pipeline's tables.
func (p *pipeline) checkFeedsTable(ctx context.Context, table schema.Name) error {
	if table == "" {
		return nil
	}
	feeds, err := p.feeds(ctx, table)
	if err != nil {
		return err
	}
	seen, err := p.observe(ctx)
	passesOver := slices.ContainsFunc(seen.PassedOver, func(passed passedOver) bool { return isAmong(passed.To, table) })
	switch {
	case err != nil:
		return err
	case !feeds && !passesOver:
		return schema.ErrArguments.Errorf("pipeline %s does not feed table %.200s; name a table of the router, and not of the source", p.Name, table)
	case p.store.Catalog().ID(table) == "":
		return p.store.Catalog().Missing(table)
	}
	return nil
}

// isAmong reports whether a mapping's table is the one that an action names. The empty name stands for all.
func isAmong(to string, table schema.Name) bool { return table == "" || config.TableOf(to) == table }

// orderCopy does not wait for the copy. A pipeline that is paused or stopped makes it once it goes on.
func (p *pipeline) orderCopy(ctx context.Context, table schema.Name) ([]Outcome, error) {
	dropped := false
	err := p.order(ctx, func(o *orders) {
		switch dropped = o.Halt == Dropped; {
		case dropped:
		case table == "":
			o.CopyAll = o.Serial
		default:
			o.copyTable(p.store.Catalog(), table)
		}
	})
	if dropped {
		return nil, p.errHalted(Dropped)
	}
	return []Outcome{{Table: string(table), Status: "copy ordered", Detail: "SHOW PIPELINES follows it"}}, err
}

func (ps *Pipelines) errUnknown(name string) error {
	names := algebra.Map(ps.lineup.Load().all, func(p *pipeline) string { return p.Name })
	if len(names) == 0 {
		return schema.ErrArguments.Errorf("there is no pipeline %.60s; the topology has none", name)
	}
	return schema.ErrArguments.Errorf("there is no pipeline %.60s; the topology has %s", name, strings.Join(names, ", "))
}

// pause returns once no router holds the pipeline, so that its tables stand still.
func (p *pipeline) pause(ctx context.Context) error {
	dropped := false
	err := p.order(ctx, func(o *orders) {
		if dropped = o.Halt == Dropped; !dropped {
			o.Halt = Paused
		}
	})
	if err != nil {
		return err
	}
	if dropped {
		return p.errHalted(Dropped)
	}
	if err := p.awaitRelease(ctx); err != nil {
		return err
	}
	p.enterIfRunning(Paused)
	return nil
}

func (p *pipeline) errHalted(state State) error {
	return schema.ErrArguments.Errorf("pipeline %s is %s; CALL kintsugi_pipeline('%[1]s', 'resume') first", p.Name, state)
}

func (p *pipeline) awaitRelease(ctx context.Context) error {
	lease, err := p.store.AwaitLease(ctx, p.leaseName())
	if err == nil {
		lease.Release()
	}
	return err
}

func (p *pipeline) resume(ctx context.Context) error {
	if err := p.order(ctx, func(o *orders) { o.Halt, o.Removed = "", false }); err != nil {
		return err
	}
	p.update(func(s *Status) {
		if s.State == Paused || s.State == Dropped {
			s.State = Starting
			p.startedAt.Store(new(time.Now()))
		}
	})
	return nil
}

// drop keeps the progress, which names the slot, until the source has given that up.
func (p *pipeline) drop(ctx context.Context) ([]Outcome, error) {
	if err := p.order(ctx, func(o *orders) { *o = orders{Format: o.Format, Serial: o.Serial, Halt: Dropped} }); err != nil {
		return nil, err
	}
	err := p.forgetProgress(ctx, func(stored *progress) error {
		if err := p.leaveSource(ctx, stored); err != nil {
			return schema.ErrUnknown.Errorf("pipeline %s has ended, but its source keeps its slot or its publication (%v); "+
				"drop it again once that is mended, or after you have taken it out of the topology", p.Name, err)
		}
		return nil
	})
	p.enterIfRunning(Dropped)
	return []Outcome{{Status: string(Dropped)}}, err
}

// forgetProgress removes the stored progress, once the pipeline has been let go and the work has been done.
func (p *pipeline) forgetProgress(ctx context.Context, work func(*progress) error) error {
	lease, err := p.store.AwaitLease(ctx, p.leaseName())
	if err != nil {
		return err
	}
	defer lease.Release()
	stored, err := decodeProgress(lease.Position())
	if err != nil {
		return err
	}
	if err := work(stored); err != nil {
		return err
	}
	defer p.forgetView()
	p.update(func(s *Status) { s.AsOf, s.Position = time.Time{}, "" })
	return p.store.StorePosition(ctx, lease, nil)
}

// leaveSource removes all that the pipeline has made on its source.
func (p *pipeline) leaveSource(ctx context.Context, stored *progress) error {
	from, err := p.openSource(ctx, stored)
	if err != nil {
		return err
	}
	defer from.Close()
	return from.Retain(ctx, nil)
}

// dropUnlisted drops a pipeline that has left the topology. Its source is known only if this router has run it.
func (ps *Pipelines) dropUnlisted(ctx context.Context, name string) ([]Outcome, error) {
	spec := ps.lineup.Load().retired[name]
	if spec == nil {
		spec = &config.Pipeline{Name: name}
	}
	p := ps.newPipeline(spec)
	stored, err := p.storedProgress(ctx)
	if err != nil {
		return nil, err
	}
	if !config.IsPipelineName(name) || stored.Engine == "" && spec.Source == "" {
		return nil, ps.errUnknown(name)
	}
	if err := p.order(ctx, func(o *orders) { o.Halt, o.Removed = Dropped, true }); err != nil {
		return nil, err
	}
	outcome := Outcome{Status: string(Dropped)}
	err = p.forgetProgress(ctx, func(stored *progress) error {
		left := spec.Source != "" && p.leaveSource(ctx, stored) == nil
		if removal := removalFromSource(name, stored); !left && removal != "" {
			outcome.Detail = "its source keeps its log until you run there: " + removal
		}
		return nil
	})
	return []Outcome{outcome}, err
}

// relieveInterval is how often a paused pipeline looks at the log that it holds back.
const relieveInterval = time.Minute

// relieve has a paused pipeline spare its source's disk, as a stopped one does. The next try makes up for a failure.
func (p *pipeline) relieve(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, longestPause)
	defer cancel()
	stored, err := p.storedProgress(ctx)
	if err != nil || !stored.Started {
		return
	}
	if from, err := p.openSource(ctx, stored); err == nil {
		_ = from.Relieve(ctx)
		from.Close()
	}
}
