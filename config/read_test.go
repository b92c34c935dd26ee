package config

import (
	"net/url"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"kintsugi/schema"
	"kintsugi/shardmap"
)

const threeShards = `database: shop
shards:
  - {name: s1, url: "mysql://app:hunter2@db1/shop"}
  - {name: s2, url: "postgres://app:hunter2@db2/shop"}
  - {name: s3, url: "embedded:"}
`

const everyPlacement = threeShards + `tables:
  orders: {hash: id}
  events: {range: at, bounds: [2023-01-01, 2024-01-01]}
  products: {replicated: true}
  countries: {shard: s2}
  accounts: {modulo: id, writable: true}
  invoices: {together: tenant_id, group: tenants, scales: {Total: 2}}
  clicks: {scattered: true}
`

// parsed leaves out the places in the file, so that topologies can be compared.
func parsed(t *testing.T, text string) *Topology {
	t.Helper()
	topology, err := Parse("t.yaml", []byte(text), "/etc/kintsugi")
	if err != nil {
		t.Fatal(err)
	}
	topology.dir = ""
	for name, p := range topology.Tables {
		p.At, p.BoundsAt = shardmap.Position{}, nil
		topology.Tables[name] = p
	}
	return topology
}

func TestEveryPlacementAndDefault(t *testing.T) {
	want := &Topology{
		Operation: defaultOperation, Clients: defaultClients,
		Listen: DefaultListen, HTTP: DefaultHTTP, DataDir: "/etc/kintsugi/data", Database: "shop",
		Users: []User{{Name: "root", Role: Admin}},
		Shards: []Shard{
			{Name: "s1", URL: "mysql://app:hunter2@db1/shop", Engine: schema.MySQL},
			{Name: "s2", URL: "postgres://app:hunter2@db2/shop", Engine: schema.Postgres},
			{Name: "s3", URL: "embedded:", Engine: schema.DuckDB},
		},
		Tables: map[schema.Name]shardmap.Placement{
			"orders":    {Spread: shardmap.Hash, Key: "id"},
			"events":    {Spread: shardmap.Range, Key: "at", Bounds: []string{"2023-01-01", "2024-01-01"}},
			"products":  {Spread: shardmap.Replicated},
			"countries": {Spread: shardmap.Pinned, Shard: "s2"},
			"accounts":  {Spread: shardmap.Modulo, Key: "id", Writable: true},
			"invoices":  {Spread: shardmap.Together, Key: "tenant_id", Group: "tenants", Scales: map[string]int{"total": 2}},
			"clicks":    {Spread: shardmap.Scattered},
		},
	}
	if got := parsed(t, everyPlacement); !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(everyPlacement)
	if err != nil {
		t.Fatal(err)
	}
	respelled := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(everyPlacement) }
	want := parsed(t, everyPlacement)
	for name, text := range map[string]string{
		"Windows line ends":      respelled("\n", "\r\n"),
		"old Mac line ends":      respelled("\n", "\r"),
		"byte order mark":        "\ufeff" + everyPlacement,
		"UTF-16":                 utf16,
		"no last line end":       strings.TrimSpace(everyPlacement),
		"comments and blanks":    "# Shop\n\n" + respelled("\n", "  # note\n\n"),
		"document markers":       "---\n" + everyPlacement + "...\n",
		"capitals":               respelled("tables", "Tables", "hash", "HASH", "true", "True", "mysql:", "MySQL:", "shard: s2", "shard: S2"),
		"no space after a colon": respelled("hash: id", "hash:id"),
		"yes for true":           respelled("true", "yes"),
		"other spellings":        "version: 1.0\ndata-dir: data/\nlisten: 4306\n" + respelled("postgres:", "postgresql:", "embedded:", "embedded://"),
		"quoted values":          respelled("id}", "'id'}", "2023-01-01", `"2023-01-01"`, "true", `"true"`),
		"block style":            respelled("{range: at, bounds: [2023-01-01, 2024-01-01]}", "\n    range: at\n    bounds:\n    - 2023-01-01\n    - 2024-01-01"),
		"unindented list":        respelled("  - ", "- "),
		"empty sections":         "users:\n" + respelled(`db1/shop"`, `db1/shop", replicas: []`),
	} {
		t.Run(name, func(t *testing.T) {
			if got := parsed(t, text); !reflect.DeepEqual(got, want) {
				t.Errorf("got  %+v\nwant %+v", got, want)
			}
		})
	}
}

