// Package mapping turns a source's changes into writes to a star schema: it computes columns, filters rows,
// looks up the keys of dimensions, and keeps their history.
//
// A Mapping makes Ops of rows and changes, and reads no table. A Batch takes Ops in order, and commits them.
package mapping

import (
	"reflect"
	"slices"
	"strings"

	"kintsugi/algebra"
	"kintsugi/algebra/functions"
	"kintsugi/catalog"
	"kintsugi/config"
	"kintsugi/ingest"
	"kintsugi/ingest/cdc/source"
	"kintsugi/schema"
	"kintsugi/txn"
)

// Plan is a pipeline's mappings, bound to the tables as they are on both sides.
type Plan struct {
	// Mappings has those of dimensions first.
	Mappings []*Mapping
	bind     ingest.Binder
	topology *config.Topology
	pipeline *config.Pipeline
	store    *txn.Store
	// write finds the tables while the plan is compiled.
	write   *txn.Write
	targets []*target
}

// Mapping makes the rows of one table from those of a source's table. It is for one goroutine at a time.
type Mapping struct {
	From *source.Table
	To   string
	// Order is a unique key of the source's table, by which it is copied.
	Order []int
	// Derived says that a wildcard stands for the mapping.
	Derived bool

	*frame
	target *target
	// filter is nil where every row passes.
	filter      *formula
	key, values []assignment
	lookups     []*lookup
	// given lists the columns that the mapping fills, and defaulted those that take their defaults.
	given, defaulted []int
	// implicit names the columns that are filled from the source's of the same name, unasked.
	implicit []string
	reads    []int
	// own marks this mapping's rows. Mingled says that it does not tell them from another mapping's.
	own     marker
	mingled bool
	// claim stands for those rows in the catalog, and leftovers for the ones that it takes over.
	claim     catalog.Claim
	leftovers []leftover
	// mayCollide says that a key of this mapping's may be that of another source row too.
	mayCollide bool
	// behind names the dimensions with history that it looks up in, and that only other pipelines feed.
	behind []string
	// trial is made once a row's checks are to be tried.
	trial *filler
}

// lookup gives a column the surrogate key of a dimension's row.
type lookup struct {
	ordinal int
	in      *target
	by      []assignment
	// at is nil unless the dimension keeps history.
	at *formula
}

// Binding is what a plan is bound to.
type Binding struct {
	Bind ingest.Binder
	// Topology has every mapping into the pipeline's tables.
	Topology *config.Topology
	Store    *txn.Store
	// Altering, where set, is a write that alters some of those tables. The first batch must begin in it.
	Altering *txn.Write
}

// Compile binds a pipeline to its source's tables, and marks the columns that it reads.
func Compile(b Binding, pipeline *config.Pipeline, tables []*source.Table) (*Plan, error) {
	p := &Plan{bind: b.Bind, topology: b.Topology, pipeline: pipeline, store: b.Store, write: b.Altering}
	if p.write == nil {
		p.write = p.store.Begin()
		defer p.write.Close()
	}
	for _, t := range tables {
		t.Read = make([]bool, len(t.Columns))
	}
	for i := range pipeline.Mappings {
		spec := &pipeline.Mappings[i]
		m, err := p.compile(spec, tables[slices.IndexFunc(tables, func(t *source.Table) bool { return t.Name == spec.From.Text })])
		if schema.HasCode(err, schema.ErrShardDown) {
			return nil, err
		} else if err != nil {
			return nil, &source.Stop{Cause: err}
		}
		p.Mappings = append(p.Mappings, m)
	}
	slices.SortStableFunc(p.Mappings, func(a, b *Mapping) int { return b.target.dimension - a.target.dimension })
	slices.SortStableFunc(p.targets, func(a, b *target) int { return b.dimension - a.dimension })
	return p, nil
}

