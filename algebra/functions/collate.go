package functions

import (
	"fmt"
	"strings"

	"kintsugi/algebra"
	"kintsugi/schema"
)

func init() {
	define(&entry{
		internal: true,
		Function: algebra.Function{Name: "collate", Strict: true, Eval: firstArgument, Forms: forms(collateOnMySQL, template("{0}"), template("{0}"))},
	})
}

func firstArgument(_ *algebra.Call, args []schema.Value) (schema.Value, error) { return args[0], nil }

func collateOnMySQL(p algebra.Printer, call *algebra.Call) string {
	from, to := call.Args[0].Type(), call.T.Collation
	if from.Collation != to && from.Collation.Charset() == to.Charset() {
		return "(" + p.Value(call.Args[0]) + " COLLATE " + p.CollationName(to) + ")"
	}
	return collatedSQL(p, p.Value(call.Args[0]), to)
}

// Retag is the same text under another type, whose character set holds it.
func Retag(e algebra.Expr, t schema.Type) algebra.Expr {
	if inner := algebra.CallOf(e, "collate"); inner != nil {
		e = inner.Args[0]
	}
	return table["collate"].call(nullLike(t, e), e)
}

// Collate is e COLLATE collation.
func Collate(e algebra.Expr, collation schema.Collation) (algebra.Expr, error) {
	charset := "binary"
	switch t := e.Type(); {
	case t.Kind() == schema.KindText:
		charset = t.Collation.Charset()
	case t.Kind() == schema.KindJSON:
		charset = schema.JSONCollation.Charset()
	case t.Kind() != schema.KindBytes && t.Kind() != schema.KindNull && t.Base != schema.Bit:
		charset = collation.Charset()
	}
	if charset != collation.Charset() {
		return nil, schema.ErrCollationCharsetMismatch.Errorf("COLLATION '%s' is not valid for CHARACTER SET '%s'", collation, charset)
	}
	text, err := asText(&Env{Collation: collation}, e)
	if err != nil {
		return nil, err
	}
	t := stringOfLength(printedLength(text.Type()), collation)
	t.Coercibility = schema.Explicit
	return Retag(text, t), nil
}

// derivation is a collation, 0 for binary, with the strength of its claim.
type derivation struct {
	collation schema.Collation
	strength  schema.Coercibility
	// ascii says that the text holds only ASCII, and so fits any character set.
	ascii bool
}

func derivationOf(env *Env, e algebra.Expr) derivation {
	t := e.Type()
	switch {
	case t.Kind() == schema.KindText:
		c, constant := e.(*algebra.Const)
		ascii := t.Collation.Charset() == "ascii" || constant && !strings.ContainsFunc(c.Value.Text(), func(r rune) bool { return r > 127 })
		return derivation{t.Collation, t.Coercibility, ascii}
	case isHexLiteral(e):
		return derivation{strength: schema.Coercible}
	case t.Kind() == schema.KindBytes, t.Base == schema.Bit:
		return derivation{strength: t.Coercibility}
	case t.Kind() == schema.KindJSON:
		return derivation{collation: schema.JSONCollation}
	case t.Kind() == schema.KindNull:
		return derivation{strength: schema.Ignorable, ascii: true}
	}
	return derivation{env.collation(), schema.FromNumber, true}
}

func (d derivation) String() string {
	name := "binary"
	if d.collation != 0 {
		name = d.collation.String()
	}
	strengths := [...]string{"EXPLICIT", "", "IMPLICIT", "SYSCONST", "COERCIBLE", "NUMERIC", "IGNORABLE", "NONE"}
	return fmt.Sprintf("(%s,%s)", name, strengths[d.strength-schema.Explicit])
}

// absorbs reports whether text of another character set is converted to this one where they meet.
func (d derivation) absorbs(other derivation) bool {
	mine, unicode := d.collation.Charset(), d.collation.IsUnicode()
	if d.strength == other.strength {
		return mine == "utf8mb4" || mine == "utf32" || unicode && !other.collation.IsUnicode() || other.ascii && !d.ascii
	}
	return d.strength < other.strength && (unicode || other.ascii || other.strength >= schema.SystemConstant)
}

