package functions

import (
	"encoding/binary"
	"math"
	"slices"
	"strings"

	"kintsugi/algebra"
	"kintsugi/schema"
	"kintsugi/schema/fulltext"
)

// The functions behind MATCH … AGAINST.
const (
	// MatchFunction and RelevanceFunction take the two constants of a Search, and end with the key's columns.
	MatchFunction     = "match"
	RelevanceFunction = "relevance"
	// RaritiesFunction is the name of Search.Rarities.
	RaritiesFunction = "search rarities"
	// TextIndexFunction is the name of InTextIndex, which each dialect prints itself.
	TextIndexFunction = "in text index"
)

var packedType = schema.Type{Base: schema.LongBlob, NotNull: true}

// Search is an AGAINST, for columns of one collation.
type Search struct {
	*fulltext.Search
	key searchKey
}

type searchKey struct {
	text      string
	boolean   bool
	collation schema.Collation
}

var searches memo[searchKey, *fulltext.Search]

// NewSearch reads the text of an AGAINST.
func NewSearch(text string, boolean bool, collation schema.Collation) (Search, error) {
	key := searchKey{text, boolean, collation}
	parsed, err := searches.get(key, len(text), func() (*fulltext.Search, error) { return fulltext.For(collation).Parse(text, boolean) })
	return Search{parsed, key}, err
}

// SameAs reports whether two searches are written alike.
func (s Search) SameAs(other Search) bool { return s.key == other.key }

func searchIn(call *algebra.Call, args []schema.Value) (Search, error) {
	return NewSearch(args[0].Text(), args[1].Int() != 0, call.Args[0].Type().Collation)
}

// SearchOf takes apart a call that Search.Finds has made.
func SearchOf(match *algebra.Call) (search Search, texts []algebra.Expr) {
	constants := algebra.Map(match.Args[:2], func(e algebra.Expr) schema.Value { return e.(*algebra.Const).Value })
	search, _ = searchIn(match, constants) // It was read when the call was made.
	return search, match.Args[2:]
}

func (s Search) call(name string, t schema.Type, args ...algebra.Expr) algebra.Expr {
	constants := []algebra.Expr{algebra.TextConst(s.key.text, s.key.collation), algebra.BoolConst(s.key.boolean)}
	return table[name].call(t, slices.Concat(constants, args)...)
}

// Finds is true for the rows that the search finds.
func (s Search) Finds(texts []algebra.Expr) algebra.Expr {
	return s.call(MatchFunction, nullLike(boolType), texts...)
}

// Relevance is a row's score, given the Rarities of its table.
func (s Search) Relevance(rarities algebra.Expr, texts []algebra.Expr) algebra.Expr {
	return s.call(RelevanceFunction, doubleType, append([]algebra.Expr{rarities}, texts...)...)
}

// Rank orders the rows as their Relevance does. With one word, that needs no counts of the table: its rarity scales all scores alike.
func (s Search) Rank(relevance algebra.Expr, texts []algebra.Expr) algebra.Expr {
	if len(s.Lookups()) > 1 || s.IsBiased() {
		return relevance
	}
	return s.Relevance(algebra.NewConst(packRarities([]float64{1}), packedType), texts)
}

// Counts packs what a row adds to the counts of its table. CountAt reads one of them.
func (s Search) Counts(texts []algebra.Expr) algebra.Expr {
	return s.call("search counts", packedType, texts...)
}

// CountAt unpacks one of Search.Counts.
func CountAt(counts algebra.Expr, place int) algebra.Expr {
	return table["search count"].call(nullLike(signedType), counts, algebra.IntConst(int64(place)))
}

// Rarities packs what the ranking needs of a table, from the number of its rows and the sums of their Counts.
func (s Search) Rarities(rows algebra.Expr, sums []algebra.Expr) algebra.Expr {
	integers := algebra.Map(sums, func(sum algebra.Expr) algebra.Expr { return castNumber(sum, signedType) })
	return s.call(RaritiesFunction, packedType, append([]algebra.Expr{rows}, integers...)...)
}

