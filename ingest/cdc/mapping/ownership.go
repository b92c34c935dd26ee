package mapping

import (
	"maps"
	"slices"
	"strings"

	"kintsugi/catalog"
	"kintsugi/config"
	"kintsugi/ingest/cdc/source"
	"kintsugi/schema"
)

// marker picks out the rows of a table that agree with row in some columns. With no columns, it picks all.
type marker struct {
	columns []int
	row     []schema.Value
}

func (k marker) marks(t *target, row []schema.Value) bool {
	return !slices.ContainsFunc(k.columns, func(c int) bool { return k.differs(t, row, c) })
}

func (k marker) differs(t *target, row []schema.Value, column int) bool {
	return schema.Compare(row[column], k.row[column], t.table.Columns[column].Type.Collation) != 0
}

// leftover is rows that a mapping has filled in earlier days, under its own name or another.
type leftover struct {
	claim catalog.Claim
	rows  marker
	// alone says that no other mapping fills the table, or has filled it.
	alone bool
}

// markerOf takes expressions by column, and keeps those that give the column a constant.
func (p *Plan) markerOf(t *target, expressions map[string]string) (marker, error) {
	k := marker{row: t.newRow()}
	rowless, err := p.newFrame(&source.Table{})
	if err != nil {
		return k, err
	}
	for name, text := range expressions {
		ordinal := t.table.Ordinal(name)
		c, err := rowless.compile(config.Term{Text: text}, false)
		if err != nil || ordinal < 0 {
			continue
		}
		err = assignment{c, t.table, ordinal}.fill(k.row, source.Row{})
		if err == nil && !k.row[ordinal].IsNull() {
			k.columns = append(k.columns, ordinal)
		}
	}
	slices.Sort(k.columns)
	return k, nil
}

func expressionsOf(spec *config.Mapping) map[string]string {
	expressions := map[string]string{}
	for _, given := range spec.Columns {
		expressions[strings.ToLower(given.Column.Text)] = given.Value.Text
	}
	return expressions
}

// findOwnRows notes the mapping's constants, and how far they tell its rows from those of other mappings.
func (p *Plan) findOwnRows(m *Mapping, spec *config.Mapping) (err error) {
	t, expressions := m.target, expressionsOf(spec)
	for _, a := range slices.Concat(m.key, m.values) {
		if len(a.reads) > 0 {
			continue
		}
		if err := a.fill(t.newRow(), source.Row{}); err != nil {
			return spec.To.Errorf("%w", err)
		}
	}
	if m.own, err = p.markerOf(t, expressions); err != nil {
		return err
	}
	m.claim = catalog.Claim{Pipeline: p.pipeline.Name, From: m.From.Name}
	maps.DeleteFunc(expressions, func(name, _ string) bool { return !slices.Contains(m.own.columns, t.table.Ordinal(name)) })
	if len(expressions) > 0 {
		m.claim.Constants = expressions
	}
	sharesKeys := false
	for _, other := range p.topology.Feeds(m.To) {
		theirs, err := p.markerOf(t, expressionsOf(other))
		if err != nil {
			return err
		}
		apart := func(c int) bool { return slices.Contains(theirs.columns, c) && m.own.differs(t, theirs.row, c) }
		apartByKey := func(c int) bool { return apart(c) && slices.Contains(t.key, c) }
		m.mingled = m.mingled || other != spec && !slices.ContainsFunc(m.own.columns, apart)
		sharesKeys = sharesKeys || other != spec && !slices.ContainsFunc(m.own.columns, apartByKey)
	}
	if sharesKeys && !t.showsPresence() {
		return spec.To.Errorf("table %s has several sources, and a key that two of them have would go unnoticed; %s, or name a column as current",
			m.To, keepSourcesApart)
	}
	m.mayCollide = t.showsPresence() && (sharesKeys || !m.copiesKey())
	return p.findLeftovers(m)
}

const keepSourcesApart = `give each source its own constant in the key, such as region: "'eu'"`

// findLeftovers takes over the mapping's own earlier claim, and one that differs from it only by a pipeline or a table that was renamed.
func (p *Plan) findLeftovers(m *Mapping) error {
	claims := p.store.Catalog().Claims(config.TableOf(m.To))
	alone := len(claims) == 1 && len(p.topology.Feeds(m.To)) == 1
	for _, claim := range claims {
		rows, err := p.markerOf(m.target, claim.Constants)
		if err != nil {
			return err
		}
		samePipeline, sameTable := claim.Pipeline == m.claim.Pipeline, claim.From == m.claim.From
		sameRows := slices.Equal(rows.columns, m.own.columns) && m.own.marks(m.target, rows.row)
		if samePipeline && sameTable || (samePipeline || sameTable) && sameRows && !m.mingled {
			m.leftovers = append(m.leftovers, leftover{claim, rows, alone})
		}
	}
	return nil
}

// HasLeftovers reports whether the table may hold rows that this mapping has filled before.
func (m *Mapping) HasLeftovers() bool { return len(m.leftovers) > 0 }

// Claim gives a table's claims with the mapping's in the place of those that it takes over.
func (m *Mapping) Claim(claims []catalog.Claim) []catalog.Claim {
	order := func(a, b catalog.Claim) int { return strings.Compare(a.Pipeline+" "+a.From, b.Pipeline+" "+b.From) }
	claims = slices.DeleteFunc(claims, func(claim catalog.Claim) bool {
		return order(claim, m.claim) == 0 || slices.ContainsFunc(m.leftovers, func(l leftover) bool { return order(claim, l.claim) == 0 })
	})
	return slices.SortedFunc(slices.Values(append(claims, m.claim)), order)
}

// Empty removes the rows that the mapping has written, or with Only some of them.
func (m *Mapping) Empty(mode Mode) (Op, error) {
	if m.mingled && mode.Only == nil {
		return Op{}, source.Stopf("the rows of source table %s must be removed from table %s, where they cannot be told from another source's; "+
			"%s, and TRUNCATE %[2]s on the router to have it filled again", m.From.Name, m.To, keepSourcesApart)
	}
	op := m.newOp(empty, mode)
	op.removes, op.only = &m.own, mode.Only
	return op, nil
}

// Discard is Empty, and also removes the rows that the mapping has written with other constants.
func (m *Mapping) Discard(mode Mode) ([]Op, error) {
	op, err := m.Empty(mode)
	ops := []Op{op}
	for i := range m.leftovers {
		rows := &m.leftovers[i].rows
		// Fewer constants than today's could mark another source's rows too.
		onlyOwn := m.leftovers[i].alone || len(without(m.own.columns, rows.columns)) == 0
		if onlyOwn && !m.own.marks(m.target, rows.row) {
			op.removes = rows
			ops = append(ops, op)
		}
	}
	return ops, err
}
