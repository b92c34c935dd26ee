package plan

import (
	"math"
	"math/big"
	"slices"

	"kintsugi/algebra"
	"kintsugi/algebra/functions"
	"kintsugi/schema"
)

// No two engines convert or refuse a value alike. So a shard is given each new value in the form that the column stores,
// and conditions under which it fits the column. A row that fails them is left to the router, which gives MySQL's error.

// longestPushedConstant keeps a statement, which spells each new value more than once, well within a packet.
const longestPushedConstant = 16 << 10

// statement is the mutation as a shard runs it, and the conditions under which a row's new values fit. It is nil where there is none.
func (t *tableRows) statement() (m *algebra.Mutation, fits []algebra.Expr) {
	if t.mutation.Kind == algebra.Delete {
		return t.deletion(), nil
	}
	m = t.mutation.Over(nil)
	m.Set = nil
	s := &storer{Storing: t.storing}
	values := make([]algebra.Expr, len(m.Old))
	for _, a := range t.mutation.Set {
		values[a.Ordinal] = s.stored(s.withoutStores(t.inline(a.Value)), m.Table.Columns[a.Ordinal].Type, a.InUTC)
	}
	var changes []algebra.Expr
	for _, ordinal := range algebra.ChangedBy(m.Table, t.mutation.Set) {
		column := m.Table.Columns[ordinal]
		if s.declined || !updatesInPlace(t.mutation, ordinal) {
			return nil, nil
		}
		if values[ordinal] == nil {
			values[ordinal] = algebra.NewConst(t.storing.CurrentTimestamp(column.Type), column.Type)
		} else {
			changes = append(changes, s.differs(m.Old[ordinal], values[ordinal]))
		}
		m.Set = append(m.Set, algebra.Assignment{Ordinal: ordinal, Value: values[ordinal], InUTC: true})
	}
	if s.declined || len(changes) == 0 {
		return nil, nil
	}
	m.Input = algebra.Where(t.scan, append(slices.Clone(t.conds), functions.Or(changes...))...)
	return m, s.fits
}

// updatesInPlace reports whether a column can change with no more than its own row knowing of it.
func updatesInPlace(m *algebra.Mutation, ordinal int) bool {
	column := m.Table.Columns[ordinal]
	for _, native := range column.Native {
		if native.Cast {
			return false
		}
	}
	inKey := slices.ContainsFunc(m.Table.Indexes, func(index schema.Index) bool {
		return (index.Unique || index.Local) && slices.Contains(index.Columns, ordinal)
	})
	needsRouter := column.AutoIncrement || column.IsGenerated() || column.Watched || column.FreeScale || column.Foreign != nil
	return !inKey && ordinal != m.Layout.Key && !needsRouter
}

// storer gives values the form in which their columns store them.
type storer struct {
	schema.Storing
	fits []algebra.Expr
	// declined says that only the router can convert some value.
	declined bool
}

func (s *storer) decline(value algebra.Expr) algebra.Expr {
	s.declined = true
	return value
}

// withoutStores spells out the conversions of the values that earlier assignments have stored.
func (s *storer) withoutStores(e algebra.Expr) algebra.Expr {
	return algebra.Replace(e, func(part algebra.Expr) algebra.Expr {
		store := algebra.CallOf(part, "store")
		if store == nil {
			return nil
		}
		if store.T.Unsigned {
			return s.decline(part) // Its working form is signed, and would give other results below zero.
		}
		return s.stored(s.withoutStores(store.Args[0]), store.T, true)
	})
}

func (s *storer) stored(value algebra.Expr, to schema.Type, inUTC bool) algebra.Expr {
	from := value.Type()
	if to.Kind() == schema.KindJSON {
		return s.decline(value) // Documents that are equal may still differ.
	}
	if c, ok := value.(*algebra.Const); ok {
		stored, err := s.For(inUTC).Assign(c.Value, from, to)
		if err != nil || len(stored.Text()) > longestPushedConstant {
			return s.decline(value)
		}
		return algebra.NewConst(stored, to)
	}
	if to.NotNull && !from.NotNull {
		s.fits = append(s.fits, functions.Must("is not null", value))
	}
	switch {
	case to.Kind().Exact() && from.Kind().Exact() && to.Base != schema.Bit && to.Base != schema.Year && from.Base != schema.Bit:
		return s.storedNumber(value, to)
	case to.Base == schema.Double && from.Base == schema.Double && !to.Display.Fixed && !from.Display.Fixed && !to.Unsigned:
	case to.Kind() == schema.KindText && from.Kind() == schema.KindText && from.Collation == to.Collation:
		return s.storedText(value, to)
	case to.Base == schema.Timestamp && !inUTC:
		return s.decline(value)
	case to.Kind().Temporal() && to.Base == from.Base && from.Scale <= to.Scale && !from.OddDates:
	default:
		return s.decline(value)
	}
	return value
}