// HasTerms tests the hidden column of a full-text key, without its index.
func HasTerms(terms algebra.Expr, probe fulltext.Probe) algebra.Expr {
	return table["has terms"].call(nullLike(boolType, terms), probeConst(probe), terms)
}

// InTextIndex lets a shard skip the rows that its index on these columns rules out. It may be true for any other row.
func InTextIndex(columns []algebra.Expr, probe fulltext.Probe) algebra.Expr {
	return table[TextIndexFunction].call(nullLike(boolType), append([]algebra.Expr{probeConst(probe)}, columns...)...)
}

func probeConst(probe fulltext.Probe) algebra.Expr {
	return algebra.TextConst(probe.String(), schema.BytewiseText)
}

// ProbeOf gives the probe of a HasTerms or an InTextIndex.
func ProbeOf(call *algebra.Call) fulltext.Probe {
	return fulltext.ReadProbe(call.Args[0].(*algebra.Const).Value.Text())
}

// WithMatch spells a test of a Relevance so that an index can serve it. A row with a score is one that the search finds.
// Any other condition is returned as it is.
func WithMatch(cond algebra.Expr) algebra.Expr {
	test, ok := cond.(*algebra.Call)
	if !ok || len(test.Args) != 2 {
		return cond
	}
	at := slices.IndexFunc(test.Args, func(e algebra.Expr) bool { return algebra.CallOf(e, RelevanceFunction) != nil })
	if at < 0 {
		return cond
	}
	bound, isConstant := constantValue(test.Args[1-at])
	if !isConstant || !slices.Contains([]string{"=", "<>", "<", "<=", ">", ">="}, test.Fn.Name) {
		return cond
	}
	holdsAt := func(score float64) bool {
		values := []schema.Value{bound, bound}
		values[at] = schema.FloatValue(score)
		v, err := Apply(test, values)
		return err == nil && !v.IsNull() && v.Int() != 0
	}
	if bound.IsNull() || holdsAt(0) {
		return cond
	}
	relevance := test.Args[at].(*algebra.Call)
	search, _ := SearchOf(relevance)
	finds := search.Finds(relevance.Args[3:])
	if !search.IsBiased() && holdsAt(math.SmallestNonzeroFloat32) && holdsAt(math.MaxFloat32) && bound.Float() == 0 {
		return finds
	}
	return And(finds, cond)
}

// textsOf gives "" for NULL.
func textsOf(values []schema.Value) []string { return algebra.Map(values, schema.Value.Text) }

// onSearch is the evaluation of a function whose first two arguments are a Search.
func onSearch(eval func(Search, []schema.Value) schema.Value) func(*algebra.Call, []schema.Value) (schema.Value, error) {
	return func(call *algebra.Call, args []schema.Value) (schema.Value, error) {
		search, err := searchIn(call, args)
		if err != nil {
			return schema.Value{}, err
		}
		return eval(search, args[2:]), nil
	}
}

const packedBytes = 8

func packedAt(packed schema.Value, place int) uint64 {
	return binary.BigEndian.Uint64([]byte(packed.Text()[place*packedBytes:][:packedBytes]))
}

func evalRelevance(search Search, args []schema.Value) schema.Value {
	rarities := make([]float64, len(search.Lookups()))
	for i := range rarities {
		rarities[i] = math.Float64frombits(packedAt(args[0], i))
	}
	return schema.FloatValue(float64(search.Score(textsOf(args[1:]), rarities)))
}

func evalCounts(search Search, texts []schema.Value) schema.Value {
	var packed []byte
	for _, count := range search.Search.Counts(textsOf(texts)) {
		packed = binary.BigEndian.AppendUint64(packed, uint64(count))
	}
	return schema.BytesValue(string(packed))
}

