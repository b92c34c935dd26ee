package rewrite_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"kintsugi/schema"
	"kintsugi/testenv/fake"
)

var leadHint = regexp.MustCompile(`JOIN_PREFIX\((t\d+)\)`)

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

func TestMySQLStartsFromTheDimensionThatKeepsTheFewestFacts(t *testing.T) {
	c := fake.NewCatalog(t)
	facts := c.Tables["order_lines"]
	for _, name := range []string{"product_id", "quantity"} {
		ordinal := slices.IndexFunc(facts.Columns, func(column schema.Column) bool { return column.Name == name })
		facts.Indexes = append(facts.Indexes, schema.Index{Name: name, Columns: []int{ordinal}})
	}
	const star = "SELECT COUNT(*) FROM order_lines l JOIN products a ON a.id = l.product_id JOIN products b ON b.id = l.quantity WHERE "
	if plan := explain(t, c, nil, star+"a.part_of = 7"); leadHint.MatchString(plan) {
		t.Errorf("a table was named without statistics:\n%s", plan)
	}
	survey(facts, map[string]float64{"product_id": 5000, "quantity": 5000})
	survey(c.Tables["products"], map[string]float64{"part_of": 1000, "price": 3})
	for _, filters := range []string{"a.part_of = 7 AND b.price = 2", "a.price = 2 AND b.part_of = 7"} {
		plan := explain(t, c, nil, star+filters)
		hints := leadHint.FindAllStringSubmatch(plan, -1)
		if len(hints) != 1 || !strings.Contains(plan, hints[0][1]+".`part_of` = 7") {
			t.Errorf("%s: MySQL alone should be told to start from the filter on part_of:\n%s", filters, plan)
		}
	}
	for _, filters := range []string{"a.price = 2 AND b.price = 2", "l.order_id = 5 AND a.part_of = 7"} {
		if plan := explain(t, c, nil, star+filters); leadHint.MatchString(plan) {
			t.Errorf("%s: the facts are the better start:\n%s", filters, plan)
		}
	}
}