// meet settles the collation of two strings, by the manual's rules of coercibility.
func (d derivation) meet(other derivation) (winner derivation, ok bool) {
	if other.strength < d.strength || other.strength == d.strength && other.collation == 0 {
		d, other = other, d
	}
	winner, ok = d, true
	binarySorted := func(c schema.Collation) bool { return strings.HasSuffix(c.String(), "_bin") }
	switch {
	case d.collation == 0, other.collation == 0, d.collation == other.collation:
	case d.collation.Charset() != other.collation.Charset():
		if !d.absorbs(other) {
			winner, ok = other, other.absorbs(d)
		}
	case d.strength < other.strength:
	case d.strength == schema.Explicit, binarySorted(d.collation) && binarySorted(other.collation):
		ok = false
	case binarySorted(other.collation):
		winner = other
	case !binarySorted(d.collation):
		bytewise, err := schema.CollationNamed(d.collation.Charset() + "_bin")
		winner, ok = derivation{collation: bytewise, strength: schema.Conflicting}, err == nil
	}
	winner.ascii = d.ascii && other.ascii
	return winner, ok
}

// commonText makes all arguments text of one collation, or all of them bytes. The type is as long as the longest.
func commonText(env *Env, name string, exprs ...algebra.Expr) ([]algebra.Expr, schema.Type, error) {
	common := derivation{strength: schema.Ignorable, ascii: true}
	if len(exprs) > 0 {
		common = derivationOf(env, exprs[0])
	}
	for _, e := range exprs {
		var ok bool
		if common, ok = common.meet(derivationOf(env, e)); !ok {
			return nil, schema.Type{}, illegalMix(env, name, exprs)
		}
	}
	if common.strength == schema.FromNumber {
		common.strength = schema.Coercible
	}
	converted, length := make([]algebra.Expr, len(exprs)), 0
	for i, e := range exprs {
		var err error
		if converted[i], err = inCollation(env, e, common); err != nil {
			return nil, schema.Type{}, err
		}
		length = max(length, printedLength(converted[i].Type()))
	}
	t := stringOfLength(length, common.collation)
	t.Coercibility = common.strength
	return converted, nullLike(t, converted...), nil
}

// comparableText is commonText for a function that compares its arguments, and so needs a clear winner.
func comparableText(env *Env, name string, exprs ...algebra.Expr) ([]algebra.Expr, schema.Type, error) {
	converted, t, err := commonText(env, name, exprs...)
	if err == nil && t.Coercibility == schema.Conflicting {
		err = illegalMix(env, name, exprs)
	}
	return converted, t, err
}

// inCollation converts a string. A constant that the character set cannot hold is an error.
func inCollation(env *Env, e algebra.Expr, to derivation) (algebra.Expr, error) {
	t := e.Type()
	switch c, constant := e.(*algebra.Const); {
	case to.collation == 0:
		return asBytes(env, e)
	case t.Kind() == schema.KindText && t.Collation == to.collation:
		return e, nil
	case t.Kind() == schema.KindText && constant:
		if _, lossless := to.collation.Encode(c.Value.Text()); !lossless {
			return nil, schema.ErrCannotConvertString.Errorf("Cannot convert string %+q from %s to %s",
				c.Value.Text(), t.Collation.Charset(), to.collation.Charset())
		}
	case t.Kind() == schema.KindBytes && constant && !c.Value.IsNull():
		if _, valid := to.collation.Decode(c.Value.Text()); !valid {
			return nil, schema.ErrCannotConvertString.Errorf("Cannot convert string %+q from binary to %s",
				c.Value.Text(), to.collation.Charset())
		}
	}
	return Cast(env, e, schema.Type{Base: schema.VarChar, Collation: to.collation, Coercibility: to.strength})
}

func illegalMix(env *Env, name string, exprs []algebra.Expr) error {
	of := func(i int) derivation { return derivationOf(env, exprs[i]) }
	switch len(exprs) {
	case 2:
		return schema.ErrMixOfTwoCollations.Errorf("Illegal mix of collations %s and %s for operation '%s'", of(0), of(1), name)
	case 3:
		return schema.ErrMixOfThreeCollations.Errorf("Illegal mix of collations %s, %s, %s for operation '%s'", of(0), of(1), of(2), name)
	}
	return schema.ErrMixOfCollations.Errorf("Illegal mix of collations for operation '%s'", name)
}
