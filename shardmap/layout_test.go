package shardmap_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"kintsugi/config"
	"kintsugi/schema"
	"kintsugi/shardmap"
)

var (
	integer = schema.Type{Base: schema.BigInt}
	date    = schema.Type{Base: schema.Date}
	text    = schema.TextType(20, schema.DefaultCollation)
)

const threeShards = `database: shop
shards:
  - {name: s1, url: "mysql://app:hunter2@db1/shop"}
  - {name: s2, url: "postgres://app:hunter2@db2/shop"}
  - {name: s3, url: "embedded:"}
`

func parsed(t *testing.T, text string) *config.Topology {
	t.Helper()
	topology, err := config.Parse("t.yaml", []byte(text), "/")
	if err != nil {
		t.Fatal(err)
	}
	return topology
}

func keyed(name string, key schema.Type) *schema.Table {
	return &schema.Table{Name: name, Columns: []schema.Column{{Name: "note", Type: text}, {Name: "k", Type: key}}}
}

func adopted(table *schema.Table) *schema.Table {
	table.Adopted = true
	return table
}

// resolve places a table on three shards. The placement stands at line 7, column 6.
func resolve(table *schema.Table, placement string) (*shardmap.Layout, error) {
	topology, err := config.Parse("t.yaml", []byte(threeShards+"tables:\n  "+table.Name+": "+placement), "/")
	if err != nil {
		return nil, err
	}
	p, _ := topology.Listed(table.QualifiedName())
	if !table.Adopted {
		p, err = topology.PlacementFor(table)
	}
	if err != nil {
		return nil, err
	}
	return p.Resolve(table, topology.ShardNames())
}

func layoutOf(t *testing.T, table *schema.Table, placement string) *shardmap.Layout {
	t.Helper()
	layout, err := resolve(table, placement)
	if err != nil {
		t.Fatal(err)
	}
	return layout
}

func instant(text string) schema.Value {
	v, _, _ := schema.ParseDateTime(text)
	return v
}

func tenths(n int64) schema.Value { return schema.DecimalValue(decimal128.FromI64(n), 1) }

// Stored rows lie where this hash put them. A failure here means that they would be lost.
func TestHashIsFrozen(t *testing.T) {
	oneBucketEach := shardmap.NewBuckets(1024)
	for _, c := range []struct {
		key  schema.Value
		want int
	}{
		{schema.Value{}, 872}, {schema.IntValue(1), 296}, {tenths(10), 296}, {schema.IntValue(-1), 757}, {schema.UintValue(math.MaxUint64), 458},
		{schema.TextValue("Zoë"), 579}, {schema.TextValue("ZOE"), 579}, {instant("2024-02-29"), 655}, {schema.FloatValue(0.5), 103},
	} {
		if got := oneBucketEach.ShardOf(c.key, schema.DefaultCollation); got != c.want {
			t.Errorf("%s lies in bucket %d, want %d", schema.Format(c.key, schema.Type{}), got, c.want)
		}
	}
	stored, err := json.Marshal(shardmap.NewBuckets(3))
	if err != nil || !strings.HasPrefix(string(stored), `{"version":1,"shards":[0,1,2,0,1,2,`) {
		t.Errorf("stored as %.60s: %v", stored, err)
	}
}

func TestHashSpreadsEvenly(t *testing.T) {
	layout := layoutOf(t, keyed("t", integer), "{hash: k}")
	for _, stride := range []int64{1, 3, 1024, 1000} {
		var counts [3]int
		for i := range int64(9000) {
			counts[layout.Holding(schema.IntValue(i * stride))[0]]++
		}
		if slices.Min(counts[:]) < 2800 {
			t.Errorf("keys %d apart: %v", stride, counts)
		}
	}
}

