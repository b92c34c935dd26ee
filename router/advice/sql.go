package advice

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"kintsugi/algebra"
	"kintsugi/algebra/aggregates"
	"kintsugi/rewrite"
	"kintsugi/router/views"
	"kintsugi/schema"
)

// measureForms has, for each aggregate that is stored, a word for its column's name and its SQL.
var measureForms = map[*algebra.Aggregator]struct{ word, before, after string }{
	aggregates.Count:          {"count", "COUNT(", ")"},
	aggregates.Sum:            {"sum", "SUM(", ")"},
	aggregates.Min:            {"min", "MIN(", ")"},
	aggregates.Max:            {"max", "MAX(", ")"},
	aggregates.DistinctSketch: {"distinct", "APPROX_COUNT_DISTINCT(", ")"},
	aggregates.Histogram:      {"median", "APPROX_PERCENTILE(", ", 0.5)"},
}

// longestStem leaves room for a suffix within the 64 characters of a name.
const longestStem = 44

func quote(name string) string { return rewrite.MySQL.Identifier(name) }

func stem(name string) string {
	letters := []rune(name)
	return string(letters[:min(len(letters), longestStem)])
}

// viewName lies in the database of the largest table. The same definition always gets the same name.
func (a *advisor) viewName(c *candidate) schema.Name {
	table, digest := c.scans[0].Table, sha256.Sum256([]byte(a.selectOf(c, true)))
	return schema.Qualify(table.Database, fmt.Sprintf("advised_%s_%x", stem(table.Name), digest[:3]))
}

func (a *advisor) qualified(name schema.Name) string {
	return quote(cmp.Or(name.Database(), a.Database)) + "." + quote(name.Base())
}

func (a *advisor) createView(c *candidate, withZone bool) string {
	name, security := a.viewName(c), ""
	// An account with rights on the view's database must not gain a table of another.
	if slices.ContainsFunc(c.scans, func(scan *algebra.Scan) bool { return scan.Table.Database != name.Database() }) {
		security = "SQL SECURITY INVOKER "
	}
	return "CREATE " + security + "MATERIALIZED VIEW " + a.qualified(name) + " AS " + a.selectOf(c, withZone)
}

// selectOf prints a candidate's query. The matcher judges whether that means what the candidate does.
func (a *advisor) selectOf(c *candidate, withZone bool) string {
	p := &printer{columns: map[*algebra.Column]rewrite.Binding{}, names: map[string]bool{}}
	var tables, positions []string
	for i, scan := range c.scans {
		table, prefix := a.qualified(nameOf(scan)), ""
		if len(c.scans) > 1 {
			alias := "t" + strconv.Itoa(i+1)
			table, prefix = table+" "+alias, alias+"."
		}
		tables = append(tables, table)
		for _, column := range scan.Cols {
			p.columns[column] = rewrite.Binding{Value: prefix + quote(column.Name)}
		}
	}
	for i, k := range c.keys {
		p.addKey(k)
		positions = append(positions, strconv.Itoa(i+1))
	}
	p.addItem("COUNT(*)", "row_count")
	for _, m := range c.storedMeasures() {
		form := measureForms[m.fn]
		p.addItem(form.before+p.expr(m.arg)+form.after, nameAfter(m.arg)+"_"+form.word)
	}
	sql := "SELECT "
	if withZone {
		// A session takes only a zone's name or an offset, and neither can end the comment.
		sql += "/*+ SET_VAR(time_zone = '" + c.zone + "') */ "
	}
	sql += strings.Join(p.items, ", ") + " FROM " + strings.Join(tables, ", ")
	if len(c.joins) > 0 {
		sql += " WHERE " + strings.Join(algebra.Map(c.joins, p.expr), " AND ")
	}
	if len(positions) > 0 {
		sql += " GROUP BY " + strings.Join(positions, ", ")
	}
	return sql
}

// printer collects a select list.
type printer struct {
	columns map[*algebra.Column]rewrite.Binding
	items   []string
	// names has those of the items, in lower case.
	names map[string]bool
}

