package merge

import (
	"context"
	"errors"
	"slices"
	"strconv"

	"kintsugi/algebra"
	"kintsugi/algebra/functions"
	"kintsugi/rewrite"
	"kintsugi/schema"
)

const (
	// mostForcedKeys bounds a list that a setting asks for, and mostKeys what any reduction holds.
	mostForcedKeys = 200_000
	mostKeys       = 2_000_000
)

// filter is a reduction whose keys are known.
type filter struct {
	algebra.Reduction
	keyType schema.Type
	// keys is in order and without repeats. byShard divides it, where the layout tells where keys lie.
	keys    []schema.Value
	byShard map[int][]schema.Value
	// overflowed says that there were too many keys to keep.
	overflowed bool
}

func (r *run) filters(ctx context.Context, stage *algebra.Stage) ([]*filter, error) {
	filters := make([]*filter, len(stage.Reductions))
	for i, reduction := range stage.Reductions {
		source := r.spools[reduction.From]
		filters[i] = &filter{Reduction: reduction, keyType: source.types[reduction.Column]}
		if err := filters[i].collect(ctx, source); err != nil {
			return nil, err
		}
	}
	return filters, nil
}

var errEnoughKeys = errors.New("too many keys")

func (f *filter) collect(ctx context.Context, source *spool) error {
	seen := map[schema.Value]bool{}
	most := mostKeys
	if f.Method == algebra.ReduceAuto {
		most = int(min(max(f.Domain/2, 100), mostKeys))
	}
	err := source.eachValue(ctx, f.Column, func(v schema.Value) error {
		if v.IsNull() || seen[v] {
			return nil
		}
		v = v.Clone()
		seen[v] = true
		f.keys = append(f.keys, v)
		if len(f.keys) > most {
			return errEnoughKeys
		}
		return nil
	})
	f.overflowed = errors.Is(err, errEnoughKeys)
	if f.overflowed {
		return nil
	}
	slices.SortFunc(f.keys, func(a, b schema.Value) int { return schema.Compare(a, b, f.keyType.Collation) })
	if f.Layout != nil && f.Layout.Routes() {
		f.byShard = map[int][]schema.Value{}
		for _, key := range f.keys {
			for _, shard := range f.Layout.Holding(key) {
				f.byShard[shard] = append(f.byShard[shard], key)
			}
		}
	}
	return err
}

func (f *filter) keysOn(shard int) []schema.Value {
	if f.byShard != nil {
		return f.byShard[shard]
	}
	return f.keys
}

func (f *filter) excludes(shard int) bool { return !f.overflowed && len(f.keysOn(shard)) == 0 }

const unfiltered = "not reduced"

// condition keeps at least the rows whose value is among a shard's keys, and says how.
func (f *filter) condition(value algebra.Expr, dialect *rewrite.Dialect, shard int) (algebra.Expr, string) {
	if f.overflowed {
		return algebra.BoolConst(true), unfiltered
	}
	keys := f.keysOn(shard)
	constant := func(v schema.Value) algebra.Expr { return algebra.NewConst(v, f.keyType) }
	first, last := keys[0], keys[len(keys)-1]
	within := functions.And(functions.Must(">=", value, constant(first)), functions.Must("<=", value, constant(last)))
	kind := f.keyType.Kind()
	isIntegerOrDate := (kind == schema.KindInt || kind == schema.KindDate) && kind == value.Type().Kind() && !first.IsOddDate()
	switch {
	case isIntegerOrDate && f.Method == algebra.ReduceAuto && uint64(last.Int()-first.Int()) < uint64(len(keys))*5/4:
		// The keys have few gaps, so their range keeps hardly more rows.
	case isIntegerOrDate && (f.Method == algebra.ReduceBloom || f.Method == algebra.ReduceAuto && len(keys) > dialect.MostListed):
		return functions.And(within, functions.Bloom(value, keys)), "Bloom filter of " + strconv.Itoa(len(keys)) + " keys"
	case len(keys) <= dialect.MostListed || f.Method != algebra.ReduceAuto && len(keys) <= mostForcedKeys:
		return functions.Among(value, keys, f.keyType), "list of " + strconv.Itoa(len(keys)) + " keys"
	}
	return within, "range of keys"
}

// filtered prints a stage with its reductions filled in. One that the dialect declines is left out.
func filtered(stage *algebra.Stage, dialect *rewrite.Dialect, shard int, filters []*filter) (_ algebra.Fragment, methods []string) {
	if planned, found := stage.Fragments[dialect.Name]; found && len(filters) == 0 {
		return planned, nil
	}
	fragment, err := dialect.OnShard(withFilters(stage.Root, filters, func(f *filter, value algebra.Expr) algebra.Expr {
		cond, method := f.condition(value, dialect, shard)
		methods = append(methods, method)
		return cond
	}), stage.TypedJSON)
	if err != nil {
		methods = []string{unfiltered}
		// This prints, as the stage did with its tests in place.
		whole := withFilters(stage.Root, filters, func(*filter, algebra.Expr) algebra.Expr { return algebra.BoolConst(true) })
		fragment, _ = dialect.OnShard(whole, stage.TypedJSON)
	}
	return fragment, methods
}

func withFilters(r algebra.Rel, filters []*filter, condition func(*filter, algebra.Expr) algebra.Expr) algebra.Rel {
	r = algebra.MapInputs(r, func(input algebra.Rel) algebra.Rel { return withFilters(input, filters, condition) })
	return algebra.MapExprs(r, func(e algebra.Expr) algebra.Expr {
		for _, f := range filters {
			if call, ok := e.(*algebra.Call); ok && call.Fn == f.Test {
				return condition(f, call.Args[0])
			}
		}
		return e
	})
}