func TestShardOf(t *testing.T) {
	const years = "{range: k, bounds: [2023-01-01, 2024-01-01]}"
	for _, c := range []struct {
		placement string
		typ       schema.Type
		key       schema.Value
		want      int
	}{
		{"{shard: s2}", integer, schema.IntValue(9), 1},
		{"{modulo: k}", integer, schema.IntValue(8), 2},
		{"{modulo: k}", integer, schema.IntValue(-1), 2},
		{"{modulo: k}", integer, schema.UintValue(math.MaxUint64), 0},
		{"{modulo: k}", integer, schema.Value{}, 0},
		{years, date, schema.Value{}, 0},
		{years, date, instant("2022-12-31 23:59:59.999999"), 0},
		{years, date, instant("2023-01-01"), 1},
		{years, date, instant("2024-01-01"), 2},
		{"{range: k, bounds: [2023/1/1, 20240101]}", date, instant("2023-12-31"), 1},
		{"{range: k, bounds: [2023-01-01T00:00:00Z, '2024-01-01 02:00:00+02:00']}", schema.Type{Base: schema.Timestamp}, instant("2024-01-01 00:00:00"), 2},
		{"{range: k, bounds: [2023-01-01 06:00:00, 2023-01-01 18:00]}", schema.Type{Base: schema.DateTime}, instant("2023-01-01 17:59:59"), 1},
		{"{range: k, bounds: [-01:00:00, 08:30]}", schema.Type{Base: schema.Time}, schema.TimeValue(0), 1},
		{"{range: k, bounds: [h, P]}", text, schema.TextValue("Ĥ"), 1},
		{"{range: k, bounds: [-0.5, 010]}", schema.DecimalType(5, 1), tenths(99), 1},
	} {
		if got, err := layoutOf(t, keyed("t", c.typ), c.placement).ShardOf(c.key); got != c.want || err != nil {
			t.Errorf("%s puts %s on %d, want %d: %v", c.placement, schema.Format(c.key, c.typ), got, c.want, err)
		}
	}
	for _, placement := range []string{"{together: k}", "{scattered: true}", "{replicated: true}"} {
		if _, err := layoutOf(t, keyed("t", integer), placement).ShardOf(schema.IntValue(1)); err == nil {
			t.Errorf("%s picked a shard", placement)
		}
	}
}

func TestPruning(t *testing.T) {
	at, before := func(n int64) shardmap.Bound { return shardmap.Bound{schema.IntValue(n), true} }, func(n int64) shardmap.Bound { return shardmap.Bound{Value: schema.IntValue(n)} }
	ranged := layoutOf(t, keyed("t", integer), "{range: k, bounds: [10, 20]}")
	modulo := layoutOf(t, adopted(keyed("t", integer)), "{modulo: k}")
	all := []int{0, 1, 2}
	for name, c := range map[string][2][]int{
		"below a bound":       {ranged.Between(shardmap.Bound{}, before(10)), {0}},
		"up to a bound":       {ranged.Between(shardmap.Bound{}, at(10)), {0, 1}},
		"from a bound":        {ranged.Between(at(20), shardmap.Bound{}), {2}},
		"an empty range":      {ranged.Between(at(25), at(5)), {2}},
		"another family":      {ranged.Holding(schema.TextValue("5")), all},
		"a NULL key":          {ranged.Holding(schema.Value{}), {0}},
		"a short run":         {modulo.Between(at(3), before(5)), {0, 1}},
		"every integer":       {modulo.Between(at(math.MinInt64), at(math.MaxInt64)), all},
		"an adopted NULL key": {modulo.Holding(schema.Value{}), all},
		"another's hash":      {layoutOf(t, adopted(keyed("t", integer)), "{hash: k}").Holding(schema.IntValue(1)), all},
		"an unknown rule":     {layoutOf(t, keyed("t", integer), "{together: k}").Holding(schema.IntValue(1)), all},
	} {
		if !slices.Equal(c[0], c[1]) {
			t.Errorf("%s: shards %v, want %v", name, c[0], c[1])
		}
	}
}

func TestPruningLosesNoRow(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	bound := func() shardmap.Bound {
		values := []schema.Value{{}, tenths(r.Int64N(300)), schema.IntValue(r.Int64N(30)), schema.IntValue(r.Int64N(30))}
		return shardmap.Bound{values[r.IntN(len(values))], r.IntN(2) == 0}
	}
	admits := func(b shardmap.Bound, key schema.Value, side int) bool {
		order := schema.Compare(key, b.Value, 0)
		return b.Value.IsNull() || order == side || order == 0 && b.Inclusive
	}
	for _, placement := range []string{"{hash: k}", "{modulo: k}", "{range: k, bounds: [10, 20]}"} {
		layout := layoutOf(t, keyed("t", integer), placement)
		for range 3000 {
			low, high := bound(), bound()
			shards := layout.Between(low, high)
			for n := range int64(34) {
				key := schema.IntValue(n - 2)
				if home, _ := layout.ShardOf(key); admits(low, key, 1) && admits(high, key, -1) && !slices.Contains(shards, home) {
					t.Fatalf("%s: %v to %v reads shards %v, and key %d lies on %d", placement, low, high, shards, key.Int(), home)
				}
			}
		}
	}
}

