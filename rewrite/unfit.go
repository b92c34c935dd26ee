package rewrite

import (
	"fmt"
	"strings"

	"kintsugi/algebra"
	"kintsugi/schema"
)

// These open the text on which a PostgreSQL query fails at a value that its column's MySQL type cannot hold.
const (
	// ScaleMarker is for a numeric with more digits than its column's scale.
	ScaleMarker = "excess scale in "
	// UnfitMarker is for NaN, infinity, and dates before the year 1 or after 9999.
	UnfitMarker = "unfit value in "
)

// fitChecks stop a query at a value of an adopted PostgreSQL column from which it would compute nonsense.
type fitChecks struct {
	// column names the table and the column for the error.
	column string
	// finite and exact are conditions on a value, which stands for $. Exact may be empty.
	finite, exact string
}

// fitChecksOf returns nil for a column whose values all fit its type.
func (d *Dialect) fitChecksOf(t *schema.Table, column schema.Column) *fitChecks {
	if d.Engine != schema.Postgres || !t.Adopted || t.Temporary {
		return nil
	}
	checks := &fitChecks{column: t.Name + "." + column.Name}
	// PostgreSQL holds NaN equal to itself, and greater than infinity.
	switch kind := column.Type.Kind(); {
	case column.FreeScale:
		checks.finite = fmt.Sprintf("ABS($) < 1e%d", schema.MaxPrecision)
		checks.exact = fmt.Sprintf("$ = ROUND($, %d)", column.Type.Scale)
	case kind == schema.KindDecimal:
		checks.finite = "$ <> 'NaN'"
	case kind == schema.KindFloat:
		checks.finite = "ABS($) < 'Infinity'"
	case kind == schema.KindDate, kind == schema.KindDateTime:
		checks.finite = "$ >= '0001-01-01' AND $ < '10000-01-01'"
	default:
		return nil
	}
	return checks
}

// bind gives a value that fails where it does not fit. SQL has no way to raise an error but a failing cast.
func (c *fitChecks) bind(sql string) Binding {
	failUnless := func(condition, marker string) string {
		complaint := Postgres.quoteText(marker + c.column + ": ")
		return fmt.Sprintf("WHEN NOT (%s) THEN CASE WHEN CAST(%s || %s AS BOOLEAN) THEN %[3]s END ",
			strings.ReplaceAll(condition, "$", sql), complaint, sql)
	}
	arms := failUnless(c.finite, UnfitMarker)
	if c.exact != "" {
		arms += failUnless(c.exact, ScaleMarker)
	}
	return Binding{Value: "(CASE " + arms + "ELSE " + sql + " END)", unchecked: sql, checks: c}
}

// Unchecked is the value for a comparison, which an index can serve. NaN and infinity compare as on their own server.
func (b Binding) Unchecked() string {
	if b.checks == nil {
		return b.Value
	}
	return b.unchecked
}

// OrNull is the value, or NULL where reading it would fail.
func (b Binding) OrNull() string {
	if b.checks == nil {
		return b.Value
	}
	return "(CASE WHEN " + b.fits() + " THEN " + b.unchecked + " END)"
}

// UnfitText is the text of a value that reading would fail at, and NULL for any other. It is "" where all values fit.
func (b Binding) UnfitText() string {
	if b.checks == nil {
		return ""
	}
	return "(CASE WHEN NOT (" + b.fits() + ") THEN CAST(" + b.unchecked + " AS TEXT) END)"
}

func (b Binding) fits() string {
	condition := b.checks.finite
	if b.checks.exact != "" {
		condition += " AND " + b.checks.exact
	}
	return strings.ReplaceAll(condition, "$", b.unchecked)
}

// checksOn returns nil unless the expression is a column that has checks.
func (p *exprPrinter) checksOn(e algebra.Expr) *fitChecks {
	column, _ := e.(*algebra.Column)
	return p.columns[column].checks
}

// unchecked gives a column that prints without its checks, for a use that computes nothing from its value.
func (p *exprPrinter) unchecked(e algebra.Expr) algebra.Expr {
	if p.checksOn(e) == nil {
		return e
	}
	column := e.(*algebra.Column)
	twin := &algebra.Column{Name: column.Name, T: column.T}
	p.columns[twin] = Binding{Value: p.columns[column].unchecked}
	return twin
}
