package dml_test

import (
	"strings"
	"testing"
)

func TestOnlyWritesThatCanWarnLeaveTheShards(t *testing.T) {
	p := newTwins(t, "mpm")
	p.agree("CREATE TABLE orders (id INT PRIMARY KEY, x DECIMAL(8,2), n INT)")
	for statement, atRouter := range map[string]bool{
		"UPDATE orders SET x = x / 100 WHERE id = '5'":        false,
		"UPDATE orders SET x = x / NULLIF(n, 0) WHERE id = 5": false,
		"DELETE FROM orders WHERE id = 5 AND n % 2 = 0":       false,
		"UPDATE IGNORE orders SET x = x / n WHERE id = 5":     false,
		"UPDATE orders SET x = x / n WHERE id = 5":            true,
	} {
		plan, err := p.ours.ask("EXPLAIN " + statement)
		check(t, err)
		if strings.Contains(plan, "on router") != atRouter {
			t.Errorf("%s: want a stage on the router: %v, got %s", statement, atRouter, plan)
		}
	}
}
