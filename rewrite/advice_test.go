package rewrite_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"kintsugi/rewrite"
	"kintsugi/router/plan"
	"kintsugi/schema"
	"kintsugi/testenv/fake"
)

var leadHint = regexp.MustCompile(`JOIN_PREFIX\((t\d+), (t\d+), (t\d+)\)`)

// survey gives a table statistics, in which only the named columns repeat their values.
func survey(table *schema.Table, distinct map[string]float64) {
	table.Stats = &schema.Statistics{Rows: table.Rows}
	for _, column := range table.Columns {
		values, repeats := distinct[column.Name]
		if !repeats {
			values = float64(table.Rows)
		}
		table.Stats.Columns = append(table.Stats.Columns, schema.ColumnStatistics{Distinct: values, Width: 8})
	}
}

const star = "SELECT COUNT(*) FROM order_lines l JOIN products a ON a.id = l.product_id JOIN products b ON b.id = l.quantity WHERE "

// starCatalog has an index on both keys of the star's facts.
func starCatalog(t *testing.T) *fake.Catalog {
	c := fake.NewCatalog(t)
	facts := c.Tables["order_lines"]
	for _, name := range []string{"product_id", "quantity"} {
		ordinal := slices.IndexFunc(facts.Columns, func(column schema.Column) bool { return column.Name == name })
		facts.Indexes = append(facts.Indexes, schema.Index{Name: name, Columns: []int{ordinal}})
	}
	return c
}

func TestAShardStartsFromTheDimensionThatKeepsTheFewestFacts(t *testing.T) {
	c := starCatalog(t)
	if plan := explain(t, c, nil, star+"a.part_of = 7"); leadHint.MatchString(plan) {
		t.Errorf("a table was named without statistics:\n%s", plan)
	}
	survey(c.Tables["order_lines"], map[string]float64{"product_id": 5000, "quantity": 5000})
	survey(c.Tables["products"], map[string]float64{"part_of": 1000, "price": 3})
	for filters, wrongKey := range map[string]string{"a.part_of = 7 AND b.price = 2": "quantity", "a.price = 2 AND b.part_of = 7": "product_id"} {
		plan := explain(t, c, nil, star+filters)
		hints := leadHint.FindAllStringSubmatch(plan, -1)
		if len(hints) != 1 || !strings.Contains(plan, hints[0][1]+".`part_of` = 7") {
			t.Errorf("%s: MySQL alone should be told to start from the filter on part_of:\n%s", filters, plan)
		}
		if strings.Count(plan, " + 0") != 1 || !strings.Contains(plan, `."`+wrongKey+`" + 0`) {
			t.Errorf("%s: PostgreSQL alone should be kept from the index on %s:\n%s", filters, wrongKey, plan)
		}
	}
	for _, filters := range []string{"a.price = 2 AND b.price = 2", "l.order_id = 5 AND a.part_of = 7"} {
		if plan := explain(t, c, nil, star+filters); leadHint.MatchString(plan) || strings.Contains(plan, " + 0") {
			t.Errorf("%s: the facts are the better start:\n%s", filters, plan)
		}
	}
}

// Each joined row would cost MySQL a look-up of the second dimension, whatever the size of the facts.
func TestMySQLGetsKeysInPlaceOfManyLookups(t *testing.T) {
	const sql = `SELECT a.price, b.price, SUM(l.amount) FROM order_lines l JOIN products a ON a.id = l.product_id
		JOIN products b ON b.id = l.quantity WHERE a.part_of = 7 AND b.part_of = 2 GROUP BY 1, 2`
	for _, rows := range []int64{600_000, 6_000_000} {
		c := starCatalog(t)
		c.Tables["order_lines"].Rows = rows
		survey(c.Tables["order_lines"], map[string]float64{"product_id": 5000, "quantity": 5000})
		survey(c.Tables["products"], map[string]float64{"part_of": 4, "price": 5})
		options := c.Options(nil)
		options.Dialects = slices.Repeat([]*rewrite.Dialect{rewrite.MySQL}, len(options.Dialects))
		query := must(c.Bind(t.Context(), nil, sql))(t)
		stages := must(plan.Build(t.Context(), query.Rel, query.Columns, options))(t)
		if described := strings.Join(plan.Describe(stages, c.ShardNames()).Lines(), "\n"); !strings.Contains(described, "<keys of") {
			t.Errorf("with %d rows, the shards get the whole join:\n%s", rows, described)
		}
	}
}
