package lake

import (
	"kintsugi/algebra/props"
	"kintsugi/config"
	"kintsugi/schema"
)

const (
	// These stand in for what footers do not say.
	guessedDistinct = 200
	guessedWidth    = 24
	// manyFiles on disk are worth a join's keys, where a column's values divide them.
	manyFiles = 8
)

// PrunesBy implements schema.FileSet.
func (l *listing) PrunesBy(ordinal int) bool { return l.prunes[ordinal] }

// spread gathers the bounds of a column in some files.
type spread struct {
	constants map[schema.Value]bool
	// varies says that the column is not constant in some file.
	varies    bool
	low, high schema.Value
	// spans sums the ranges of so many files.
	spans  float64
	ranged int
}

func (s *spread) add(b props.Bounds) {
	if s.varies = s.varies || !b.Constant; b.Constant {
		s.constants[b.Min] = true
	}
	if kind := b.Min.Kind(); b.Max.Kind() != kind || kind != schema.KindInt && kind != schema.KindDate && kind != schema.KindDateTime {
		return
	}
	if s.ranged == 0 || b.Min.Int() < s.low.Int() {
		s.low = b.Min
	}
	if s.ranged == 0 || b.Max.Int() > s.high.Int() {
		s.high = b.Max
	}
	s.spans, s.ranged = s.spans+float64(b.Max.Int())-float64(b.Min.Int()), s.ranged+1
}

func (s *spread) width() float64 { return float64(s.high.Int()) - float64(s.low.Int()) + 1 }

// summarize estimates the first columns from the folders, and from the footers that have been read. It also sets prunes.
func (l *listing) summarize(columns int) *schema.Statistics {
	stats, spreads := &schema.Statistics{Columns: make([]schema.ColumnStatistics, columns)}, make([]spread, columns)
	for i := range spreads {
		spreads[i].constants = map[schema.Value]bool{}
	}
	for _, m := range l.members {
		rows, boundsOf := l.extentOf(m)
		stats.Rows += rows
		for ordinal := range spreads {
			spreads[ordinal].add(boundsOf(ordinal))
		}
	}
	isRemote := len(l.members) > 0 && config.OnS3(l.members[0].Name)
	l.prunes = make([]bool, columns)
	for ordinal, s := range spreads {
		kind, column := l.columns.Columns[ordinal].Type.Kind(), &stats.Columns[ordinal]
		isOrdered := kind.Numeric() || kind.Temporal()
		if column.Distinct, column.Width = guessedDistinct, 8; !isOrdered {
			column.Width = guessedWidth
		}
		switch {
		case !s.varies:
			column.Distinct = float64(len(s.constants))
		case s.ranged > 0:
			column.Distinct = s.width()
		case isOrdered:
			column.Distinct = max(float64(stats.Rows)/10, guessedDistinct)
		}
		column.Distinct = min(column.Distinct, float64(stats.Rows))
		dividesFiles := s.ranged >= manyFiles && s.spans/float64(s.ranged) < s.width()/2
		l.prunes[ordinal] = len(s.constants) > 1 || dividesFiles || isRemote && isOrdered
	}
	return stats
}

// extentOf gives a file's rows and bounds, as far as they are known without reading anything.
func (l *listing) extentOf(m *member) (int64, func(ordinal int) props.Bounds) {
	unopened := func(ordinal int) props.Bounds { return m.bounds[ordinal] }
	c := m.content.Load()
	if c == nil || c.layout == nil || len(c.groups) == 0 || m.entry != nil {
		return m.guessedRows, unopened
	}
	positions, err := l.positionsIn(m, c)
	if err != nil {
		return c.rows(), unopened
	}
	return c.rows(), func(ordinal int) props.Bounds {
		all := l.boundsIn(m, c, positions[ordinal], ordinal, c.groups[0])
		for _, group := range c.groups[1:] {
			b := l.boundsIn(m, c, positions[ordinal], ordinal, group)
			all.Constant = all.Constant && b == all
			if !all.Min.IsNull() && !b.Min.IsNull() && schema.Compare(b.Min, all.Min, schema.BytewiseText) < 0 {
				all.Min = b.Min
			}
			if schema.Compare(b.Max, all.Max, schema.BytewiseText) > 0 {
				all.Max = b.Max
			}
		}
		return all
	}
}