func TestVariables(t *testing.T) {
	const awkward = `p@ss:/?#%& "+',}` + "\nlisten: x"
	t.Setenv("PW", awkward)
	t.Setenv("HOST", "[::1]:3307")
	t.Setenv("WHOLE", "postgres://app@db/shop?sslmode=require")
	t.Setenv("EMPTY", "")
	topology := parsed(t, `database: ${EMPTY:-shop}
users:
  - {name: a, password: "${PW}"}
  - {name: b, password: "$${PW} $PW${EMPTY}"}
  - {name: c, password: 007}
shards:
  - {name: s1, url: "mysql://app:${PW}@${HOST}/shop"}
  - name: s2
    url: ${WHOLE}
`)
	want := []User{{Name: "a", Password: awkward, Role: Reader}, {Name: "b", Password: "${PW} $PW", Role: Reader}, {Name: "c", Password: "007", Role: Reader}}
	if !reflect.DeepEqual(topology.Users, want) || topology.Database != "shop" || topology.Shards[1].URL != os.Getenv("WHOLE") {
		t.Errorf("got %+v", topology)
	}
	u, err := url.Parse(topology.Shards[0].URL)
	if err != nil {
		t.Fatal(err)
	}
	if password, _ := u.User.Password(); password != awkward || u.Host != "[::1]:3307" || u.Path != "/shop" {
		t.Errorf("got %s", u)
	}
}

func TestMistakesNameThePlaceAndTheRemedy(t *testing.T) {
	table := func(placement string) string { return threeShards + "tables:\n  t: " + placement }
	shard := func(address string) string { return "database: d\nshards:\n  - {name: s1, url: " + address + "}" }
	for _, c := range []struct{ text, place, says string }{
		{"# nothing\n", "1:1", "the file is empty"},
		{"database: caf\xe9", "1:1", "save it as UTF-8"},
		{threeShards + "users: [{name: a, password_hash: abc}]", "6:34", "what kintsugi password prints"},
		{threeShards + "users: [{name: a, password: b, password_hash: c}]", "6:47", "keep one"},
		{threeShards + "users: [{name: a, password: b, role: admin, tables: [t]}]", "6:53", "only a reader"},
		{threeShards + "users: [{name: a, password: b, tables: t}]", "6:40", "must be a list"},
		{threeShards + "users: [{name: a, password: b, tables: [a.b*]}]", "6:41", "database.*"},
		{threeShards + "users: [{name: a, password: b, writes: [a.*]}]", "6:41", "whole databases"},
		{threeShards + "users: [{name: a, password: b, role: admin, writes: [a]}]", "6:53", "every database"},
		{threeShards + "tls: {cert: a.pem}", "6:6", "both cert and key"},
		{threeShards + "clients: {idle_timeout: 30}", "6:25", "with its unit"},
		{threeShards + "clients: {max_connections: 0}", "6:28", "from 1 to"},
		{"- a", "1:1", "must be a mapping"},
		{"database: d", "1:1", "there are no shards; list at least one"},
		{strings.TrimPrefix(threeShards, "database: shop\n"), "1:1", "database is missing; add"},
		{"version: 2\n" + threeShards, "1:10", "this Kintsugi reads version 1"},
		{threeShards + "tabels: {}", "6:1", `unknown key "tabels"; the keys are`},
		{threeShards + "database: other", "6:1", "given on line 1 already"},
		{threeShards + "---\na: b", "7:2", "one YAML document"},
		{threeShards + "tables:\n\tt: {hash: id}", "7:1", "indent with spaces"},
		{threeShards + "listen: 0.0.0.0:4306", "6:9", "user root has no password; use 127.0.0.1"},
		{threeShards + "http: :4380", "6:7", "user root has no password"},
		{threeShards + "listen: 127.0.0.1:99999", "6:9", "port up to 65535"},
		{threeShards + "listen: 4380", "6:9", "give each its own port"},
		{threeShards + "data_dir: ~/data", "6:11", "write ${HOME}"},
		{threeShards + "users: [{name: a}]", "6:9", `password: "" for none`},
		{threeShards + "users: [{name: a, password: x, role: boss}]", "6:38", "use admin or reader"},
		{threeShards + "users: [{name: a, password: x,hunter2}]", "6:31", "quote a value that holds a comma"},
		{threeShards + `  - {name: S1, url: "embedded:"}`, "6:5", "listed twice"},
		{threeShards + `  - {name: s4, url: "mysql://other@DB1:3306/shop"}`, "6:5", "s1 and s4 are the same database"},
		{threeShards + `  - {name: ../s4, url: "embedded:"}`, "6:12", "ASCII letters"},
		{shard(`"mysql://app:${KINTSUGI_UNSET}@db/d"`), "3:21", "KINTSUGI_UNSET is not set; export it"},
		{shard(`"mysql://app:${hunter2@db/d"`), "3:21", "write a variable as ${NAME}"},
		{shard(`mysql://app:${PW}@db/d`), "3:38", `in "quotes"`},
		{shard(`"jdbc:mysql://app:hunter2@db/d"`), "3:21", "must be mysql://user:password@host:port/database"},
		{shard(`"mysql://app:hunter2#1@db/d"`), "3:21", "percent-encode"},
		{shard(`"mysql://app:hunter2@db"`), "3:21", "add /database"},
		{shard(`"mysql://app@db/d", replicas: ["postgres://app:hunter2@db/d"]`), "3:52", "start its URL with mysql://"},
		{table("replicated"), "7:6", "has no placement; write {hash: COLUMN}"},
		{"database:\u00a0d\nshards: []", "1:1", "retype its spaces"},
		{"```yaml\n" + threeShards, "1:1", "remove the lines of ```"},
		{table("{hash: id, replicated: true}"), "7:29", "two placements, hash and replicated; keep one"},
		{table("{hash: [a, b]}"), "7:13", "must be a single value"},
		{table("{shard: s9}"), "7:14", "the shards are s1, s2, s3"},
		{table("{range: at, bounds: [1]}"), "7:26", "has 1 values and needs 2"},
		{table("{hash: id, bounds: [1, 2]}"), "7:25", "bounds go only with range"},
		{table("{hash: id, group: g}"), "7:24", "group goes only with together"},
		{table("{hash: id, writable: maybe}"), "7:27", "true or false"},
		{table("{hash: id, scales: {a: 31}}"), "7:29", "from 0 to 30"},
		{table("{hash: id}\n  T: {hash: id}"), "8:3", "given on line 7 already"},
		{"a: " + strings.Repeat("[", 100_000), "1:36", "brackets are open"},
	} {
		_, err := Parse("t.yaml", []byte(c.text), "/")
		if err == nil || !strings.HasPrefix(err.Error(), "t.yaml:"+c.place+": ") || !strings.Contains(err.Error(), c.says) ||
			strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.300s\ngot  %v\nwant %s: ...%s", c.text, err, c.place, c.says)
		}
	}
}

