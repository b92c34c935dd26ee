package cdc

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"kintsugi/algebra"
	"kintsugi/catalog"
	"kintsugi/config"
	"kintsugi/ingest/cdc/mapping"
	"kintsugi/ingest/cdc/source"
	"kintsugi/schema"
	"kintsugi/txn"
)

// Each session expands the wildcards into mappings anew, and makes or alters their tables. It ends when they would expand
// otherwise. A table that cannot be followed is passed over, so that the others go on.

// passedOver is a table that a wildcard stands for, or has stood for, and that is not followed.
type passedOver struct {
	From  string `json:"from"`
	To    string `json:"to"`
	Cause string `json:"cause"`
	// Target is the id of a table that the pipeline has filled. Its rows are left behind, so it refuses reads.
	Target  string      `json:"target,omitempty"`
	Derived *derivation `json:"derived,omitempty"`
}

// expansion is what the wildcards stand for in one session.
type expansion struct {
	survey
	candidates []*candidate
	// examined has the candidates as they were before any table was defined.
	examined []candidate
	verdicts verdicts
}

var errGone = errors.New("the source no longer has it; DROP TABLE on the router, or exclude it to keep its rows as they are")

// expand adds the wildcards' mappings to the session's own. It may leave a write in altering.
func (s *session) expand(ctx context.Context) (err error) {
	if len(s.Wildcards) == 0 {
		s.progress.PassedOver = nil
		return nil
	}
	e := &expansion{survey: survey{s.pipeline, s.source, s.progress.clone(), s.taken}, verdicts: verdicts{}}
	if e.candidates, err = e.list(ctx); err != nil {
		return err
	}
	if err := e.examine(ctx, e.candidates); err != nil {
		return err
	}
	e.examined = algebra.Map(e.candidates, func(c *candidate) candidate { return *c })
	if err := e.createTables(ctx); err != nil {
		return err
	}
	if s.altering, err = e.alterTables(ctx, s.altersAtOnce); err != nil {
		return err
	}
	s.spec = new(*s.Pipeline)
	s.spec.Mappings = slices.Clone(s.Mappings)
	for i, c := range e.candidates {
		if c.cause == nil {
			if err := s.tryCandidate(c); err != nil {
				return err
			}
		}
		e.verdicts[c.spec.From.Text] = ""
		if c.cause != nil || c.postponed {
			e.verdicts[c.spec.From.Text] = e.verdictOn(&e.examined[i])
		}
	}
	s.expansion, s.progress.PassedOver = e, e.passedOver()
	return s.reportPassedOver()
}

// watchWildcards ends the session once they would expand otherwise.
func (s *session) watchWildcards(ctx context.Context) {
	if e := s.expansion; e != nil {
		s.beside.Go(func() { s.end(e.watch(ctx, e.verdicts)) })
	}
}

// metDDL reports whether a wildcard's table has been dropped or altered during the session. That may explain a failure.
func (s *session) metDDL(ctx context.Context) bool {
	if s.expansion == nil {
		return false
	}
	from, err := s.openSource(ctx, s.progress)
	if err != nil {
		return false
	}
	defer from.Close()
	again := s.expansion.survey
	again.source = from
	candidates, err := again.list(ctx)
	if err != nil || again.examine(ctx, candidates) != nil {
		return false
	}
	return !slices.EqualFunc(candidates, s.expansion.examined, func(now *candidate, before candidate) bool {
		return now.spec.From == before.spec.From && reflect.DeepEqual(now.derivation, before.derivation)
	})
}

// tryCandidate adds a candidate's mapping, unless that would stop the pipeline.
func (s *session) tryCandidate(c *candidate) error {
	alone := *s.Pipeline
	alone.Mappings = []config.Mapping{c.spec}
	_, err := mapping.Compile(s.binding(&alone), &alone, []*source.Table{c.from})
	switch {
	case err == nil:
		s.spec.Mappings = append(s.spec.Mappings, c.spec)
	case !lasts(err):
		return err
	}
	c.cause = err
	return nil
}