// Outdated reports whether one of the router's tables has been altered, moved, emptied or dropped since the plan was made.
func (p *Plan) Outdated() bool {
	current := p.store.Catalog()
	return slices.ContainsFunc(p.targets, func(t *target) bool {
		name := t.table.QualifiedName()
		now := current.Lookup(name)
		return now == nil || now.Fault != nil || current.ID(name) != t.origin || !now.Admits(t.stored) ||
			!reflect.DeepEqual(now.Schema.Columns, t.stored.Columns) || !reflect.DeepEqual(now.Schema.Indexes, t.stored.Indexes)
	})
}

func (p *Plan) compile(spec *config.Mapping, from *source.Table) (m *Mapping, err error) {
	m = &Mapping{From: from, To: spec.To.Text, Derived: spec.Derived}
	if m.target, err = p.target(spec.To, nil); err != nil {
		return nil, err
	}
	if m.frame, err = p.newFrame(from); err != nil {
		return nil, err
	}
	if spec.Where.Text != "" {
		if m.filter, err = m.compile(spec.Where, false); err != nil {
			return nil, err
		}
		m.filter.expr = functions.Condition(m.filter.expr)
	}
	for _, given := range spec.Lookups {
		l, err := p.compileLookup(m, given)
		if err != nil {
			return nil, err
		}
		m.lookups = append(m.lookups, l)
		fedHere := slices.ContainsFunc(p.pipeline.Mappings, func(other config.Mapping) bool { return other.To.Text == given.In.Text })
		if l.in.dimension == 2 && !fedHere {
			m.behind = append(m.behind, given.In.Text)
		}
	}
	if err := m.compileColumns(spec); err != nil {
		return nil, err
	}
	for _, c := range m.formulas() {
		m.reads = append(m.reads, c.reads...)
	}
	m.reads = slices.Compact(slices.Sorted(slices.Values(m.reads)))
	if err := m.checkKey(spec); err != nil {
		return nil, err
	}
	if err := p.findOwnRows(m, spec); err != nil {
		return nil, err
	}
	return m, m.checkImages()
}

// LooksUpBehind names the dimensions with history that the mapping looks up in, and that only other pipelines feed.
func (m *Mapping) LooksUpBehind() []string { return m.behind }

func (m *Mapping) formulas() (all []*formula) {
	assignments := slices.Concat(m.key, m.values)
	for _, l := range m.lookups {
		assignments, all = append(assignments, l.by...), append(all, l.at)
	}
	all = append(all, algebra.Map(assignments, func(a assignment) *formula { return a.formula })...)
	return slices.DeleteFunc(append(all, m.filter), func(c *formula) bool { return c == nil })
}

// fills notes that the mapping fills a column.
func (m *Mapping) fills(name config.Term) (int, error) {
	ordinal, err := m.target.ordinal(name)
	switch {
	case err != nil:
		return 0, err
	case m.target.table.Columns[ordinal].IsGenerated():
		return 0, name.Errorf("column %s is generated; leave it out here", name.Text)
	case m.target.manages(ordinal):
		return 0, name.Errorf("the pipeline fills column %s by itself; leave it out here, or if it is to be the source's own key, list it in key", name.Text)
	case slices.Contains(m.given, ordinal):
		return 0, name.Errorf("column %s has both an expression and a look-up; keep one", name.Text)
	}
	m.given = append(m.given, ordinal)
	return ordinal, nil
}

func (m *Mapping) assign(t *target, ordinal int, value config.Term) (assignment, error) {
	c, err := m.compile(value, t.table.Columns[ordinal].Type.Base == schema.Timestamp)
	return assignment{c, t.table, ordinal}, err
}

