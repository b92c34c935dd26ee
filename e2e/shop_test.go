package e2e

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"kintsugi/testenv/fake"
)

// shop has the tables of the plan snapshots, and two more: refunds stays empty, and devices has the rarer types.
// Its routers start with no statistics; those of analyzedShop have them.
var (
	shop         = &world{placements: shopPlacements, script: shopScript}
	analyzedShop = &world{placements: shopPlacements, script: shopScript, analyzed: true}
)

func shopPlacements(testing.TB) string {
	return fake.Placements + "  refunds: {hash: order_id}\n  devices: {hash: customer_id}"
}

func shopScript(testing.TB) []string {
	script := append(strings.Split(strings.TrimSuffix(fake.Schema, ";\n"), ";\n"),
		"CREATE TABLE refunds (order_id BIGINT NOT NULL, reason VARCHAR(30), paid DECIMAL(9,2) NOT NULL, PRIMARY KEY (order_id))",
		`CREATE TABLE devices (customer_id INT UNSIGNED, serial BIGINT UNSIGNED NOT NULL, label VARCHAR(20) COLLATE utf8mb4_bin,
			model CHAR(8), active TINYINT(1), rate DECIMAL(12,5), seen DATETIME(3), uptime TIME, token VARBINARY(8))`)
	s := sampler{rand.New(rand.NewPCG(1, 1))}
	for _, table := range s.shopTables() {
		rows := make([]string, table.rows)
		for i := range rows {
			rows[i] = "(" + strings.Join(table.row(i+1), ", ") + ")"
		}
		script = append(script, "INSERT INTO "+table.into+" VALUES "+strings.Join(rows, ", "))
	}
	return script
}

// Texts that the default collation holds equal stand side by side. A trailing space makes a text differ.
var (
	people   = []string{"Ana", "ANA", "Ána", "Bo", "bo", "Bo ", "Émile", "emile", "Zoë", "ZOE", "O'Neil", "Straße", "strasse", "李", ""}
	areas    = []string{"north", "North", "south", "SOUTH", "east", "éast", "west", "atlantis"}
	statuses = []string{"paid", "paid", "Paid", "open", "OPEN", "shipped", "void"}
	families = []string{"tools", "Tools", "toys", "café", "CAFE", "north"}
	pages    = []string{"/", "/home", "/Home", "/cart", "/help", "open"}
	remarks  = []string{"late", "Late", "broken", "bróken", "100% fine", "12", "", "void"}
	codes    = []string{"SAVE10", "save20", "Été", "vip", "NEW", "bo", "x_1", "open", "gift", "north"}
	profiles = []string{`{"age": 31, "tags": ["a", "b"]}`, `{"age": 45, "city": "Oslo"}`, `{"city": "oslo", "tags": []}`, `{"age": null}`, `[1, 2]`}
)

// sampler draws SQL literals.
type sampler struct{ *rand.Rand }

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func quoted(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

func (s sampler) chance(percent int) bool      { return s.IntN(100) < percent }
func (s sampler) text(choices []string) string { return quoted(pick(s.Rand, choices...)) }
func (s sampler) between(low, high int) string { return strconv.Itoa(low + s.IntN(high-low+1)) }

func (s sampler) orNull(literal string) string {
	if s.chance(18) {
		return "NULL"
	}
	return literal
}

// money repeats its values often.
func (s sampler) money(high int) string {
	if s.chance(40) {
		return pick(s.Rand, "0.00", "5.00", "10.00", "19.99", "100.00", "-2.50")
	}
	return fmt.Sprintf("%d.%02d", s.IntN(high), s.IntN(100))
}

// eighths have exact sums, in whichever order they are added.
func (s sampler) eighths() string { return fmt.Sprintf("%ge0", float64(s.IntN(90)-8)/8) }

// moment is on every fifth day from the last of 2023.
func (s sampler) moment(days int, layout string) string {
	at := time.Date(2023, 12, 31+5*s.IntN(days/5), 0, 0, 0, 0, time.UTC)
	if s.chance(70) {
		at = at.Add(time.Duration(s.IntN(86_400_000)) * time.Millisecond)
	}
	return quoted(at.Format(layout))
}

// customer is often the hot key 7, and sometimes NULL or nobody.
func (s sampler) customer() string {
	if s.chance(30) {
		return "7"
	}
	return s.orNull(s.between(1, 27))
}

type sampleTable struct {
	into string
	rows int
	row  func(n int) []string
}

func (s sampler) shopTables() []sampleTable {
	id := strconv.Itoa
	return []sampleTable{
		{"customers (id, name, region, tier, credit, joined, profile)", 24, func(n int) []string {
			return []string{id(n), s.text(people), s.orNull(s.text(areas)), s.text([]string{"basic", "basic", "plus", "gold"}),
				s.orNull(s.money(6000)), s.moment(200, time.DateOnly), s.orNull(s.text(profiles))}
		}},
		{"orders (id, customer_id, status, total, placed, changed, remark)", 48, func(n int) []string {
			return []string{id(n), s.customer(), s.text(statuses), s.money(500), s.moment(400, time.DateTime),
				s.orNull(s.moment(400, time.DateTime)), s.orNull(s.text(remarks))}
		}},
		{"order_lines (order_id, position, product_id, quantity, amount)", 60, func(n int) []string {
			return []string{id(n * n / 70), id(n%9 + 1), s.between(1, 13), s.between(0, 5), s.orNull(s.money(90))}
		}},
		// Three rows leave a shard empty.
		{"returns (order_id, cause)", 3, func(n int) []string {
			return []string{id(7*n*n - 2), []string{"'late'", "NULL", "'LATE'"}[n-1]}
		}},
		{"products (id, title, family, price, grams, part_of)", 12, func(n int) []string {
			return []string{id(n), s.text(append(codes, people...)), s.orNull(s.text(families)), s.money(90), s.orNull(s.eighths()),
				strings.Replace("("+id(n/3)+")", "(0)", "NULL", 1)}
		}},
		{"regions (name, zone)", 5, func(n int) []string {
			return []string{quoted([]string{"NORTH", "south", "East", "west", "Polar"}[n-1]), id(n/2 + 1)}
		}},
		// No visit falls in the last shard's range.
		{"visits (day, id, customer_id, page, seconds)", 36, func(n int) []string {
			return []string{s.moment(270, time.DateOnly), id(n), s.customer(), s.text(pages), s.orNull(s.eighths())}
		}},
		{"coupons (code, customer_id, percent)", len(codes), func(n int) []string {
			return []string{quoted(codes[n-1]), s.customer(), id(5 * s.IntN(6))}
		}},
		{"accounts (id, customer_id, balance)", 16, func(n int) []string { return []string{id(n - 4), s.customer(), s.money(900)} }},
		{"clicks (customer_id, code, weight)", 30, func(int) []string {
			return []string{s.customer(), s.orNull(s.text(append(codes[:4:4], "save10", "ETE", "VIP", "gone"))), s.between(-1, 3)}
		}},
		{"devices", 18, func(int) []string {
			return []string{s.customer(), pick(s.Rand, s.between(0, 20), s.between(0, 20), "4294967296"), s.orNull(s.text(people)), s.orNull(s.text(areas)),
				s.orNull(s.between(0, 1)), s.orNull(s.money(9) + pick(s.Rand, "", "125")), s.orNull(s.moment(60, "2006-01-02 15:04:05.000")),
				s.orNull(s.text([]string{"00:00:00", "01:30:00", "12:00:01", "100:00:00", "-02:15:00"})), s.orNull(s.text(codes[:4]))}
		}},
	}
}