func (s *session) reportPassedOver() error {
	passed := s.progress.PassedOver
	switch {
	case len(passed) == 0 && len(s.spec.Mappings) == 0:
		return source.Stopf("the source has no table that this account may read, besides any that are excluded; " +
			"check the database in its URL, and GRANT SELECT")
	case len(passed) == 0:
		return nil
	}
	cause := fmt.Errorf("source table %s is passed over: %s", passed[0].From, passed[0].Cause)
	if len(passed) > 1 {
		cause = fmt.Errorf("%w. CALL kintsugi_pipeline('%s', 'tables') lists %d more", cause, s.Name, len(passed)-1)
	}
	if len(s.spec.Mappings) == 0 {
		return &source.Stop{Cause: cause}
	}
	s.note(cause)
	return nil
}

// passedOver lists the candidates with a cause, and the tables that were filled from one which is gone.
func (e *expansion) passedOver() (all []passedOver) {
	current := e.store.Catalog()
	for _, c := range e.candidates {
		if c.cause == nil {
			continue
		}
		p := passedOver{From: c.spec.From.Text, To: c.spec.To.Text, Cause: c.cause.Error(), Derived: e.stored.derivationOf(c.spec)}
		if e.hasFilled(c.spec) && e.siblings.lineup.Load().feeding[c.table()] == nil {
			p.Target = current.ID(c.table())
		}
		all = append(all, p)
	}
	earlier := slices.Clone(e.stored.PassedOver)
	for _, f := range e.stored.Feeds {
		if f.Derived != nil {
			earlier = append(earlier, passedOver{From: f.From, To: f.To, Target: f.Shape.Target, Derived: f.Derived})
		}
	}
	for _, p := range earlier {
		name := config.TableOf(p.To)
		listed := slices.ContainsFunc(e.candidates, func(c *candidate) bool { return c.table() == name })
		if !listed && p.Target != "" && p.Target == current.ID(name) && e.covers(name) {
			p.Cause = errGone.Error()
			all = append(all, p)
		}
	}
	return all
}

// covers reports whether a wildcard would stand for a table of the router, if the source had one of its name.
func (p *pipeline) covers(table schema.Name) bool {
	if len(p.Wildcards) == 0 {
		return false
	}
	database, name := table.Split()
	return p.HasWildcardInto(database) && !p.Excludes(name, "") && p.siblings.lineup.Load().feeding[table] == nil
}

// outdatedBy reports whether a later description of the source's tables differs from the one that they were derived from.
func (e *expansion) outdatedBy(tables []*source.Table) bool {
	return slices.ContainsFunc(e.followed(), func(c *candidate) bool {
		now := tables[slices.IndexFunc(tables, func(t *source.Table) bool { return t.Name == c.from.Name })]
		return !reflect.DeepEqual(now.Columns, c.from.Columns) || !reflect.DeepEqual(now.Indexes, c.from.Indexes)
	})
}

// followed lists the candidates that have no cause so far.
func (e *expansion) followed() []*candidate {
	return slices.DeleteFunc(slices.Clone(e.candidates), func(c *candidate) bool { return c.cause != nil })
}

// refusesDefinition reports whether the router would refuse a CREATE TABLE or an ALTER TABLE again.
func refusesDefinition(err error) bool {
	_, isRefusal := errors.AsType[*schema.Error](err)
	passes := schema.HasCode(err, schema.ErrShardDown, schema.ErrLockTimeout, schema.ErrDeadlock, schema.ErrTableExists, txn.ErrChanged, txn.ErrInDoubt)
	return isRefusal && !passes && !catalog.IsMissing(err)
}

// defineAll runs a statement for each candidate that has one, in one write, which is nil where none has.
// If the router refuses a statement, it discards the write and gives that candidate with the error.
func (e *expansion) defineAll(ctx context.Context, statement func(*candidate) string) (w *txn.Write, refused *candidate, err error) {
	for _, c := range e.followed() {
		sql := statement(c)
		if sql == "" {
			continue
		}
		if w == nil {
			w = e.store.Begin()
		}
		if err := e.sql.Define(ctx, w, sql); err != nil {
			w.Close()
			if refusesDefinition(err) && ctx.Err() == nil {
				refused = c
			}
			return nil, refused, err
		}
	}
	return w, nil, nil
}

// define commits one statement.
func (p *pipeline) define(ctx context.Context, sql string) error {
	w := p.store.Begin()
	defer w.Close()
	if err := p.sql.Define(ctx, w, sql); err != nil {
		return err
	}
	return w.Commit(ctx)
}