func (p *printer) addKey(k key) {
	switch column := tableColumn(k.expr); {
	case k.grain != views.Instant:
		p.addItem("DATE_TRUNC('"+k.grain.String()+"', "+p.expr(k.expr)+")", nameAfter(k.expr)+"_"+k.grain.String())
	case column != nil && !p.names[strings.ToLower(column.Name)]:
		p.names[strings.ToLower(column.Name)] = true
		p.items = append(p.items, p.expr(k.expr))
	default:
		p.addItem(p.expr(k.expr), nameAfter(k.expr)+"_key")
	}
}

func (p *printer) addItem(sql, wanted string) {
	name := wanted
	for n := 2; p.names[strings.ToLower(name)]; n++ {
		name = wanted + "_" + strconv.Itoa(n)
	}
	p.names[strings.ToLower(name)] = true
	p.items = append(p.items, sql+" AS "+quote(name))
}

// nameAfter is the name of the first column that an expression reads.
func nameAfter(e algebra.Expr) string { return stem(algebra.Reads(e)[0].Name) }

// expr prints NULL for a part that has no form, and the view then serves nothing that needs it.
func (p *printer) expr(e algebra.Expr) string {
	e = algebra.Replace(e, p.asWritten)
	if column, ok := e.(*algebra.Column); ok {
		return algebra.Bare(p.columns[column].Value)
	}
	sql, _ := rewrite.MySQL.Scalar(e, p.columns)
	return sql
}

// writtenForms has the calls whose SQL for a shard would be bound as another expression. Any further argument is the session's zone.
var writtenForms = map[string]string{
	"in zone": "?", "/": "(? / ?)", "convert_tz": "CONVERT_TZ(?, ?, ?)", "from_unixtime": "FROM_UNIXTIME(?)",
	"unix_timestamp": "UNIX_TIMESTAMP(?)",
}

// asWritten gives a stand-in that is printed as a client writes the expression, or nil where the SQL for a shard will do.
func (p *printer) asWritten(e algebra.Expr) algebra.Expr {
	var sql string
	switch e := e.(type) {
	case *algebra.Call:
		form, args := writtenForms[e.Fn.Name], e.Args
		if equality := nullIfOf(e); equality != nil {
			form, args = "NULLIF(?, ?)", equality.Args
		}
		for i, text := range strings.Split(form, "?") {
			if i > 0 {
				sql += p.operand(args[i-1])
			}
			sql += text
		}
	case *algebra.Const:
		sql = unwidenedNumber(e)
	}
	if sql == "" {
		return nil
	}
	standIn := &algebra.Column{T: e.Type()}
	p.columns[standIn] = rewrite.Binding{Value: sql}
	return standIn
}

// nullIfOf returns the equality in the CASE that the binder makes of a NULLIF, or nil.
func nullIfOf(call *algebra.Call) *algebra.Call {
	if call.Fn.Name != "case" || len(call.Args) != 3 {
		return nil
	}
	equality := algebra.CallOf(call.Args[0], "=")
	then, isConst := call.Args[1].(*algebra.Const)
	if isConst && then.Value.IsNull() && equality != nil && algebra.Equal(equality.Args[0], call.Args[2]) {
		return equality
	}
	return nil
}

// unwidenedNumber is "" unless the binder has widened a number to the type of a CASE, as it will do again.
func unwidenedNumber(c *algebra.Const) string {
	if c.Value.Kind() != schema.KindDecimal {
		return ""
	}
	number := schema.Format(c.Value, c.T)
	if digits := strings.ReplaceAll(strings.TrimPrefix(number, "-"), ".", ""); c.T.Length <= len(digits) {
		return ""
	}
	if strings.Contains(number, ".") {
		number = strings.TrimSuffix(strings.TrimRight(number, "0"), ".")
	}
	if strings.HasPrefix(number, "-") {
		return "(" + number + ")"
	}
	return number
}

func (p *printer) operand(e algebra.Expr) string {
	if _, isCall := e.(*algebra.Call); isCall && tableColumn(e) == nil {
		return "(" + p.expr(e) + ")"
	}
	return p.expr(e)
}
