package bind

import (
	"math/rand/v2"
	"slices"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/algebra"
	"kintsugi/algebra/functions"
	"kintsugi/algebra/props"
	"kintsugi/router/parse"
	"kintsugi/schema"
)

// sample binds TABLESAMPLE as a filter on a seeded hash of each row's key. Unlike RAND(), that picks
// the same rows on every engine and each time that a plan reads the table, so any plan for it is right.
func (b *binder) sample(sample *parse.Sample, s *scope) (*tables, error) {
	table, err := b.tableExpr(sample.Table, s, names{})
	if err != nil {
		return nil, err
	}
	if len(table.sources) != 1 || table.sources[0].scan == nil {
		return nil, unsupported("TABLESAMPLE of anything but a stored table", "sample the tables that it reads")
	}
	percent, err := b.constantDouble(sample.Percent, s)
	if err != nil {
		return nil, err
	}
	isDescribed := percent != nil && percent.Value.IsNull() && b.Params == nil && has[*sqlparser.Argument](sample.Percent)
	if !isDescribed && !isBetween(percent, 0, 100) {
		return nil, schema.ErrArguments.Errorf("Incorrect arguments to TABLESAMPLE: it takes a constant percentage from 0 to 100")
	}
	seed, err := b.constantDouble(sample.Seed, s)
	if err != nil {
		return nil, err
	}
	if seed == nil {
		return nil, schema.ErrArguments.Errorf("Incorrect arguments to REPEATABLE: it takes a constant number")
	}
	hash := newRowHash(b, seed.Value)
	kept := hash.call("<", hash.of(keyOf(table.sources[0])), algebra.IntConst(int64(percent.Value.Float()/100*hashPrime)))
	table.rel = algebra.Where(table.rel, kept)
	return table, hash.err
}

// constantDouble binds a number that must be known before the query runs. It returns nil for one that is not.
func (b *binder) constantDouble(e sqlparser.Expr, s *scope) (*algebra.Const, error) {
	f := exprBuilder{b: b}
	value, _ := f.cast(f.keep(b.expr(e, s.nested())), doubleType).(*algebra.Const)
	return value, f.err
}

func isBetween(c *algebra.Const, low, high float64) bool {
	return c != nil && !c.Value.IsNull() && low <= c.Value.Float() && c.Value.Float() <= high
}

// keyOf lists the columns that tell a table's rows apart: those of its primary key, or else all.
func keyOf(table *source) []algebra.Expr {
	stored := table.scan.Table
	values := algebra.Map(table.columns[:len(stored.Columns)], func(c *fromColumn) algebra.Expr { return c.value })
	at := slices.IndexFunc(stored.Indexes, func(index schema.Index) bool { return index.Primary })
	if at < 0 {
		return values
	}
	key := algebra.Pick(values, stored.Indexes[at].Columns)
	if stored.Indexes[at].Local && table.shard != nil {
		key = append(key, table.shard)
	}
	return key
}

// hashPrime is small enough for the product of two remainders to fit a BIGINT.
const hashPrime = 1<<31 - 1

// rowHash builds a hash function at random, out of arithmetic that every engine has.
type rowHash struct {
	exprBuilder
	random *rand.Rand
}

func newRowHash(b *binder, seed schema.Value) *rowHash {
	var state [32]byte
	if seed.IsNull() {
		b.Env.NoteUnrepeatable()
		return &rowHash{exprBuilder{b: b}, rand.New(rand.NewPCG(rand.Uint64(), rand.Uint64()))}
	}
	copy(state[:], schema.AppendKey(nil, seed, 0))
	return &rowHash{exprBuilder{b: b}, rand.New(rand.NewChaCha8(state))}
}

// of is spread evenly from 0 up to hashPrime. For integers it is a polynomial of the third degree, under which
// any four keys are independent (Wegman and Carter, 1981). That costs far less than a digest.
func (h *rowHash) of(key []algebra.Expr) algebra.Expr {
	x := h.combine(key)
	if !algebra.All(key, isInteger) {
		return h.reduce(functions.Digest(x))
	}
	const degree = 3
	hash := h.coefficient()
	for range degree {
		hash = h.reduce(h.call("+", h.call("*", hash, x), h.coefficient()))
	}
	return h.call("abs", hash)
}

// combine makes one remainder of several values. It halves them, so that a wide table gives no deep expression.
func (h *rowHash) combine(values []algebra.Expr) algebra.Expr {
	if half := len(values) / 2; half > 0 {
		return h.reduce(h.call("+", h.call("*", h.combine(values[:half]), h.coefficient()), h.combine(values[half:])))
	}
	value := values[0]
	if value.Type().Kind() == schema.KindText {
		value = props.Spelling(value)
	}
	if !isInteger(value) {
		value = functions.Digest(value)
	}
	remainder := h.cast(h.reduce(value), schema.Type{Base: schema.BigInt})
	if !values[0].Type().NotNull {
		remainder = h.call("coalesce", remainder, h.coefficient())
	}
	return h.reduce(h.call("+", remainder, h.coefficient()))
}

func (h *rowHash) coefficient() algebra.Expr {
	return algebra.IntConst(1 + h.random.Int64N(hashPrime-1))
}

func (h *rowHash) reduce(e algebra.Expr) algebra.Expr {
	return h.call("%", e, algebra.IntConst(hashPrime))
}

func isInteger(e algebra.Expr) bool {
	kind := e.Type().Kind()
	return kind == schema.KindInt || kind == schema.KindUint
}
