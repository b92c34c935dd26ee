package differential

import (
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"kintsugi/algebra"
	"kintsugi/algebra/functions"
	"kintsugi/rewrite"
	"kintsugi/router/bind"
	"kintsugi/schema"
	"kintsugi/testenv"
)

func TestEveryFunctionHasACase(t *testing.T) {
	tried := map[string]bool{}
	for _, groups := range families {
		for _, g := range groups {
			for _, name := range g.names {
				tried[name] = true
			}
		}
	}
	if missing := slices.DeleteFunc(functions.Names(), func(name string) bool { return tried[name] }); len(missing) > 0 {
		t.Errorf("no case tries %s", strings.Join(missing, ", "))
	}
}

func TestAgainstMySQL(t *testing.T) {
	tryFamilies(t, startServers(t), func(string) bool { return true })
}

// The long mode tries every function on every version. These are ones that most queries use, and some that have changed since 8.4.
func TestOtherVersionsAgainstMySQL(t *testing.T) {
	if len(testenv.ShardVersions()) > 0 {
		t.Skip("TestAgainstMySQL tries the chosen versions")
	}
	s := startVersions(t, testenv.MariaDB, "mysql-8.4")
	tryFamilies(t, s, func(function string) bool {
		return slices.Contains([]string{"<", "+", "like", "concat", "month", "instr", "lpad", "quote"}, function)
	})
	tryZeroDates(t, s)
}

func tryFamilies(t *testing.T, s *servers, wanted func(function string) bool) {
	for _, name := range slices.Sorted(maps.Keys(families)) {
		t.Run(name, func(t *testing.T) {
			for _, g := range families[name] {
				for _, function := range g.names {
					if !wanted(function) {
						continue
					}
					t.Run(strings.ReplaceAll(function, "/", "divide"), func(t *testing.T) {
						(&run{t: t, servers: s, group: g, faults: map[string]int{}}).all(function)
					})
				}
			}
		})
	}
}

// trial is a variant that is bound, with its outcome in Go on each row of its columns' cross join.
type trial struct {
	variant
	expr    algebra.Expr // nil where binding failed
	inputs  []*algebra.Column
	inGo    []outcome
	onMySQL []outcome
}

// run tries one function of a group.
type run struct {
	t *testing.T
	*servers
	*group
	faults map[string]int
}

