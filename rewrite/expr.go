// Package rewrite prints algebra as SQL, in the Dialect of a server.
// A dialect prints only what it computes exactly as MySQL does, and declines the rest.
package rewrite

import (
	"fmt"
	"slices"
	"strings"

	"kintsugi/algebra"
	"kintsugi/algebra/functions"
	"kintsugi/schema"
)

// Declined says that a dialect has no exact form for something.
type Declined struct {
	Dialect *Dialect
	What    string
}

func (d *Declined) Error() string {
	return fmt.Sprintf("%s has no exact form for %s", d.Dialect, d.What)
}

// Binding is the SQL for a column at some point of a query.
type Binding struct {
	Value string
	// Key, where set, reads the stored collation weight of a text.
	Key string
	// checks, where set, are those in Value, and unchecked is the value without them.
	checks    *fitChecks
	unchecked string
	// isName says that Value only names a column, and isGroupKey that the column is a key of its block's GROUP BY.
	isName, isGroupKey bool
	// fromJSONB marks a document of an adopted PostgreSQL column. Its numbers are not spelled as MySQL's until the backend has read it.
	fromJSONB bool
	// inFiles says that Value names a column of a table in files.
	inFiles bool
	// scanned is set while Value names a column of a table.
	scanned *scannedColumn
}

func (b Binding) withKey(key string) Binding {
	b.Key = key
	return b
}

// Scalar prints one expression as an item of a select list, in the form that backends decode.
func (d *Dialect) Scalar(e algebra.Expr, columns map[*algebra.Column]Binding) (string, error) {
	p := &exprPrinter{dialect: d, columns: columns, usedKeys: map[string]bool{}, typedJSON: true}
	return p.output(p.Value(e), e.Type()), p.err
}

// exprPrinter implements algebra.Printer. It keeps the first thing that it had to decline.
type exprPrinter struct {
	dialect *Dialect
	columns map[*algebra.Column]Binding
	// usedKeys collects the stored weights that were read.
	usedKeys map[string]bool
	printed  map[*algebra.Call]printedCall
	// typedJSON says that the documents of the result must come with the SQL types of their parts.
	typedJSON bool
	// overGroups says that a column may stand for an aggregate or a window function.
	overGroups bool
	err        error
}

func (p *exprPrinter) decline(what string) string {
	if p.err == nil {
		p.err = &Declined{p.dialect, what}
	}
	return "NULL"
}

func (p *exprPrinter) Engine() schema.Engine { return p.dialect.Engine }

func (p *exprPrinter) Collates(c schema.Collation) bool { return p.dialect.Collates(c) }

func (p *exprPrinter) CollationName(c schema.Collation) string { return p.dialect.collationName(c) }

func (p *exprPrinter) Value(e algebra.Expr) string {
	switch e := e.(type) {
	case *algebra.Column:
		if binding, ok := p.columns[e]; ok {
			return binding.Value
		}
		return p.decline("the unbound column " + e.Name)
	case *algebra.Const:
		if sql, ok := p.dialect.Literal(e.Value, e.T); ok {
			return sql
		}
		return p.decline("a constant of type " + e.T.String())
	case *algebra.Call:
		sql, isCondition := p.call(e)
		if isCondition && p.dialect.Engine != schema.MySQL {
			return "CAST(" + algebra.Bare(sql) + " AS INTEGER)"
		}
		return sql
	}
	return p.decline(fmt.Sprintf("%T", e))
}

func (p *exprPrinter) IsName(e algebra.Expr) bool {
	column, _ := e.(*algebra.Column)
	return p.columns[column].isName
}

func (p *exprPrinter) AllowsSubquery() bool { return !p.overGroups }

// fromJSONB reports whether an expression is such a column, or a part of one.
func (p *exprPrinter) fromJSONB(e algebra.Expr) bool {
	if call := algebra.CallOf(e, "json_extract"); call != nil {
		return p.fromJSONB(call.Args[0])
	}
	column, _ := e.(*algebra.Column)
	return p.columns[column].fromJSONB
}

func (p *exprPrinter) Condition(e algebra.Expr) string {
	switch e := e.(type) {
	case *algebra.Const:
		switch {
		case e.Value.IsNull() && p.dialect.Engine == schema.MySQL:
			return "NULL"
		case e.Value.IsNull():
			return "CAST(NULL AS BOOLEAN)"
		case e.Value.Int() != 0:
			return "TRUE"
		}
		return "FALSE"
	case *algebra.Call:
		sql, isCondition := p.call(e)
		if isCondition {
			return sql
		}
		return "(" + sql + " <> 0)"
	}
	return "(" + p.Value(e) + " <> 0)"
}

// printedCall is the SQL of a call, which is either a value or a condition.
type printedCall struct {
	sql         string
	isCondition bool
}

// call prints each part of one expression once. A form may print an operand and then decline,
// which would otherwise double the work at every level.
func (p *exprPrinter) call(call *algebra.Call) (sql string, isCondition bool) {
	if p.printed == nil {
		if p.dialect.Engine == schema.DuckDB && call.Fn.Eval != nil && functions.TooDeepForDuckDB(call) {
			return p.callback(call, true), false
		}
		p.printed = map[*algebra.Call]printedCall{}
		defer func() { p.printed = nil }()
	}
	done, found := p.printed[call]
	if !found {
		done.sql, done.isCondition = p.form(call)
		p.printed[call] = done
	}
	return done.sql, done.isCondition
}