func TestLoad(t *testing.T) {
	path := filepath.Join(t.TempDir(), "topology.yaml")
	if _, err := Load(path); err == nil || !strings.Contains(err.Error(), path) {
		t.Errorf("a missing file: %v", err)
	}
	if err := os.WriteFile(path, []byte(threeShards), 0o600); err != nil {
		t.Fatal(err)
	}
	if topology, err := Load(path); err != nil || topology.DataDir != filepath.Join(filepath.Dir(path), "data") {
		t.Errorf("got %+v, %v", topology, err)
	}
	if err := os.Truncate(path, 1<<30); err != nil {
		t.Fatal(err)
	}
	if _, err := Load(path); err == nil || !strings.Contains(err.Error(), "at most 1 MiB") {
		t.Errorf("a huge file: %v", err)
	}
}

func TestTheManualsExampleLoads(t *testing.T) {
	t.Setenv("ROOT_PASSWORD", "a")
	t.Setenv("SHARD_PASSWORD", "b")
	manual, err := os.ReadFile("../docs/topology.md")
	if err != nil {
		t.Fatal(err)
	}
	example := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindSubmatch(manual)[1]
	spreads := map[shardmap.Spread]bool{}
	for _, p := range parsed(t, string(example)).Tables {
		spreads[p.Spread] = true
	}
	if len(spreads) != len(shardmap.SpreadNames) {
		t.Errorf("the example shows %d of %d placements", len(spreads), len(shardmap.SpreadNames))
	}
}

// FuzzRead wants, for any bytes, a topology or an error that names its place.
func FuzzRead(f *testing.F) {
	f.Add(everyPlacement)
	f.Add(threeShards + "users: [{name: a, password: b, role: reader, tables: [t]}]\nlimits: {memory: 1GiB}\nclients: {idle_timeout: 1m}")
	f.Add(threeShards + "pipelines:\n- name: p\n  source: &s mysql://a@h/d\n  tables:\n  - {from: a, to: b, columns: {c: d + 1}, lookups: {k: {in: e, by: {f: g}}}}")
	place := regexp.MustCompile(`^t\.yaml:\d+:\d+: `)
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := Parse("t.yaml", []byte(text), "/"); err != nil && !place.MatchString(err.Error()) {
			t.Errorf("%q: %v", text, err)
		}
	})
}