func (r *run) all(function string) {
	r.setZone(r.t, r.zone)
	batches := map[string][]*trial{}
	for _, template := range r.templates {
		answered := false
		for _, s := range sampleOf(shapesOf(template, function), function) {
			for _, v := range r.variantsOf(s) {
				tr := r.evaluate(v)
				answered = answered || slices.ContainsFunc(tr.inGo, func(o outcome) bool { return !refused(o) })
				key := fmt.Sprint(algebra.Map(v.columns(), func(p *pool) string { return p.name }))
				batches[key] = append(batches[key], tr)
			}
		}
		if !answered {
			r.t.Errorf("%s is always refused", template)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(batches)) {
		r.check(batches[key])
	}
}

// sampleOf bounds the mixes of types that a quick run tries. Each function gets other ones, and the same in every run.
func sampleOf(shapes []shape, function string) []shape {
	const most = 30
	if len(shapes) <= most || testenv.Long() || *exhaustive {
		return shapes
	}
	random := rand.New(rand.NewPCG(uint64(crc32.ChecksumIEEE([]byte(function))), 0))
	return algebra.Pick(shapes, random.Perm(len(shapes))[:most])
}

// variantsOf tries the zero date in columns alone, as it has no literal.
func (r *run) variantsOf(s shape) []variant {
	if slices.ContainsFunc(s.pools, isOld) {
		return []variant{s.overColumns()}
	}
	return s.variants()
}

func isOld(p *pool) bool { return p.old }

// check runs trials that read the same columns on every server.
func (r *run) check(trials []*trial) {
	const batchSize = 100
	for batch := range slices.Chunk(trials, batchSize) {
		r.againstReference(batch)
		for _, shard := range r.tried {
			r.tryOn(shard, batch)
		}
	}
}

// refused recognizes the product's stated limits, where it gives an error and MySQL an answer.
func refused(o outcome) bool {
	return o.err != nil && (errors.Is(o.err, schema.ErrTooManyDigits) || schema.HasCode(o.err, schema.ErrUnsupported))
}

// fault reports the first few faults of a template in each place.
func (r *run) fault(tr *trial, row int, place, format string, args ...any) {
	const shown = 3
	var digits []int
	if row >= 0 {
		digits = digitsOf(row, tr.columns())
	}
	if r.faults[place+tr.template]++; r.faults[place+tr.template] > shown {
		return
	}
	r.t.Errorf("%s: %s: %s", place, tr.describe(digits), fmt.Sprintf(format, args...))
}

// bindVariant binds a variant over columns of these types.
func bindVariant(v variant, zone string, typeOf func(*pool) schema.Type) (e algebra.Expr, inputs []*algebra.Column, err error) {
	env := &functions.Env{Now: now, Zone: zone, Collation: schema.DefaultCollation}
	name := func(i int, _ *pool) string { return "column" + strconv.Itoa(i) }
	named := map[string]algebra.Expr{}
	for i, p := range v.columns() {
		inputs = append(inputs, &algebra.Column{Name: name(i, p), T: typeOf(p)})
		if named[name(i, p)] = inputs[i]; inputs[i].T.Base == schema.Timestamp {
			if named[name(i, p)], err = functions.InZone(env, inputs[i]); err != nil {
				return nil, nil, err
			}
		}
	}
	e, err = bind.Expression(env, v.text(name), named)
	return e, inputs, err
}

func (r *run) evaluate(v variant) *trial {
	read := v.columns()
	tr := &trial{variant: v, inGo: make([]outcome, combinations(read))}
	for _, p := range read {
		r.store(r.t, p)
	}
	e, inputs, err := bindVariant(v, r.zone, func(p *pool) schema.Type { return r.stored[p].table.Columns[1].Type })
	if err != nil {
		for row := range tr.inGo {
			tr.inGo[row] = outcome{known: true, err: err}
		}
		return tr
	}
	tr.expr, tr.inputs = e, inputs
	cells := algebra.Map(inputs, func(c *algebra.Column) *algebra.Const { return &algebra.Const{T: c.T} })
	overCells := algebra.Replace(e, func(part algebra.Expr) algebra.Expr {
		if column, ok := part.(*algebra.Column); ok {
			return cells[slices.Index(inputs, column)]
		}
		return nil
	})
	for row := range tr.inGo {
		for i, digit := range digitsOf(row, read) {
			cells[i].Value = r.stored[read[i]].values[digit]
		}
		value, err := functions.Eval(overCells)
		if tr.inGo[row] = outcomeOf(value, e.Type(), err); err == nil && !belongs(value, e.Type()) {
			r.fault(tr, row, "type", "%s is no value of %s (%d digits, NOT NULL %t)", tr.inGo[row], e.Type(), e.Type().Digits(), e.Type().NotNull)
		}
	}
	return tr
}

// belongs checks what the forms and the planner infer from a type.
func belongs(v schema.Value, t schema.Type) bool {
	switch {
	case v.IsNull():
		return !t.NotNull
	case v.Kind() != t.Kind():
		return false
	case v.Kind().Exact():
		return v.Scale() == t.Scale && v.Unscaled().BigInt().CmpAbs(schema.Pow10(t.Digits())) < 0
	}
	return true
}

func (r *run) agree(got, want outcome, t schema.Type) bool {
	if got.err != nil || want.err != nil {
		return got.err != nil && want.err != nil && errorNumber(got.err) == errorNumber(want.err)
	}
	if r.approximate && t.Kind() == schema.KindFloat && !got.null && !want.null {
		a, _ := strconv.ParseFloat(got.text, 64)
		b, _ := strconv.ParseFloat(want.text, 64)
		return math.Abs(a-b) <= 1e-14*math.Abs(b)
	}
	if t.Display.Fixed && !got.null {
		// The driver reads a float as a number, and so drops the zeros at its end.
		f, _ := strconv.ParseFloat(got.text, 64)
		got.text = schema.Format(schema.FloatValue(f), schema.Type{Base: t.Base})
	}
	if t.Base == schema.Year && !t.Numeral && want.text == "0" {
		// The driver reads a YEAR as a number, and so drops its padding.
		want.text = "0000"
	}
	if t.Kind() == schema.KindDecimal && t.Scale > 0 && !want.null {
		// MySQL pads an arm of a CASE to the type's scale only where its plan stores the value.
		whole, part, _ := strings.Cut(want.text, ".")
		want.text = whole + "." + part + strings.Repeat("0", max(t.Scale-len(part), 0))
	}
	return got.null == want.null && got.text == want.text
}

// asker runs trials on some rows, and returns for each row its number and then each trial's outcome.
type asker func(trials []*trial, rows []int) ([][]outcome, error)

// gather asks for the outcomes of trials in few statements. As one failing row ends a statement, the rows
// that are expected to fail are kept apart, and a sample of them is asked for one by one.
func (r *run) gather(trials []*trial, failuresTried int, ask asker) map[*trial][]outcome {
	outcomes := map[*trial][]outcome{}
	var split func(trials []*trial, rows []int)
	split = func(trials []*trial, rows []int) {
		table, err := ask(trials, rows)
		switch {
		case err == nil && len(table) != len(rows):
			r.t.Fatalf("%s gave %d rows of %d", trials[0].describe(nil), len(table), len(rows))
		case err == nil:
			for _, cells := range table {
				row, _ := strconv.Atoi(cells[0].text)
				for i, tr := range trials {
					outcomes[tr][row] = cells[i+1]
				}
			}
		case len(trials) > 1:
			split(trials[:len(trials)/2], rows)
			split(trials[len(trials)/2:], rows)
		case len(rows) > 1:
			// One unexpected failure is enough to report.
			half := rows[:len(rows)/2]
			if _, err := ask(trials, half); err == nil {
				half = rows[len(rows)/2:]
			}
			split(trials, half)
		default:
			outcomes[trials[0]][rows[0]] = outcome{known: true, err: err}
		}
	}
	alike, rowsOf := map[string][]*trial{}, map[string][]int{}
	for _, tr := range trials {
		outcomes[tr] = make([]outcome, len(tr.inGo))
		var sound, failing []int
		for row, o := range tr.inGo {
			if o.err == nil {
				sound = append(sound, row)
			} else if !refused(o) {
				failing = append(failing, row)
			}
		}
		tried := min(failuresTried, len(failing))
		for i := range tried {
			split([]*trial{tr}, failing[i*len(failing)/tried:][:1])
		}
		if key := fmt.Sprint(sound); sound != nil {
			alike[key], rowsOf[key] = append(alike[key], tr), sound
		}
	}
	for _, key := range slices.Sorted(maps.Keys(alike)) {
		split(alike[key], rowsOf[key])
	}
	return outcomes
}

func alias(i int) string { return "t" + strconv.Itoa(i) }

func (r *run) query(dialect *rewrite.Dialect, trials []*trial, rows []int, item func(*trial) string) string {
	read, number, tables := trials[0].columns(), "0", []string{}
	for i, p := range read {
		number = fmt.Sprintf("(%s) * %d + %s.id", number, len(p.literals), alias(i))
		tables = append(tables, dialect.StoredTable(r.stored[p].table)+" "+alias(i))
	}
	query := "SELECT CAST(" + number + " AS DECIMAL(9,0)), " + strings.Join(algebra.Map(trials, item), ", ")
	if len(read) > 0 {
		query += " FROM " + strings.Join(tables, ", ")
	}
	if len(rows) < combinations(read) {
		query += " WHERE " + number + " IN (" + strings.Join(algebra.Map(rows, strconv.Itoa), ", ") + ")"
	}
	return query
}

func (r *run) againstReference(trials []*trial) {
	const failuresTried = 6
	outcomes := r.gather(trials, failuresTried, func(trials []*trial, rows []int) ([][]outcome, error) {
		table, classes, err := r.askReference(r.t, r.query(rewrite.MySQL, trials, rows, func(tr *trial) string {
			return tr.text(func(i int, _ *pool) string { return alias(i) + ".v" })
		}))
		for i, tr := range trials {
			// The type of what is always NULL changes no value.
			if err == nil && tr.expr != nil && classOf(tr.expr.Type()) != classes[i+1] && slices.ContainsFunc(tr.inGo, func(o outcome) bool { return !o.null }) {
				r.fault(tr, -1, "type", "got %s, want %s", classOf(tr.expr.Type()), classes[i+1])
			}
		}
		return table, err
	})
	for _, tr := range trials {
		tr.onMySQL = outcomes[tr]
		r.compare(tr, "go", tr.inGo, "")
	}
}

func (r *run) compare(tr *trial, place string, outcomes []outcome, sql string) {
	var t schema.Type
	if tr.expr != nil {
		t = tr.expr.Type()
	}
	for row, got := range outcomes {
		want := tr.onMySQL[row]
		if sql != "" && errors.Is(got.err, schema.ErrTooManyDigits) && slices.Contains(tr.pools, pools["huge"]) {
			// DuckDB may meet the limit of 38 digits on the way to a result that Go can hold.
			continue
		}
		if sql != "" && got.err != nil && strings.Contains(got.err.Error(), "a week before the year 1000") {
			continue
		}
		// A form that shares a fault of Go's is reported once, under Go.
		if got.known && want.known && !r.agree(got, want, t) && (sql == "" || !r.agree(got, tr.inGo[row], t)) {
			r.fault(tr, row, place, "got %s, want %s%.400s", got, want, sql)
		}
	}
}

var goCall = regexp.MustCompile(`(THEN |ELSE )?(CAST\()?\bgo_\w+\('`)

// callsGo overlooks a call in an arm of a CASE, which is how a form hands Go only its rare rows.
func callsGo(sql string) bool {
	return slices.ContainsFunc(goCall.FindAllStringSubmatch(sql, -1), func(match []string) bool { return match[1] == "" })
}

func (s *servers) bindings(dialect *rewrite.Dialect, v variant, inputs []*algebra.Column) map[*algebra.Column]rewrite.Binding {
	bindings := map[*algebra.Column]rewrite.Binding{}
	for i, p := range v.columns() {
		bindings[inputs[i]] = dialect.StoredColumn(s.stored[p].table, 1, alias(i))
	}
	return bindings
}

func (r *run) tryOn(shard shard, trials []*trial) {
	dialect := shard.Dialect()
	if slices.ContainsFunc(trials[0].columns(), func(p *pool) bool { return slices.Contains(r.stored[p].absent, dialect) }) {
		return
	}
	forms := map[*trial]string{}
	trials = slices.DeleteFunc(slices.Clone(trials), func(tr *trial) bool {
		if _, folded := tr.expr.(*algebra.Const); folded || tr.expr == nil {
			return true
		}
		sql, err := dialect.Scalar(tr.expr, r.bindings(dialect, tr.variant, tr.inputs))
		demanded := r.native && dialect == rewrite.Newest(dialect.Engine) || r.nativeOnPostgres && dialect == rewrite.Postgres
		if demanded && len(tr.inputs) == len(tr.pools) && (err != nil || callsGo(sql)) || err != nil && dialect == rewrite.DuckDB {
			r.fault(tr, -1, shard.name, "not pushed: %v %.400s", err, sql)
		}
		forms[tr] = sql
		return err != nil
	})
	const failuresTried = 2
	outcomes := r.gather(trials, failuresTried, func(trials []*trial, rows []int) ([][]outcome, error) {
		types := append([]schema.Type{schema.DecimalType(9, 0)}, algebra.Map(trials, func(tr *trial) schema.Type { return tr.expr.Type() })...)
		found, err := readRows(r.t, shard, r.query(dialect, trials, rows, func(tr *trial) string { return forms[tr] }), types)
		return algebra.Map(found, func(row []schema.Value) (cells []outcome) {
			for i, v := range row {
				cells = append(cells, outcomeOf(v, types[i], nil))
			}
			return cells
		}), err
	})
	for _, tr := range trials {
		r.compare(tr, shard.name, outcomes[tr], "\n"+forms[tr])
	}
}
