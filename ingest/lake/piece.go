package lake

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"kintsugi/algebra"
	"kintsugi/backends/parquet"
	"kintsugi/rewrite"
)

// rowNumber is the ordinal under which a row's position in its file is read.
const rowNumber = -1

// piece is a Parquet file on disk that has the wanted rows of a member.
type piece struct {
	*member
	path string
	// copy is nil where that is the member's own file.
	copy *localCopy
	// shape is equal for pieces whose files have the same columns.
	shape string
	// values has the SQL for each wanted column, or "" for one that is the member's given value.
	values []string
	// The piece has so many rows, from so many of the member's row groups.
	rows            int64
	groups, skipped int
	converted       bool
}

// prepare returns nil for a file without a wanted row.
func (l *listing) prepare(ctx context.Context, r request, m *member, ordinals []int) (*piece, error) {
	if m.entry != nil && m.entry.Unsupported != nil {
		return nil, m.entry.Unsupported
	}
	if err := m.turn.take(ctx); err != nil {
		return nil, err
	}
	defer m.turn.leave()
	c, err := l.open(ctx, m.file)
	switch {
	case err != nil:
		return nil, err
	case c.fault != nil:
		return nil, c.fault
	case c.layout == nil:
		return l.convertWhole(ctx, m, ordinals)
	}
	positions, err := l.positionsIn(m, c)
	if err != nil {
		return nil, err
	}
	for _, ordinal := range ordinals {
		if ordinal != rowNumber && positions[ordinal] < 0 && m.given[ordinal].IsNull() && l.columns.Columns[ordinal].Type.NotNull {
			return nil, fmt.Errorf("it has no value for column %s, which cannot be NULL", l.columns.Columns[ordinal].Name)
		}
	}
	groups := l.groupsFor(r, m, c, positions)
	if groups == nil {
		return nil, nil
	}
	if slices.Contains(ordinals, rowNumber) {
		groups = c.allGroups()[:slices.Max(groups)+1]
	}
	if p, err := l.readDirectly(ctx, m, c, positions, ordinals, groups); p != nil || err != nil {
		return p, err
	}
	return l.convertFields(ctx, m, c, positions, ordinals)
}

// fieldsFor lists those of some columns that a file has.
func fieldsFor(positions, ordinals []int) []int {
	return slices.DeleteFunc(slices.Clone(ordinals), func(ordinal int) bool { return ordinal == rowNumber || positions[ordinal] < 0 })
}

// readDirectly returns nil where the fields need converting.
func (l *listing) readDirectly(ctx context.Context, m *member, c *content, positions, ordinals, groups []int) (*piece, error) {
	own := fieldsFor(positions, ordinals)
	sourceOf := func(ordinal int) string { return rewrite.DuckDB.Identifier(c.layout.fields[positions[ordinal]].Name) }
	forms, ok := l.directForms(m, c, positions, own, sourceOf)
	if !ok {
		return nil, nil
	}
	p := &piece{member: m, path: m.Name, shape: c.layout.digest, groups: len(groups), skipped: len(c.groups) - len(groups)}
	for _, number := range groups {
		p.rows += c.groups[number].Rows
	}
	// The engine skips row groups by itself, but not by a value that it has to compute.
	const sparedForEachRead = 3
	isOpaque := slices.ContainsFunc(forms, func(form directForm) bool { return form.opaque })
	key := fmt.Sprint(m.Object)
	if !c.inPlace || isOpaque && p.skipped >= sparedForEachRead*p.groups {
		sourceOf = func(ordinal int) string { return "f" + strconv.Itoa(positions[ordinal]) }
		forms, _ = l.directForms(m, c, positions, own, sourceOf)
		wanted := parquet.Selection{Columns: algebra.Pick(positions, own), Names: algebra.Map(own, sourceOf), Groups: groups}
		key = fmt.Sprint(m.Object, wanted)
		var err error
		p.copy, err = l.lake.copies.get(key, func(path string) (int64, error) {
			return p.rows, parquet.Extract(ctx, l.store, m.Object, wanted, path)
		})
		if err != nil {
			return nil, err
		}
		p.path, p.shape = p.copy.path, fmt.Sprint(p.shape, wanted.Columns)
	}
	var checks []string
	for _, form := range forms {
		checks = append(checks, form.checks...)
	}
	if passes, err := l.lake.passes(ctx, key, p.path, checks); !passes || err != nil {
		p.release(l.lake)
		return nil, err
	}
	p.values = valuesOf(ordinals, own, func(i int) string { return forms[i].value })
	return p, nil
}

func (l *listing) directForms(m *member, c *content, positions, own []int, sourceOf func(ordinal int) string) ([]directForm, bool) {
	forms := make([]directForm, len(own))
	for i, ordinal := range own {
		var ok bool
		to := l.columns.Columns[ordinal].Type
		if forms[i], ok = l.directFormOf(c, positions[ordinal], sourceOf(ordinal), to); !ok {
			return nil, false
		}
		if value, promised := l.promised(m, ordinal); promised {
			forms[i].checks = append(forms[i].checks, "TRY("+forms[i].value+") IS NOT DISTINCT FROM "+literal(value, to))
		}
	}
	return forms, true
}

// valuesOf gives a piece's values. ValueOf takes a position in own, which lists the columns that its file has.
func valuesOf(ordinals, own []int, valueOf func(int) string) []string {
	return algebra.Map(ordinals, func(ordinal int) string {
		if ordinal == rowNumber {
			return rowInFile
		}
		if at := slices.Index(own, ordinal); at >= 0 {
			return valueOf(at)
		}
		return ""
	})
}

func (p *piece) release(l *Lake) {
	if p.copy != nil {
		l.copies.release(p.copy)
	}
}

type verdictKey struct{ content, check string }

// passes reports whether no row of a file fails any check. Each is run once for the content that a key stands for.
func (l *Lake) passes(ctx context.Context, key, path string, checks []string) (bool, error) {
	var open []string
	for _, check := range checks {
		if passed, known := l.verdicts.Get(verdictKey{key, check}); !known {
			open = append(open, check)
		} else if !passed {
			return false, nil
		}
	}
	if open == nil {
		return true, nil
	}
	items := algebra.Map(open, func(check string) string { return "CAST(bool_and(" + check + ") AS VARCHAR)" })
	rows, err := l.texts(ctx, "SELECT "+strings.Join(items, ", ")+" FROM "+readParquet(path), len(open))
	if err != nil {
		return false, err
	}
	for i, check := range open {
		l.verdicts.Add(verdictKey{key, check}, rows[0][i] != "false")
	}
	return !slices.Contains(rows[0], "false"), nil
}
