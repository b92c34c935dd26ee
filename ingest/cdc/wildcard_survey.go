package cdc

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"kintsugi/algebra"
	"kintsugi/catalog"
	"kintsugi/config"
	"kintsugi/ingest/cdc/source"
	"kintsugi/schema"
)

// candidate is a table of the source that a wildcard stands for.
type candidate struct {
	spec       config.Mapping
	from       *source.Table
	derivation *derivation
	// cause says why it is passed over, or is nil.
	cause error
	// defined says that its table has got its definition. AltersAtOnce says that this cannot wait for its rows.
	defined, altersAtOnce bool
	// postponed says that it is followed by its earlier derivation.
	postponed bool
}

func (c *candidate) table() schema.Name { return config.TableOf(c.spec.To.Text) }

// survey works out what a pipeline's wildcards stand for. It changes nothing.
type survey struct {
	*pipeline
	source source.Source
	// stored is the progress with which the session began, and taken its orders.
	stored *progress
	taken  *orders
}

// list leaves out the tables that are excluded, and those that have a mapping of their own.
func (v *survey) list(ctx context.Context) (candidates []*candidate, err error) {
	tables, err := v.source.List(ctx)
	for _, t := range tables {
		at := slices.IndexFunc(v.Wildcards, func(w config.Wildcard) bool { return w.Schema() == t.Schema })
		if at < 0 && t.From == t.Name {
			at = slices.IndexFunc(v.Wildcards, func(w config.Wildcard) bool { return w.Schema() == "" })
		}
		mapped := slices.ContainsFunc(v.Mappings, func(m config.Mapping) bool {
			return m.From.Text == t.From || m.From.Text == t.Schema+"."+t.Name
		})
		if at >= 0 && !mapped && !v.Excludes(t.Name, "") {
			candidates = append(candidates, &candidate{spec: v.Wildcards[at].Mapping(t.From, t.Name)})
		}
	}
	return candidates, err
}

// examine gives each candidate a derivation or a cause.
func (v *survey) examine(ctx context.Context, candidates []*candidate) error {
	if len(candidates) == 0 {
		return nil
	}
	// What is wrong with the whole source is no reason to pass over a table.
	if _, err := v.source.Describe(ctx, nil); err != nil {
		return err
	}
	if err := v.describe(ctx, candidates); err != nil {
		return err
	}
	for _, c := range candidates {
		if c.cause == nil {
			c.derivation, c.cause = derive(v.Pipeline, &c.spec, c.from, v.stored.derivationOf(c.spec))
		}
		if c.cause != nil {
			continue
		}
		if err := v.checkTarget(ctx, c); err != nil {
			return err
		}
	}
	return nil
}

// describe finds the tables that the source refuses by halving, as one description of many costs little more than one of few.
func (v *survey) describe(ctx context.Context, candidates []*candidate) error {
	tables, err := v.source.Describe(ctx, algebra.Map(candidates, func(c *candidate) string { return c.spec.From.Text }))
	switch half := len(candidates) / 2; {
	case err == nil:
		for i, c := range candidates {
			c.from = tables[i]
		}
	case !lasts(err):
		return err
	case half == 0:
		candidates[0].cause = err
	default:
		if err := v.describe(ctx, candidates[:half]); err != nil {
			return err
		}
		return v.describe(ctx, candidates[half:])
	}
	return nil
}

// checkTarget passes over a candidate whose name on the router is another's.
func (v *survey) checkTarget(ctx context.Context, c *candidate) error {
	const remedy = "exclude it, or give it a mapping with another name as to"
	current, lineup, name := v.store.Catalog(), v.siblings.lineup.Load(), c.table()
	feeders := slices.Concat(current.Entry(name).Withheld, algebra.Map(current.Claims(name), func(c catalog.Claim) string { return c.Pipeline }))
	isRival := func(feeder string) bool { return feeder != v.Name && lineup.named(feeder) != nil }
	switch t := current.Lookup(name); {
	case lineup.topology.Feeds(c.spec.To.Text) != nil, slices.ContainsFunc(feeders, isRival):
		c.cause = fmt.Errorf("another mapping feeds table %s; %s", name, remedy)
	case t == nil && current.View(name) == nil:
	case current.ID(name) == "":
		c.cause = fmt.Errorf("the router has a view or an adopted table named %s; %s", name, remedy)
	case v.hasFilled(c.spec), v.stored.derivedInto(name) != nil, v.taken.Copies[current.ID(name)] > v.stored.Served:
	default:
		empty, err := v.isEmpty(ctx, name)
		if empty || err != nil {
			return err
		}
		c.cause = fmt.Errorf("table %s has rows that the pipeline did not put there; to replace them, "+
			"CALL kintsugi_pipeline('%s', 'copy', '%[1]s'), or else %[3]s", name, v.Name, remedy)
	}
	return nil
}

// hasFilled reports whether the router's table holds rows of the mapping's source table, or is about to.
// The pipeline may have had another name then.
func (v *survey) hasFilled(m config.Mapping) bool {
	current, name := v.store.Catalog(), config.TableOf(m.To.Text)
	return current.Withholds(name, v.Name) || slices.ContainsFunc(current.Claims(name), func(claim catalog.Claim) bool {
		return claim.From == m.From.Text && (claim.Pipeline == v.Name || v.siblings.lineup.Load().named(claim.Pipeline) == nil)
	})
}

// isEmpty is false for a table that some earlier pipeline has left unfinished.
func (v *survey) isEmpty(ctx context.Context, table schema.Name) (bool, error) {
	rows, err := v.sql.Query(ctx, "SELECT 1 FROM "+quoteTable(table)+" LIMIT 1")
	if schema.HasCode(err, catalog.ErrWithheld) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	empty := true
	err = eachRow(rows, nil, func([]schema.Value) error {
		empty = false
		return nil
	})
	return empty, err
}

// verdicts has all that decides whether each candidate can be followed, by its name on the source. It is empty for one that is, as it stands.
type verdicts map[string]string

func (v *survey) verdictOn(c *candidate) string {
	return fmt.Sprint(c.cause, c.derivation, v.store.Catalog().Entry(c.table()).Version)
}

// check fails with ErrAltered if the source has gained or lost a table, or one that was passed over has changed.
func (v *survey) check(ctx context.Context, earlier verdicts) error {
	candidates, err := v.list(ctx)
	if err != nil {
		return err
	}
	now := verdicts{}
	var passedOver []*candidate
	for _, c := range candidates {
		now[c.spec.From.Text] = ""
		if earlier[c.spec.From.Text] != "" {
			passedOver = append(passedOver, c)
		}
	}
	if err := v.examine(ctx, passedOver); err != nil {
		return err
	}
	for _, c := range passedOver {
		now[c.spec.From.Text] = v.verdictOn(c)
	}
	if !maps.Equal(now, earlier) {
		return source.ErrAltered
	}
	return nil
}

// A look at the source's tables is followed by a pause of at least this long, and this many times its own length.
const (
	surveyInterval = time.Second
	surveyRest     = 20
)

// watch returns once the wildcards stand for something else, or the source fails. It has a connection of its own.
func (v survey) watch(ctx context.Context, earlier verdicts) (err error) {
	if v.source, err = v.openSource(ctx, v.stored); err != nil {
		return err
	}
	defer v.source.Close()
	for pause := surveyInterval; sleep(ctx, pause); {
		began := time.Now()
		if err := v.check(ctx, earlier); err != nil {
			return err
		}
		pause = max(surveyInterval, surveyRest*time.Since(began))
	}
	return nil
}