func TestColocation(t *testing.T) {
	type side struct {
		typ       schema.Type
		placement string
	}
	for _, c := range []struct {
		a, b    side
		adopted bool
		want    bool
	}{
		{side{integer, "{hash: k}"}, side{schema.DecimalType(9, 2), "{hash: k}"}, false, true},
		{side{integer, "{hash: k}"}, side{integer, "{hash: k}"}, true, false},
		{side{integer, "{hash: k}"}, side{text, "{hash: k}"}, false, false},
		{side{text, "{hash: k}"}, side{schema.TextType(20, schema.BytewiseText), "{hash: k}"}, false, false},
		{side{integer, "{hash: k}"}, side{integer, "{modulo: k}"}, false, false},
		{side{integer, "{modulo: k}"}, side{integer, "{modulo: k}"}, true, true},
		{side{integer, "{range: k, bounds: [1, 2]}"}, side{schema.DecimalType(9, 2), "{range: k, bounds: [1.0, 2]}"}, false, true},
		{side{integer, "{range: k, bounds: [1, 2]}"}, side{integer, "{range: k, bounds: [1, 3]}"}, false, false},
		{side{integer, "{together: k, group: g}"}, side{integer, "{together: k, group: g}"}, true, true},
		{side{integer, "{together: k}"}, side{integer, "{together: k}"}, true, false},
	} {
		a, b := keyed("a", c.a.typ), keyed("b", c.b.typ)
		a.Adopted, b.Adopted = c.adopted, c.adopted
		if got := layoutOf(t, a, c.a.placement).Rule == layoutOf(t, b, c.b.placement).Rule; got != c.want {
			t.Errorf("%v and %v, adopted %t: co-located is %t", c.a, c.b, c.adopted, got)
		}
	}
}

func withKeys(columns ...int) *schema.Table {
	table := keyed("t", integer)
	for i, column := range columns {
		table.Indexes = append(table.Indexes, schema.Index{Name: fmt.Sprint("u", i), Columns: []int{column}, Primary: i == 0, Unique: true})
	}
	return table
}

func TestUnlistedTables(t *testing.T) {
	topology := parsed(t, threeShards)
	for want, table := range map[string]*schema.Table{"{scattered: true}": withKeys(), "{hash: k}": withKeys(1), "{shard: s1}": withKeys(1, 0)} {
		if p, err := topology.PlacementFor(table); err != nil || p.Abbreviated(topology.ShardNames()).String() != want {
			t.Errorf("got %s, want %s: %v", p, want, err)
		}
	}
}

func TestPlacementsThatDoNotSuitTheTable(t *testing.T) {
	for _, c := range []struct {
		table           *schema.Table
		placement, want string
	}{
		{withKeys(), "{hash: ID2}", `t.yaml:7:13: table t: hash column "ID2" does not exist; its columns are note, k`},
		{withKeys(), "{modulo: note}", "t.yaml:7:15: table t: modulo needs an integer"},
		{keyed("t", schema.Type{Base: schema.JSON}), "{hash: k}", "cannot be a shard key"},
		{withKeys(0), "{hash: k}", "the primary key does not contain the shard key k"},
		{withKeys(1, 0), "{hash: k}", "unique key u1 does not contain the shard key k"},
		{withKeys(1), "{scattered: true}", "place the table by {hash: k}"},
		{withKeys(), "{range: k, bounds: [20, 10]}", `t.yaml:7:30: table t: bound "10" is not above "20"`},
		{withKeys(), "{range: note, bounds: [a, Á]}", "ascending order"},
		{withKeys(), "{range: k, bounds: [1.000, 2.000]}", "t.yaml:7:26: table t: bound \"1.000\" does not suit"},
		{withKeys(), "{range: k, bounds: ['1,000', 2_000]}", "no separators"},
		{keyed("t", date), "{range: k, bounds: [01/02/24, 01/02/25]}", "year first"},
		{keyed("t", date), "{range: k, bounds: [2023-02-30, 2024-01-01]}", "does not suit"},
	} {
		if _, err := resolve(c.table, c.placement); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %s", c.placement, err, c.want)
		}
	}
}