// createTables withholds each table from its start, so that nobody takes it for an empty one.
func (e *expansion) createTables(ctx context.Context) error {
	for _, wildcard := range e.Wildcards {
		if e.store.Catalog().Database(wildcard.Database) != nil {
			continue
		}
		if err := e.define(ctx, "CREATE DATABASE IF NOT EXISTS "+quote(wildcard.Database)); err != nil {
			return err
		}
	}
	named := map[schema.Name]string{}
	for _, c := range e.followed() {
		if other := named[c.table()]; other != "" {
			c.cause = fmt.Errorf("source table %s has the same name; give one of the schemas another database by to", other)
		}
		named[c.table()] = c.spec.From.Text
	}
	before := e.store.Catalog()
	creation := func(c *candidate) string {
		if before.Lookup(c.table()) != nil {
			return ""
		}
		return c.derivation.create(c.table())
	}
	w, refused, err := e.defineAll(ctx, creation)
	for refused != nil {
		refused.refuse(err)
		w, refused, err = e.defineAll(ctx, creation)
	}
	if w == nil {
		return err
	}
	defer w.Close()
	for _, c := range e.followed() {
		if before.Lookup(c.table()) != nil {
			continue
		}
		c.defined = true
		if err := w.DDL().Withhold(ctx, c.table(), e.Name, true); err != nil {
			return err
		}
	}
	return w.Commit(ctx)
}

// alteration is empty for a table that is as it should be.
func (e *expansion) alteration(c *candidate) string {
	table := e.store.Catalog().Entry(c.table()).Table
	if table == nil || c.defined {
		return ""
	}
	return c.derivation.alter(table, e.stored.derivationOf(c.spec))
}

// alterTables leaves its write open. That commits with the rows which fill the new columns, so readers keep the old tables until then.
func (e *expansion) alterTables(ctx context.Context, atOnce bool) (*txn.Write, error) {
	for _, c := range e.followed() {
		if e.store.Catalog().Entry(c.table()).Move != nil && e.alteration(c) != "" {
			e.postpone(c)
		}
		// Soft deletes read the table. A materialized view follows its new shape or its new rows, but not both in one commit.
		c.altersAtOnce = atOnce || c.spec.SoftDelete.Text != "" || len(e.store.Catalog().ViewTablesFedBy(c.table())) > 0
	}
	for {
		for _, c := range e.followed() {
			if c.altersAtOnce && e.alteration(c) != "" {
				if err := e.alterAtOnce(ctx, c); err != nil {
					return nil, err
				}
			}
		}
		w, refused, err := e.defineAll(ctx, e.alteration)
		if refused == nil {
			return w, err
		}
		refused.altersAtOnce = true
	}
}

// postpone is for a table whose rows are moving between shards, which cannot be altered.
// It goes on without any columns that the source has gained. After another change it is passed over.
func (e *expansion) postpone(c *candidate) {
	earlier := e.stored.derivationOf(c.spec)
	if earlier == nil || !c.derivation.onlyAddsTo(earlier) {
		c.cause = fmt.Errorf("table %s is to be altered, and is taken up once kintsugi reshard has moved its rows", c.table())
		return
	}
	c.derivation, c.defined, c.postponed = earlier, true, true
}

// alterAtOnce empties a table whose rows do not fit its new definition. The source's have changed too, and are copied.
func (e *expansion) alterAtOnce(ctx context.Context, c *candidate) error {
	sql := e.alteration(c)
	err := e.define(ctx, sql)
	if refusesValue(err) {
		if err = e.define(ctx, "TRUNCATE TABLE "+quoteTable(c.table())); err == nil {
			err = e.define(ctx, sql)
		}
	}
	c.defined = true
	if refusesDefinition(err) && ctx.Err() == nil {
		c.refuse(err)
		return nil
	}
	return err
}

// refusesValue goes by the class of the SQLSTATE. That of "Data truncated" is a warning's.
func refusesValue(err error) bool { return hasStateClass(err, "01", "22", "23") }

func (c *candidate) refuse(err error) {
	c.cause = fmt.Errorf("table %s cannot be given its columns (%w); define it on the router yourself, or exclude it", c.table(), err)
}
