package algebra

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"kintsugi/schema"
)

// Format prints a tree for people to read, with one operator on each line and its inputs indented below it.
//
//	aggregate by orders.status: total := sum(orders.total)
//	└─ filter orders.id in (1, 2)
//	   └─ scan orders
//
// Different columns of the same name are told apart as name, name#2 and so on. A subquery is named $1, $2 and so on,
// and is printed below the operator that uses it. A shared query is printed below its first reader.
func Format(r Rel) string {
	f := &formatter{
		names: map[*Column]string{}, uses: map[string]int{}, subqueries: map[*Subquery]string{}, shared: map[*Shared]string{},
	}
	var out strings.Builder
	f.rel(r).write(&out, "", "")
	return out.String()
}

// outline is one line of a printed tree, and the lines below it.
type outline struct {
	text     string
	children []outline
}

func (o outline) write(out *strings.Builder, firstIndent, laterIndent string) {
	out.WriteString(firstIndent + o.text + "\n")
	for i, child := range o.children {
		if i < len(o.children)-1 {
			child.write(out, laterIndent+"├─ ", laterIndent+"│  ")
		} else {
			child.write(out, laterIndent+"└─ ", laterIndent+"   ")
		}
	}
}

type formatter struct {
	names map[*Column]string
	// uses counts the columns that have each name.
	uses       map[string]int
	subqueries map[*Subquery]string
	shared     map[*Shared]string
	// nested collects the subqueries and shared queries of the operator that is being printed.
	nested []outline
}

// rel prints the inputs first, so that a column is named where it is produced.
func (f *formatter) rel(r Rel) outline {
	outer := f.nested
	inputs := Map(Inputs(r), f.rel)
	f.nested = nil
	text := f.operator(r)
	children := append(inputs, f.nested...)
	f.nested = outer
	return outline{text, children}
}

func (f *formatter) operator(r Rel) string {
	switch r := r.(type) {
	case *Scan:
		return f.scan(r)
	case *Values:
		return f.values(r)
	case *Filter:
		return "filter " + f.conditions(r.Conds)
	case *Project:
		return f.project(r)
	case *Join:
		return f.join(r)
	case *Aggregate:
		return f.aggregate(r)
	case *Sort:
		return f.sort(r)
	case *Window:
		return "window" + listAfter(" ", r.Calls, f.windowCall)
	case *Union:
		return f.union(r)
	case *Reuse:
		return "reuse " + f.sharedQuery(r.Source) + listAfter(" as ", r.Cols, f.column)
	case *Receive:
		return "receive " + r.From.Exchange.Name + listAfter(" as ", r.Cols, f.column)
	case *Mutation:
		return f.mutation(r)
	case *Expand:
		return fmt.Sprintf("expand %s as %s, %s", f.expr(r.List), f.column(r.Element), f.column(r.Ordinal))
	}
	return fmt.Sprintf("%T", r) + listAfter(" ", r.Columns(), f.column)
}

// listAfter prints a list after an introduction, or nothing if the list is empty.
func listAfter[T any](introduction string, list []T, format func(T) string) string {
	if len(list) == 0 {
		return ""
	}
	return introduction + strings.Join(Map(list, format), ", ")
}

func (f *formatter) uniqueName(name string) string {
	f.uses[name]++
	if f.uses[name] == 1 {
		return name
	}
	return name + "#" + strconv.Itoa(f.uses[name])
}

var plainName = regexp.MustCompile(`^[\pL_][\pL\d_]*$`)

func (f *formatter) column(c *Column) string {
	if f.names[c] == "" {
		name := c.Name
		if !plainName.MatchString(name) {
			name = "`" + name + "`"
		}
		f.names[c] = f.uniqueName(name)
	}
	return f.names[c]
}

// scan names its columns after the table. It lists them only if it reads fewer than the table has.
func (f *formatter) scan(scan *Scan) string {
	table := f.uniqueName(scan.Table.Name)
	for _, column := range scan.Cols {
		if f.names[column] == "" {
			f.names[column] = table + "." + column.Name
		}
	}
	stored := len(scan.Cols)
	if scan.ShardColumn() != nil {
		stored--
	}
	if stored == len(scan.Table.Columns) {
		return "scan " + table
	}
	return "scan " + table + " (" + listAfter("", scan.Cols, func(c *Column) string { return c.Name }) + ")"
}