func TestStoredPlacementsOutliveTheirTopology(t *testing.T) {
	fewer := parsed(t, "database: d\nshards: [{name: s1, url: 'embedded:'}]")
	for stored, want := range map[string]string{
		`{"spread":"hash","key":"k","shards":["s1","s2"]}`:                   "list that shard",
		`{"spread":"hash","key":"k","buckets":{"version":1,"shards":[0,1]}}`: "names shard number 2 of 1",
		`{"spread":"range","key":"k","bounds":["1","20"]}`:                   "list the shards that it had",
		`{"spread":"shard","shard":"s3"}`:                                    "list that shard",
	} {
		var p shardmap.Placement
		if err := json.Unmarshal([]byte(stored), &p); err != nil {
			t.Fatal(err)
		}
		if _, err := p.Resolve(withKeys(), fewer.ShardNames()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", stored, err)
		}
	}
}

func TestPlacementsCountTheirOwnShards(t *testing.T) {
	one, fifteen := schema.IntValue(1), schema.IntValue(15)
	modulo := layoutOf(t, keyed("a", integer), "{modulo: k, shards: [s3, s2]}")
	bands := layoutOf(t, keyed("a", integer), "{range: k, bounds: [10, 20], shards: [s3, s1, s2]}")
	for what, c := range map[string]struct{ got, want []int }{
		"the shards":       {modulo.Shards, []int{1, 2}},
		"an odd key":       {modulo.Holding(one), []int{1}},
		"NULL":             {modulo.Holding(schema.Value{}), []int{2}},
		"a foreign _shard": {modulo.ByShard().Holding(schema.TextValue("s1")), []int{1}},
		"the first range":  {bands.Holding(one), []int{2}},
		"two ranges":       {bands.Between(shardmap.Bound{Value: one}, shardmap.Bound{Value: fifteen}), []int{0, 2}},
	} {
		if !slices.Equal(c.got, c.want) {
			t.Errorf("%s: got %v, want %v", what, c.got, c.want)
		}
	}
	for _, form := range []string{"hash: k", "modulo: k", "range: k, bounds: [5]", "together: k, group: g"} {
		rule := func(name, shards string) string {
			return layoutOf(t, keyed(name, integer), "{"+form+", shards: ["+shards+"]}").Rule
		}
		// A group's rows lie where the application put them, whatever the order.
		ordered := !strings.HasPrefix(form, "together")
		if a := rule("a", "s1, s2"); a != rule("b", "S1, s2") || a == rule("b", "s1, s3") || ordered == (a == rule("b", "s2, s1")) {
			t.Errorf("%s: tables are co-located on other lists, or not on the same", form)
		}
	}
	for placement, want := range map[string]string{
		"{hash: k, shards: []}":                        "shards is empty",
		"{hash: k, shards: [s1, S1]}":                  "listed twice",
		"{hash: k, shards: [s9]}":                      `shard "s9" does not exist`,
		"{shard: s1, shards: [s1]}":                    "both shard and shards",
		"{range: k, bounds: [1, 2], shards: [s1, s2]}": "needs 1",
	} {
		if _, err := resolve(keyed("a", integer), placement); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", placement, err, want)
		}
	}
}

// Tables that were stored with an explicit, even map are now read without one.
func TestNoBucketMapIsTheEvenOne(t *testing.T) {
	shards := []string{"s1", "s2", "s3"}
	implicit := layoutOf(t, keyed("a", integer), "{hash: k}")
	stored := shardmap.Placement{Spread: shardmap.Hash, Key: "k", Buckets: shardmap.NewBuckets(3)}
	explicit, err := stored.Resolve(keyed("a", integer), shards)
	if err != nil {
		t.Fatal(err)
	}
	for key := range int64(5000) {
		if got, want := implicit.Holding(schema.IntValue(key)), explicit.Holding(schema.IntValue(key)); got[0] != want[0] {
			t.Fatalf("key %d lies on %v, and lay on %v", key, got, want)
		}
	}
}