// require adds a condition on a value, which NULL passes.
func (s *storer) require(value, cond algebra.Expr) {
	if !value.Type().NotNull {
		cond = functions.Or(functions.Must("is null", value), cond)
	}
	s.fits = append(s.fits, cond)
}

func (s *storer) storedNumber(value algebra.Expr, to schema.Type) algebra.Expr {
	from := value.Type()
	if to.Base != schema.BigInt || to.Kind() != from.Kind() {
		low, high := boundsOf(to)
		s.require(value, functions.And(functions.Must(">=", value, low), functions.Must("<=", value, high)))
	}
	if from.Kind() == to.Kind() && from.Scale == to.Scale {
		return value
	}
	if to.Base != schema.Decimal {
		to = schema.Type{Base: schema.BigInt, Unsigned: to.Kind() == schema.KindUint}
	}
	return s.cast(value, to)
}

// boundsOf gives the least and the greatest value of an integer or decimal type.
func boundsOf(t schema.Type) (low, high *algebra.Const) {
	if t.Base == schema.Decimal {
		most := new(big.Int).Sub(schema.Pow10(t.Length), big.NewInt(1))
		least := new(big.Int)
		if !t.Unsigned {
			least.Neg(most)
		}
		// Both have no more digits than the column, so they fit a value.
		lowest, _ := schema.BigDecimalValue(least, t.Scale)
		highest, _ := schema.BigDecimalValue(most, t.Scale)
		typ := schema.DecimalType(t.Length, t.Scale)
		return algebra.NewConst(lowest, typ), algebra.NewConst(highest, typ)
	}
	unused := 0
	if t.Base != schema.BigInt {
		unused = 64 - 8*int(t.Base-schema.TinyInt+1)
	}
	switch {
	case !t.Unsigned:
		return algebra.IntConst(math.MinInt64 >> unused), algebra.IntConst(math.MaxInt64 >> unused)
	case t.Base != schema.BigInt:
		return algebra.IntConst(0), algebra.IntConst(math.MaxInt64 >> (unused - 1))
	}
	return algebra.IntConst(0), algebra.NewConst(schema.UintValue(math.MaxUint64), schema.Type{Base: schema.BigInt, Unsigned: true})
}

func (s *storer) storedText(value algebra.Expr, to schema.Type) algebra.Expr {
	switch to.Base {
	case schema.Char, schema.Enum, schema.Set:
		return s.decline(value)
	case schema.VarChar:
		s.require(value, functions.Must("<=", functions.Must("char_length", value), algebra.IntConst(int64(to.Length))))
	default:
		s.require(value, functions.Must("<=", functions.Must("length", value), algebra.IntConst(to.Base.ByteLimit())))
	}
	return value
}

func (s *storer) cast(value algebra.Expr, to schema.Type) algebra.Expr {
	cast, err := functions.Cast(&functions.Env{Collation: schema.DefaultCollation}, value, to)
	if err != nil {
		return s.decline(value)
	}
	return cast
}

// differs is the condition that a new value is not the stored one, byte for byte.
func (s *storer) differs(old, value algebra.Expr) algebra.Expr {
	if c, ok := value.(*algebra.Const); ok && c.Value.IsNull() {
		return functions.Must("is not null", old)
	}
	switch old.Type().Kind() {
	case schema.KindText:
		bytes := schema.Type{Base: schema.VarBinary}
		old, value = s.cast(old, bytes), s.cast(value, bytes)
	case schema.KindFloat:
		// No comparison tells 0 from -0.
		zero := algebra.NewConst(schema.FloatValue(0), schema.Type{Base: schema.Double})
		s.fits = append(s.fits, functions.Must("not", functions.And(functions.Must("<=>", old, zero), functions.Must("<=>", value, zero))))
	}
	return functions.Must("not", functions.Must("<=>", old, value))
}