func (m *Mapping) compileColumns(spec *config.Mapping) error {
	t := m.target
	for _, given := range spec.Columns {
		ordinal, err := m.fills(given.Column)
		if err != nil {
			return err
		}
		a, err := m.assign(t, ordinal, given.Value)
		if err != nil {
			return err
		}
		m.values = append(m.values, a)
	}
	for ordinal, column := range t.table.Columns {
		unreadable := slices.IndexFunc(m.From.Unreadable, func(c schema.UnreadableColumn) bool { return strings.EqualFold(c.Name, column.Name) })
		namesake := m.From.Ordinal(column.Name)
		if slices.ContainsFunc(spec.Omitted, func(name string) bool { return strings.EqualFold(name, column.Name) }) {
			namesake, unreadable = -1, -1
		}
		switch {
		case ordinal == t.deleted && namesake >= 0:
			return spec.SoftDelete.Errorf("source table %s has a column %s of its own; choose another name for soft_delete", m.From.Name, column.Name)
		case slices.Contains(m.given, ordinal) || t.manages(ordinal) || column.IsGenerated():
		case unreadable >= 0:
			return spec.From.Errorf("source table %s: column %s: %s", m.From.Name, column.Name, m.From.Unreadable[unreadable].Reason)
		case namesake >= 0:
			name := m.From.Columns[namesake].Name
			c := m.formulaOf(name, m.seen[name], column.Type.Base == schema.Timestamp)
			c.keepsDigits = spec.Derived && m.From.Columns[namesake].FreeScale && column.Type.Kind() == schema.KindDecimal
			m.values = append(m.values, assignment{c, t.table, ordinal})
			m.given, m.implicit = append(m.given, ordinal), append(m.implicit, column.Name)
		case slices.Contains(t.key, ordinal), column.Type.NotNull && column.Default == "", column.DefaultReadsRow:
			return spec.To.Errorf("nothing fills column %s of table %s; give it an expression under columns. Source table %s has %s",
				column.Name, m.To, m.From.Name, columnNames(&m.From.Table))
		default:
			m.defaulted = append(m.defaulted, ordinal)
		}
	}
	if t.surrogate >= 0 && !t.table.Columns[t.surrogate].AutoIncrement {
		return spec.To.Errorf("table %s: make its primary key AUTO_INCREMENT, or name that column in key", m.To)
	}
	slices.SortFunc(m.values, func(a, b assignment) int { return a.ordinal - b.ordinal })
	inKey := func(a assignment) bool { return slices.Contains(t.key, a.ordinal) }
	m.key = slices.DeleteFunc(slices.Clone(m.values), func(a assignment) bool { return !inKey(a) })
	m.values = slices.DeleteFunc(m.values, inKey)
	return nil
}

func (p *Plan) compileLookup(m *Mapping, spec config.Lookup) (l *lookup, err error) {
	l = &lookup{}
	if l.ordinal, err = m.fills(spec.Column); err != nil {
		return nil, err
	}
	if l.in, err = p.target(spec.In, algebra.Map(spec.By, func(a config.Assignment) config.Term { return a.Column })); err != nil {
		return nil, err
	}
	for _, given := range spec.By {
		ordinal, err := l.in.ordinal(given.Column)
		if err != nil {
			return nil, err
		}
		a, err := m.assign(l.in, ordinal, given.Value)
		if err != nil {
			return nil, err
		}
		l.by = append(l.by, a)
	}
	name, by := l.in.table.Name, algebra.Map(l.by, func(a assignment) int { return a.ordinal })
	switch {
	case l.in.dimension == 0, l.in.deleted >= 0:
		return nil, spec.In.Errorf("table %s loses its rows with the source's, so facts cannot refer to it; feed it with dimension: 1 or dimension: 2", name)
	case l.in.surrogate < 0:
		return nil, spec.In.Errorf("table %s has no key of its own to look up; fill column %s under columns instead", name, spec.Column.Text)
	case len(without(by, l.in.key))+len(without(l.in.key, by)) > 0:
		return nil, spec.In.Errorf("a row of table %s is found by (%s); give exactly those columns under by", name, l.in.names(l.in.key))
	case l.in.dimension == 2 && spec.At.Text == "":
		return nil, spec.In.Errorf("table %s keeps history; say which version a row refers to, such as at: ordered_at", name)
	case l.in.dimension == 2:
		if l.at, err = m.compile(spec.At, true); err == nil && l.at.from.Kind() != schema.KindDateTime && l.at.from.Kind() != schema.KindDate {
			err = spec.At.Errorf("at must be a date or a datetime; cast it")
		}
	case spec.At.Text != "":
		return nil, spec.At.Errorf("table %s keeps no history; remove at", name)
	}
	return l, err
}
