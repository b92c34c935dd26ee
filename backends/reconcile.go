package backends

import (
	"cmp"
	"fmt"
	"slices"

	"kintsugi/rewrite"
	"kintsugi/schema"
)

// Found is one shard's description of a table.
type Found struct {
	Shard   string
	Dialect *rewrite.Dialect
	Table   *schema.Table
}

// Reconcile merges the descriptions of one adopted table. Shards of one engine must agree on all
// but collations and NULLs. Across engines, a column takes a type that holds the values of each.
// MySQL's shards come first in settling names, column order and collations. Rows is the sum of the estimates.
func Reconcile(found []Found) (*schema.Table, error) {
	found = slices.Clone(found)
	slices.SortStableFunc(found, func(a, b Found) int { return cmp.Compare(a.rank(), b.rank()) })
	unreadable := keepCommonColumns(found)
	first := found[0]
	merged := *first.Table
	merged.Adopted, merged.Rows, merged.NativeNames = true, 0, nil
	merged.Unreadable = unreadable
	for _, f := range found {
		if f.Table.Fault != "" {
			fault := schema.ErrUnsupported.Confidential("kintsugi check tells why", f.Table.Fault)
			return nil, schema.ErrUnsupported.Errorf("table %s on shard %s cannot be read: %v", f.Table.Name, f.Shard, fault)
		}
		if peer := firstOfEngine(found, f.Dialect.Engine); peer.Table.Name != f.Table.Name && !f.Table.AnyCaseName {
			return nil, disagreement(peer, f, "its name is %s on the first and %s on the second", peer.Table.Name, f.Table.Name)
		}
		if f.Table.Name != merged.Name && !f.Table.AnyCaseName {
			merged.NativeNames = with(merged.NativeNames, f.Dialect.Engine, f.Table.Name)
		}
		merged.Unwritable = cmp.Or(merged.Unwritable, f.Table.Unwritable)
		merged.Rows += f.Table.Rows
		merged.View = merged.View || f.Table.View
	}
	for _, column := range unreadable {
		if len(first.Table.Columns) == 0 {
			return nil, schema.ErrUnknown.Errorf("table %s has no column that can be read: for %s, %s", merged.Name, column.Name, column.Reason)
		}
		// A row that is replaced or moved would lose its value there.
		merged.Unwritable = cmp.Or(merged.Unwritable, "its column "+column.Name+" cannot be read: "+column.Reason)
	}
	merged.Columns = make([]schema.Column, len(first.Table.Columns))
	for i, column := range first.Table.Columns {
		var err error
		if merged.Columns[i], err = reconcileColumn(found, column); err != nil {
			return nil, err
		}
		stores := func(f Found) bool { return !f.column(column.Name).Generated }
		if merged.Columns[i].Generated && slices.ContainsFunc(found, stores) {
			merged.Unwritable = "its column " + column.Name + " is generated on some shards only; alter it so that they match"
		}
	}
	merged.Indexes = slices.Clone(merged.Indexes)
	for i, index := range merged.Indexes {
		merged.Indexes[i].Local = index.Unique && !enforcedAlike(found, &merged, index)
	}
	merged.OtherKeys = slices.Clone(merged.OtherKeys)
	for i := range merged.OtherKeys {
		reconcileFullTextKey(found, &merged, &merged.OtherKeys[i])
	}
	return &merged, nil
}

// reconcileFullTextKey lets a search use the shards' own keys only if all that could have one do.
func reconcileFullTextKey(found []Found, merged *schema.Table, key *schema.Index) {
	for _, f := range found {
		if f.Dialect.Engine != schema.MySQL {
			continue
		}
		ordinals := make([]int, len(key.Columns))
		for i, ordinal := range key.Columns {
			ordinals[i] = f.Table.Ordinal(merged.Columns[ordinal].Name)
		}
		if own := f.Table.FullTextKey(ordinals); own != nil {
			key.Parser, key.Fault = cmp.Or(key.Parser, own.Parser), cmp.Or(key.Fault, own.Fault)
		} else {
			key.OnShards = false
		}
	}
}

// rank puts MySQL first, and there a server that keeps the letter case of a table's name.
func (f Found) rank() int {
	if f.Table.AnyCaseName {
		return 2*int(f.Dialect.Engine) + 1
	}
	return 2 * int(f.Dialect.Engine)
}

func with[V any](m map[string]V, engine schema.Engine, v V) map[string]V {
	if m == nil {
		m = map[string]V{}
	}
	m[engine.String()] = v
	return m
}

func firstOfEngine(found []Found, engine schema.Engine) Found {
	return found[slices.IndexFunc(found, func(f Found) bool { return f.Dialect.Engine == engine })]
}

func (f Found) column(name string) schema.Column { return f.Table.Columns[f.Table.Ordinal(name)] }

func disagreement(a, b Found, format string, args ...any) error {
	return schema.ErrUnknown.Errorf("shards %s and %s disagree on table %s: %s; alter it so that they match",
		a.Shard, b.Shard, a.Table.Name, fmt.Sprintf(format, args...))
}