func (f *formatter) values(values *Values) string {
	text := "values" + listAfter(" ", values.Cols, f.column)
	if len(values.Rows) == 0 {
		return text + ": no rows"
	}
	return text + listAfter(": ", values.Rows, func(row []schema.Value) string { return FormatRow(row, TypesOf(values.Cols)) })
}

// FormatRow prints a row as Format does, such as (1, 'a', NULL).
func FormatRow(row []schema.Value, types []schema.Type) string {
	cells := make([]string, len(row))
	for i, v := range row {
		cells[i] = formatValue(v, types[i])
	}
	return "(" + strings.Join(cells, ", ") + ")"
}

// project prints * for all of its input's columns, where it only adds to them.
func (f *formatter) project(project *Project) string {
	passed := Passing(project.Input.Columns())
	if n := len(passed); n > 0 && n < len(project.Items) && slices.Equal(project.Items[:n], passed) {
		return "project *" + listAfter(", ", project.Items[n:], f.item)
	}
	return "project" + listAfter(" ", project.Items, f.item)
}

func (f *formatter) join(join *Join) string {
	text := [...]string{Inner: "inner", Left: "left", Full: "full", Semi: "semi", Anti: "anti", Mark: "mark"}[join.Kind] + " join"
	if join.Mark != nil {
		text += " as " + f.column(join.Mark)
	}
	if len(join.On) > 0 {
		text += " on " + f.conditions(join.On)
	}
	return text
}

func (f *formatter) aggregate(group *Aggregate) string {
	text := "aggregate"
	if group.Partial {
		text = "partial aggregate"
	}
	text += listAfter(" by ", group.Groups, f.item)
	switch {
	case group.Level == nil:
	case IsRollup(group.Sets, len(group.Groups)):
		text += " with rollup as " + f.column(group.Level)
	default:
		keys := ColumnsOf(group.Groups)
		text += listAfter(" in sets ", group.Sets, func(set []int) string { return "(" + listAfter("", Pick(keys, set), f.column) + ")" })
		text += " as " + f.column(group.Level)
	}
	return text + listAfter(": ", group.Aggs, f.agg)
}

func (f *formatter) sort(sort *Sort) string {
	if IsBarrier(sort) {
		return "barrier"
	}
	text := "sort" + listAfter(" by ", sort.Keys, f.sortKey)
	if sort.Offset > 0 {
		text += fmt.Sprint(" offset ", sort.Offset)
	}
	if sort.Limit != NoLimit {
		text += fmt.Sprint(" limit ", sort.Limit)
	}
	return text
}

func (f *formatter) union(union *Union) string {
	text := "union all"
	separator := " "
	for i, column := range union.Cols {
		sources := Map(union.Sources, func(branch []*Column) string { return f.column(branch[i]) })
		text += separator + f.column(column) + " := " + strings.Join(sources, " | ")
		separator = ", "
	}
	return text
}

// sharedQuery returns the name of a shared query, and prints the query the first time.
func (f *formatter) sharedQuery(source *Shared) string {
	if name := f.shared[source]; name != "" {
		return name
	}
	name := f.uniqueName("shared")
	f.shared[source] = name
	if source.Input == nil {
		return name
	}
	query := outline{name, []outline{f.rel(source.Input)}}
	if source.Step != nil {
		f.shared[source.Previous] = "the last run of " + name
		repeat := "repeat"
		if source.Distinct {
			repeat += " distinct"
		}
		if source.Cut != nil {
			repeat += strings.TrimPrefix(f.sort(source.Cut), "sort")
		}
		query.children = append(query.children, outline{repeat, []outline{f.rel(source.Step)}})
	}
	f.nested = append(f.nested, query)
	return name
}

func (f *formatter) item(item Item) string {
	if item.Passes() {
		return f.column(item.Col)
	}
	value := f.expr(item.Expr)
	return f.column(item.Col) + " := " + value
}

func (f *formatter) sortKey(key SortKey) string {
	if key.Desc {
		return f.expr(key.Expr) + " desc"
	}
	return f.expr(key.Expr)
}

func (f *formatter) agg(agg Agg) string {
	args := listAfter("", agg.Args, f.expr) + listAfter(" order by ", agg.Order, f.sortKey)
	if agg.Distinct {
		args = "distinct " + args
	}
	return f.column(agg.Col) + " := " + agg.Fn.Name + "(" + args + ")"
}

