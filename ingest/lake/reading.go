package lake

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"kintsugi/algebra"
	"kintsugi/backends/storage"
	"kintsugi/merge"
	"kintsugi/rewrite"
	"kintsugi/schema"
)

// reading implements merge.FileReading.
type reading struct {
	*listing
	query string
	// pieces has all that the query reads, files of deletes too.
	pieces []*piece
}

// Read implements merge.Files.
func (l *listing) Read(ctx context.Context, scan *algebra.Scan, conds []algebra.Expr, limit int64) (merge.FileReading, error) {
	wanted, r := request{Scan: scan, conds: conds}, &reading{listing: l}
	members := slices.DeleteFunc(slices.Clone(l.members), func(m *member) bool { return !wanted.mayBeIn(m) || !l.mayBeInBucket(wanted, m) })
	queries, err := r.readMembers(ctx, wanted, members, limit)
	if err != nil {
		r.Close()
		return nil, l.failure(ctx, err)
	}
	if queries == nil {
		queries = []string{l.noRows(scan.Ordinals)}
	}
	r.query = "(" + selectFrom(algebra.Map(scan.Ordinals, func(ordinal int) string {
		return aliasOf(ordinal) + " AS " + rewrite.DuckDB.Identifier(l.columns.Columns[ordinal].Name)
	}), "("+unionAll(queries)+")") + ")"
	return r, nil
}

// readMembers gives queries whose union has the rows.
func (r *reading) readMembers(ctx context.Context, wanted request, members []*member, limit int64) (queries []string, err error) {
	whole, touched, deletes := r.splitByDeletes(members)
	pieces, isEnough, err := r.prepareFirst(ctx, wanted, whole, limit)
	if err != nil {
		return nil, err
	}
	if len(pieces) > 0 {
		queries = append(queries, r.unite(pieces, wanted.Ordinals))
	}
	if isEnough {
		return queries, nil
	}
	rest, err := r.withoutDeleted(ctx, wanted, touched, deletes)
	return append(queries, rest...), err
}

// prepareFirst stops once it has as many rows as a limit asks for, and reports that.
func (r *reading) prepareFirst(ctx context.Context, wanted request, members []*member, limit int64) ([]*piece, bool, error) {
	if limit == algebra.NoLimit {
		pieces, err := r.prepareAll(ctx, wanted, members, wanted.Ordinals)
		return pieces, false, err
	}
	var pieces []*piece
	for wanted.enough = limit; wanted.enough > 0 && len(members) > 0; members = members[1:] {
		next, err := r.prepareAll(ctx, wanted, members[:1], wanted.Ordinals)
		if err != nil {
			return nil, false, err
		}
		for _, p := range next {
			pieces, wanted.enough = append(pieces, p), wanted.enough-p.rows
		}
	}
	return pieces, wanted.enough <= 0, nil
}

// prepareAll leaves out the members that turn out to have no wanted row.
func (r *reading) prepareAll(ctx context.Context, wanted request, members []*member, ordinals []int) ([]*piece, error) {
	pieces := make([]*piece, len(members))
	err := r.sideBySide(ctx, len(members), func(ctx context.Context, i int) (err error) {
		pieces[i], err = r.prepare(ctx, wanted, members[i], ordinals)
		return members[i].named(err)
	})
	pieces = slices.DeleteFunc(pieces, func(p *piece) bool { return p == nil })
	r.pieces = append(r.pieces, pieces...)
	return pieces, err
}

func (r *reading) Query() string { return r.query }

func (r *reading) Summary() string {
	var files, deletes, converted, groups, skipped int
	for _, p := range r.pieces {
		if p.entry != nil && p.entry.Deletes() {
			deletes++
			continue
		}
		files, groups, skipped = files+1, groups+p.groups, skipped+p.skipped
		if p.converted {
			converted++
		}
	}
	summary := fmt.Sprintf("%s: %d of %d files", r.Name, files, len(r.members))
	if skipped > 0 {
		summary += fmt.Sprintf(", %d of their %d row groups", groups, groups+skipped)
	}
	if converted > 0 {
		summary += fmt.Sprintf(", %d converted", converted)
	}
	if deletes > 0 {
		summary += fmt.Sprintf(", %d of deletes", deletes)
	}
	return summary
}

func (r *reading) Check(ctx context.Context, failure error) error {
	if ctx.Err() != nil {
		return nil
	}
	for _, p := range r.pieces {
		if p.copy == nil {
			if err := (storage.Disk{}).Confirm(ctx, p.Object); err != nil {
				return r.failure(ctx, err)
			}
		}
	}
	if !schema.HasCode(failure, schema.ErrUnknown) {
		return nil
	}
	// The engine does not always say in which file a page is damaged, so each is read alone.
	return r.failure(ctx, r.sideBySide(ctx, len(r.pieces), func(ctx context.Context, i int) error {
		p := r.pieces[i]
		values := slices.DeleteFunc(slices.Clone(p.values), func(value string) bool { return value == "" })
		if p.converted || len(values) == 0 {
			return nil
		}
		_, err := r.lake.texts(ctx, "SELECT CAST(max(hash("+strings.Join(values, ", ")+")) AS VARCHAR) FROM "+readParquet(p.path), 1)
		return p.named(err)
	}))
}

func (r *reading) Close() {
	for _, p := range r.pieces {
		p.release(r.lake)
	}
	r.pieces = nil
}