func reconcileColumn(found []Found, merged schema.Column) (schema.Column, error) {
	merged.Native = nil
	for _, f := range found {
		column, peer := f.column(merged.Name), firstOfEngine(found, f.Dialect.Engine)
		other := peer.column(merged.Name)
		differ := func(a Found) error {
			return disagreement(a, f, "column %s is %s on %s and %s on %s", merged.Name, a.column(merged.Name).Type, a.Shard, column.Type, f.Shard)
		}
		if column.Type.String() != other.Type.String() && (!column.FreeScale || !other.FreeScale) {
			return merged, differ(peer)
		}
		if !f.Dialect.IgnoresColumnCase && column.Name != other.Name {
			return merged, disagreement(peer, f, "a column is spelled %s and %s", other.Name, column.Name)
		}
		wide, ok := widen(merged.Type, column.Type, column.FreeScale)
		if !ok {
			return merged, differ(found[0])
		}
		merged.Type = wide
		merged.FreeScale = merged.FreeScale || column.FreeScale
		merged.MixedCollation = merged.MixedCollation || column.MixedCollation || column.Type.Collation != wide.Collation
		merged.Invisible = merged.Invisible || column.Invisible
		merged.Generated = merged.Generated || column.Generated
		// Where MySQL has the column too, it is text.
		if found[0].Dialect.Engine == f.Dialect.Engine && column.Foreign != nil && (merged.Foreign == nil || column.Foreign.Level < merged.Foreign.Level) {
			merged.Foreign = column.Foreign
		}
	}
	for _, f := range found {
		column, native := f.column(merged.Name), merged.Native[f.Dialect.Engine.String()]
		native.Cast = native.Cast || column.Native[f.Dialect.Engine.String()].Cast || f.Dialect.NeedsCast(column.Type, merged.Type)
		native.Printed = native.Printed || column.Native[f.Dialect.Engine.String()].Printed
		if column.Name != merged.Name {
			native.Name = column.Name
		}
		if kind := merged.Type.Kind(); f.Dialect.HoldsOddDates && (kind == schema.KindDate || kind == schema.KindDateTime) {
			merged.Type.OddDates = true
		}
		if native != (schema.Native{}) {
			merged.Native = with(merged.Native, f.Dialect.Engine, native)
		}
	}
	return merged, nil
}

// widen finds a type that holds the values of both, as near to the first as may be.
func widen(a, b schema.Type, freeScale bool) (schema.Type, bool) {
	a.NotNull = a.NotNull && b.NotNull
	wide := a
	switch ka, kb := a.Kind(), b.Kind(); {
	case a.String() == b.String():
	case ka == schema.KindInt && kb == schema.KindInt:
		wide = widenInteger(a, b)
	case ka.Exact() && kb.Exact():
		scale := max(a.Scale, b.Scale)
		wide = schema.DecimalType(max(a.Digits()-a.Scale, b.Digits()-b.Scale)+scale, scale)
		if freeScale {
			wide.Length = schema.MaxDigits
		}
	case ka != kb:
		return a, false
	case ka == schema.KindFloat && a.Base == b.Base:
		wide.Unsigned = a.Unsigned && b.Unsigned
	case ka == schema.KindFloat:
		wide = schema.Type{Base: schema.Double}
	case ka == schema.KindText, ka == schema.KindBytes:
		wide = widenString(a, b)
	default:
		wide.Scale = max(a.Scale, b.Scale)
	}
	wide.NotNull, wide.Display = a.NotNull, a.Display
	return wide, true
}

func widenInteger(a, b schema.Type) schema.Type {
	signed := func(t schema.Type) schema.Base {
		switch {
		case t.Base == schema.Year:
			return schema.SmallInt
		case t.Unsigned:
			return t.Base + 1
		}
		return t.Base
	}
	return schema.Type{Base: max(signed(a), signed(b))}
}

func widenString(a, b schema.Type) schema.Type {
	bounded := func(t schema.Type) bool {
		return slices.Contains([]schema.Base{schema.Char, schema.VarChar, schema.Enum, schema.Binary, schema.VarBinary}, t.Base)
	}
	short, long := schema.VarChar, schema.LongText
	if a.Kind() == schema.KindBytes {
		short, long = schema.VarBinary, schema.LongBlob
	}
	if bounded(a) && bounded(b) {
		return schema.Type{Base: short, Length: max(a.Length, b.Length), Collation: a.Collation}
	}
	return schema.Type{Base: long, Length: max(a.Length, b.Length), Collation: a.Collation}
}

// enforcedAlike reports whether every shard has the unique key, and compares its columns in the same way.
func enforcedAlike(found []Found, merged *schema.Table, key schema.Index) bool {
	if slices.ContainsFunc(key.Columns, func(ordinal int) bool { return merged.Columns[ordinal].MixedCollation }) {
		return false
	}
	for _, f := range found {
		implies := func(index schema.Index) bool {
			return index.Unique && !index.Local && !slices.ContainsFunc(index.Columns, func(ordinal int) bool {
				return !slices.Contains(key.Columns, merged.Ordinal(f.Table.Columns[ordinal].Name))
			})
		}
		if !slices.ContainsFunc(f.Table.Indexes, implies) {
			return false
		}
	}
	return true
}