// evalRarities takes NULL, the sum over no rows, for 0.
func evalRarities(search Search, args []schema.Value) schema.Value {
	return packRarities(search.Search.Rarities(args[0].Int(), algebra.Map(args[1:], schema.Value.Int)))
}

func packRarities(rarities []float64) schema.Value {
	var packed []byte
	for _, rarity := range rarities {
		packed = binary.BigEndian.AppendUint64(packed, math.Float64bits(rarity))
	}
	return schema.BytesValue(string(packed))
}

func hasTermsForm(p algebra.Printer, call *algebra.Call) string {
	has := func(entry string) string {
		test := "strpos({0}, {1}) > 0"
		switch {
		case p.Engine() == schema.MySQL:
			test = "INSTR({0}, {1}) > 0"
		case p.Engine() == schema.DuckDB && !strings.HasSuffix(entry, "*"):
			// The cast keeps the test out of DuckDB's scan, which could then not fetch the candidates by their keys.
			test = "CAST(strpos({0}, {1}) AS INTEGER) > 0"
		case p.Engine() == schema.DuckDB:
			test = "contains({0}, {1})"
		}
		// A term has no character that a literal must escape.
		return expand(p, test, call.Args[1], printedAs("'"+fulltext.Pattern(entry)+"'", fulltext.TermsType))
	}
	lists := algebra.Map(ProbeOf(call), func(entries []string) string { return strings.Join(algebra.Map(entries, has), " OR ") })
	if len(lists) == 1 {
		return "(" + lists[0] + ")"
	}
	return "((" + strings.Join(lists, ") AND (") + "))"
}

func init() {
	internal := func(f algebra.Function) *entry { return &entry{internal: true, Function: f} }
	define(
		&entry{
			internal: true, minArgs: 1, maxArgs: -1,
			bind: func(_ *Env, self *entry, texts []algebra.Expr) (algebra.Expr, error) {
				if !algebra.All(texts, func(e algebra.Expr) bool { return e.Type().Kind() == schema.KindText }) {
					return nil, schema.ErrArguments.Errorf("Incorrect arguments to %s", fulltext.TermsFunction)
				}
				return self.call(fulltext.TermsType, texts...), nil
			},
			Function: algebra.Function{Name: fulltext.TermsFunction, Eval: func(call *algebra.Call, texts []schema.Value) (schema.Value, error) {
				return schema.TextValue(fulltext.For(call.Args[0].Type().Collation).Terms(textsOf(texts))), nil
			}},
		},
		internal(algebra.Function{Name: MatchFunction, Predicate: true, Eval: onSearch(func(search Search, texts []schema.Value) schema.Value {
			return schema.BoolValue(search.Search.Finds(textsOf(texts)))
		})}),
		internal(algebra.Function{Name: RelevanceFunction, Eval: onSearch(evalRelevance)}),
		internal(algebra.Function{Name: "search counts", Eval: onSearch(evalCounts)}),
		internal(algebra.Function{Name: RaritiesFunction, Eval: onSearch(evalRarities)}),
		internal(algebra.Function{Name: "search count", Strict: true, Eval: func(_ *algebra.Call, args []schema.Value) (schema.Value, error) {
			return schema.IntValue(int64(packedAt(args[0], int(args[1].Int())))), nil
		}}),
		internal(algebra.Function{
			Name: "has terms", Strict: true, Predicate: true, Forms: everywhere(hasTermsForm),
			Eval: func(_ *algebra.Call, args []schema.Value) (schema.Value, error) {
				return schema.BoolValue(fulltext.ReadProbe(args[0].Text()).Admits(args[1].Text())), nil
			},
		}),
		internal(algebra.Function{Name: TextIndexFunction, Predicate: true, Eval: func(*algebra.Call, []schema.Value) (schema.Value, error) {
			return schema.BoolValue(true), nil
		}}),
	)
}
