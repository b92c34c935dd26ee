package functions

import (
	"slices"
	"strconv"
	"strings"

	"kintsugi/algebra"
	"kintsugi/schema"
)

func init() {
	define(&entry{internal: true, Function: algebra.Function{Name: "member number", Strict: true, Eval: memberNumber, Forms: everywhere(memberNumberForm)}})
}

// SortValue is what ORDER BY sorts by: an ENUM's index, a SET's mask, and otherwise the value itself.
func SortValue(e algebra.Expr) algebra.Expr {
	t := e.Type()
	switch t.Base {
	case schema.Enum:
		return table["member number"].call(nullLike(schema.Type{Base: schema.Int, Length: len(strconv.Itoa(len(t.Members)))}, e), e)
	case schema.Set:
		return table["member number"].call(nullLike(schema.Type{Base: schema.BigInt, Unsigned: len(t.Members) > 63}, e), e)
	}
	return e
}

func memberNumber(call *algebra.Call, args []schema.Value) (schema.Value, error) {
	t := call.Args[0].Type()
	if mayLackLabels(t) {
		if err := checkLabels(args[0].Text(), t); err != nil {
			return schema.Value{}, err
		}
	}
	if t.Base == schema.Enum {
		return schema.IntValue(int64(slices.Index(t.Members, args[0].Text()) + 1)), nil
	}
	var mask uint64
	for label := range strings.SplitSeq(args[0].Text(), ",") {
		if i := slices.Index(t.Members, label); i >= 0 && args[0].Text() != "" {
			mask |= 1 << i
		}
	}
	return integerValue(mask, call.T), nil
}

// mayLackLabels reports a type whose labels may be misspelled: MySQL's catalog shows a question mark for an emoji.
func mayLackLabels(t schema.Type) bool {
	return slices.ContainsFunc(t.Members, func(label string) bool { return strings.Contains(label, "?") })
}

func checkLabels(value string, t schema.Type) error {
	labels := []string{value}
	if t.Base == schema.Set {
		labels = strings.Split(value, ",")
	}
	for _, label := range labels {
		if label != "" && !slices.Contains(t.Members, label) {
			return schema.ErrUnsupported.Errorf("the shard's catalog does not show the position of '%s' in %s; "+
				"write CONCAT(column) to sort by the labels", label, t)
		}
	}
	return nil
}

// memberNumberForm works from the label, because an ENUM that has passed through an exchange is plain text.
func memberNumberForm(p algebra.Printer, call *algebra.Call) string {
	e, t := call.Args[0], call.Args[0].Type()
	if !repeatable(e) || mayLackLabels(t) {
		return ""
	}
	value := p.Value(e)
	terms := make([]string, len(t.Members))
	for i, member := range t.Members {
		label := p.Value(algebra.TextConst(member, t.Collation))
		bit := strconv.FormatUint(1<<(i%64), 10)
		switch {
		case t.Base == schema.Enum:
			terms[i] = "WHEN " + label + " THEN " + strconv.Itoa(i+1)
		case p.Engine() == schema.MySQL:
			terms[i] = "SIGN(FIND_IN_SET(" + label + ", CONCAT(" + value + "))) * " + bit
		case member == "":
			return ""
		default:
			terms[i] = "CAST(strpos(',' || " + value + " || ',', ',' || " + label + " || ',') > 0 AS INTEGER) * " + castSQL(bit, p.TypeName(call.T))
		}
	}
	if t.Base == schema.Set {
		return "(" + strings.Join(terms, " + ") + ")"
	}
	// The empty label of an invalid value has the index 0.
	return "(CASE " + value + " " + strings.Join(terms, " ") + " WHEN '' THEN 0 END)"
}
