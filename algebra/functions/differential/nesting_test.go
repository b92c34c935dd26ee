package differential

import (
	"strings"
	"testing"

	"kintsugi/algebra"
	"kintsugi/rewrite"
	"kintsugi/schema"
)

// A form that names an operand twice, or prints it and then declines, must not double the work at every level.
func TestNestedFormsStaySmall(t *testing.T) {
	const depth, limit = 40, 1 << 20
	types := map[*pool]schema.Type{
		pools["money"]: schema.DecimalType(12, 2), pools["big"]: {Base: schema.BigInt}, pools["double"]: {Base: schema.Double}, pools["date"]: {Base: schema.Date},
	}
	for leaf, layers := range map[string][]string{
		"$money":  {"(… / $1)", "($1 / …)", "($1 % …)", "ROUND(… * $1, 2)", "GREATEST(…, $1)", "CAST(… + 1 AS DECIMAL(9,1))", "FLOOR(… / 3)"},
		"$big":    {"($1 DIV …)", "($1 % …)", "(… & $1)", "CAST(… + 1 AS UNSIGNED)", "FLOOR(… / 3)", "(… = $1)"},
		"$double": {"(… * $1)", "($1 / …)", "ROUND(…, 2)", "SQRT(…)", "LOG(…, 2)", "POW(…, 2)", "($1 % …)", "ABS(… + 1)"},
		"$date":   {"(… - INTERVAL 1 DAY)", "(… + INTERVAL DAY($1) MONTH)", "FROM_DAYS(TO_DAYS(…))", "FROM_UNIXTIME(UNIX_TIMESTAMP(…))", "DATE(DATE_FORMAT(…, '%Y-%m-%e'))"},
	} {
		for _, layer := range layers {
			template := leaf
			for range depth {
				template = strings.Replace(layer, "…", template, 1)
			}
			e, inputs, err := bindVariant(shapesOf(template, "")[0].overColumns(), "+00:00", func(p *pool) schema.Type { return types[p] })
			must(t, err)
			for _, dialect := range rewrite.Dialects {
				sql, _ := dialect.Scalar(e, map[*algebra.Column]rewrite.Binding{inputs[0]: {Value: "c"}})
				if len(sql) > limit {
					t.Errorf("%d levels of %s take %d bytes on %s", depth, layer, len(sql), dialect)
				}
			}
		}
	}
}