func (p *exprPrinter) form(call *algebra.Call) (sql string, isCondition bool) {
	if call.Fn.Name == functions.TextIndexFunction {
		return p.inTextIndex(call), true
	}
	if name := call.Fn.Name; name == "is null" || name == "is not null" {
		call = &algebra.Call{Fn: call.Fn, Args: algebra.Map(call.Args, p.unchecked), T: call.T}
	} else if slices.ContainsFunc(call.Args, p.fromJSONB) {
		return p.partOfJSONB(call), false
	}
	exact := p.dialect.exactCall == nil || p.dialect.exactCall(p.dialect, call)
	if form := call.Fn.Forms[p.dialect.Engine]; form != nil && exact {
		if sql := form(p, call); sql != "" {
			return sql, call.Fn.Predicate
		}
	}
	if p.dialect.Engine != schema.DuckDB {
		return p.decline(call.Fn.Name), false
	}
	return p.Fallback(call), false
}

// partOfJSONB prints an extraction with the type by which the backend knows to respell it. Any other call would see the wrong text.
func (p *exprPrinter) partOfJSONB(call *algebra.Call) string {
	if p.fromJSONB(call) {
		if sql := call.Fn.Forms[p.dialect.Engine](p, call); sql != "" {
			return castTo(sql, "VARCHAR")
		}
	}
	return p.decline(call.Fn.Name + " of an adopted document")
}

func (p *exprPrinter) Fallback(call *algebra.Call) string {
	if p.dialect.Engine != schema.DuckDB {
		return ""
	}
	return p.callback(call, false)
}

func (p *exprPrinter) callback(call *algebra.Call, whole bool) string {
	name, signature, operands := functions.Callback(call, whole)
	args := []string{p.dialect.quoteText(signature)}
	for _, arg := range operands {
		args = append(args, algebra.Bare(p.Value(arg)))
	}
	sql := name + "(" + strings.Join(args, ", ") + ")"
	if call.T.Kind() == schema.KindDecimal {
		return "CAST(" + sql + " AS " + p.TypeName(call.T) + ")"
	}
	return sql
}

func (p *exprPrinter) Key(e algebra.Expr) (string, bool) {
	t := e.Type()
	switch {
	case t.Kind() != schema.KindText && t.Kind() != schema.KindJSON, t.Kind() == schema.KindText && p.dialect.KeepsCollation(t):
		return p.Value(p.unchecked(e)), true
	case t.Collation == schema.BytewiseText && t.Kind() == schema.KindText:
		return p.bytewise(p.Value(e)), true
	}
	if column, ok := e.(*algebra.Column); ok && p.columns[column].Key != "" {
		p.usedKeys[p.columns[column].Key] = true
		return p.columns[column].Key, true
	}
	// The weight of a constant is folded, and that of some calls has a form.
	trial := &exprPrinter{dialect: p.dialect, columns: p.columns, usedKeys: p.usedKeys, overGroups: p.overGroups}
	sql := trial.Value(functions.Weight(e))
	return sql, trial.err == nil
}

func (p *exprPrinter) InFiles(e algebra.Expr) bool {
	column, ok := e.(*algebra.Column)
	return ok && p.columns[column].inFiles
}

// bytewise makes a text compare by its bytes, whatever the database's locale.
func (p *exprPrinter) bytewise(sql string) string {
	if p.dialect.Engine == schema.Postgres {
		return "(" + sql + ` COLLATE "C")`
	}
	return sql
}

func (p *exprPrinter) TypeName(t schema.Type) string { return p.dialect.WorkingType(t) }

// output gives a stage's column the exact type that its Arrow layout needs. DuckDB hands over
// Arrow itself; the other engines' rows are decoded by the expected type.
func (p *exprPrinter) output(sql string, t schema.Type) string {
	if p.dialect.Engine == schema.DuckDB {
		return castTo(sql, p.TypeName(t))
	}
	switch {
	case !p.wrapsOutput(t):
		return algebra.Bare(sql)
	case t.Kind() == schema.KindJSON:
		return WithJSONTypes(sql)
	}
	return p.dialect.guardCharset(sql, t.Collation)
}

// wrapsOutput reports whether MySQL must send a value of any of the types through SQL that repeats it.
func (p *exprPrinter) wrapsOutput(types ...schema.Type) bool {
	return p.dialect.Engine == schema.MySQL && slices.ContainsFunc(types, func(t schema.Type) bool {
		return t.Kind() == schema.KindJSON && p.typedJSON && p.dialect.HasJSON ||
			t.Kind() == schema.KindText && t.Collation != 0 && !t.Collation.MapsOneToOne()
	})
}

// guardCharset fails a statement whose text would not be the same after its trip through UTF-8.
func (d *Dialect) guardCharset(sql string, collation schema.Collation) string {
	const same = "CAST(CONVERT(CONVERT(%[1]s USING utf8mb4) USING %[2]s) AS BINARY) <=> CAST(%[1]s AS BINARY)"
	fail := fmt.Sprintf(d.raise, "CONCAT('%[2]s text has no exact Unicode form; read it by CONVERT(... USING utf8mb4): ', HEX(%[1]s))")
	return fmt.Sprintf("IF("+same+" OR "+fail+" IS NULL, %[1]s, NULL)", sql, collation.Charset())
}

func castTo(sql, typeName string) string {
	return "CAST(" + algebra.Bare(sql) + " AS " + typeName + ")"
}