func (f *formatter) windowCall(call WindowCall) string {
	over := listAfter(" partition by ", call.Partition, f.expr) + listAfter(" order by ", call.OrderBy, f.sortKey)
	if frame := call.Frame; frame != nil {
		unit := "rows"
		if frame.Range {
			unit = "range"
		}
		over += fmt.Sprintf(" %s between %s and %s", unit, f.frameBound(frame.Start), f.frameBound(frame.End))
	}
	return f.agg(call.Agg) + " over (" + strings.TrimSpace(over) + ")"
}

func (f *formatter) frameBound(bound FrameBound) string {
	distance := "unbounded"
	if bound.Offset != nil {
		distance = strings.TrimSpace(f.expr(bound.Offset) + " " + strings.ToLower(bound.Unit))
	}
	switch {
	case bound.Direction < 0:
		return distance + " preceding"
	case bound.Direction > 0:
		return distance + " following"
	}
	return "current row"
}

func (f *formatter) conditions(conds []Expr) string { return strings.Join(Map(conds, f.expr), "; ") }

func (f *formatter) expr(e Expr) string {
	switch e := e.(type) {
	case *Column:
		return f.column(e)
	case *Const:
		return formatValue(e.Value, e.T)
	case *Call:
		return f.call(e)
	case *Subquery:
		return f.subquery(e)
	}
	return fmt.Sprintf("%T", e)
}

var textEscaper = strings.NewReplacer("'", "''", `\`, `\\`, "\n", `\n`)

func formatValue(v schema.Value, t schema.Type) string {
	switch kind := v.Kind(); {
	case v.IsNull():
		return "NULL"
	case t.Base == schema.Bool:
		return strconv.FormatBool(v.Int() != 0)
	case kind.Numeric():
		return schema.Format(v, t)
	case kind == schema.KindBytes:
		return fmt.Sprintf("x'%X'", v.Text())
	case kind == schema.KindText:
		return "'" + textEscaper.Replace(v.Text()) + "'"
	}
	return t.Base.String() + " '" + schema.Format(v, t) + "'"
}

// isOperator reports whether a call is printed between or after its operands, and not before them.
func isOperator(call *Call) bool {
	name := call.Fn.Name
	isSign := !unicode.IsLetter(rune(name[0])) && len(call.Args) > 1
	return isSign || name == "and" || name == "or" || name == "in" || strings.HasPrefix(name, "is ") && len(call.Args) == 1
}

func (f *formatter) call(call *Call) string {
	name := call.Fn.Name
	if !isOperator(call) {
		return strings.ReplaceAll(name, " ", "_") + "(" + listAfter("", call.Args, f.expr) + ")"
	}
	operands := Map(call.Args, f.operand)
	switch {
	case name == "in":
		return operands[0] + " in (" + strings.Join(operands[1:], ", ") + ")"
	case len(operands) == 1:
		return operands[0] + " " + name
	}
	return strings.Join(operands, " "+name+" ")
}

func (f *formatter) operand(e Expr) string {
	if call, ok := e.(*Call); ok && isOperator(call) {
		return "(" + f.call(call) + ")"
	}
	return f.expr(e)
}

// subquery returns the name of a subquery, and prints the subquery the first time.
func (f *formatter) subquery(subquery *Subquery) string {
	if name := f.subqueries[subquery]; name != "" {
		return name
	}
	name := "$" + strconv.Itoa(len(f.subqueries)+1)
	f.subqueries[subquery] = name
	input := f.rel(subquery.Input)
	text := name + ": " + [...]string{Scalar: "scalar", Exists: "exists", Any: "any"}[subquery.Kind]
	if subquery.Kind == Any {
		text += " " + f.expr(subquery.Test)
	}
	f.nested = append(f.nested, outline{text, []outline{input}})
	return name
}

func (f *formatter) mutation(m *Mutation) string {
	text := m.Kind.String() + " " + m.Table.Name
	if m.Conflict != FailOnConflict {
		text += ", on conflict " + m.Conflict.String()
	}
	return text + listAfter(": ", m.Set, func(a Assignment) string { return m.Table.Columns[a.Ordinal].Name + " := " + f.expr(a.Value) })
}
