package functions

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"kintsugi/algebra"
	"kintsugi/schema"
)

func init() {
	defineStrings(
		stringFunction{name: "json_contains", params: "jj?p", result: jsonTruth, eval: evalJSONContains},
		stringFunction{name: "json_contains_path", params: "jxp*p", seesNull: true, result: jsonTruth, eval: evalJSONContainsPath},
		stringFunction{name: "json_overlaps", params: "jj", result: truthValue, eval: evalJSONOverlaps},
	)
	define(
		firstBind(stringFunction{name: "member of", params: "vj", result: truthValue, eval: evalMemberOf, mysql: template("({0} MEMBER OF ({1}))")}.entry(),
			func(_ *Env, args []algebra.Expr) ([]algebra.Expr, error) {
				return []algebra.Expr{jsonScalar(args[0]), args[1]}, nil
			}),
		firstBind(stringFunction{name: "json_search", params: "jxv?v*p", result: documentResult, eval: evalJSONSearch}.entry(), jsonSearchArguments),
	)
}

func evalJSONContains(_ *algebra.Call, args []schema.Value) (schema.Value, error) {
	target, err := partAt(args[0], args[2:], true)
	if target == nil {
		return schema.Value{}, err
	}
	candidate, err := args[1].Document()
	if err != nil {
		return schema.Value{}, err
	}
	return schema.BoolValue(jsonContains(target, candidate)), nil
}

// elementsOf reads a value that is no array as an array of one.
func elementsOf(d *schema.Document) []*schema.Document {
	if d.Type == schema.JSONArray {
		return d.Items
	}
	return []*schema.Document{d}
}

func weightsOf(items []*schema.Document) map[string]bool {
	weights := make(map[string]bool, len(items))
	for _, item := range items {
		weights[jsonWeight(item)] = true
	}
	return weights
}

func jsonContains(target, candidate *schema.Document) bool {
	switch {
	case target.Type == schema.JSONArray:
		equal := weightsOf(target.Items)
		return !slices.ContainsFunc(elementsOf(candidate), func(wanted *schema.Document) bool {
			return !equal[jsonWeight(wanted)] && !slices.ContainsFunc(target.Items, func(item *schema.Document) bool {
				return !item.Scalar() && jsonContains(item, wanted)
			})
		})
	case target.Type == schema.JSONObject && candidate.Type == schema.JSONObject:
		for i, key := range candidate.Keys {
			if member := target.Member(key); member == nil || !jsonContains(member, candidate.Items[i]) {
				return false
			}
		}
		return true
	}
	return target.Type == candidate.Type && jsonWeight(target) == jsonWeight(candidate)
}

func evalJSONOverlaps(_ *algebra.Call, args []schema.Value) (schema.Value, error) {
	both, err := documents(args)
	if err != nil {
		return schema.Value{}, err
	}
	a, b := both[0], both[1]
	if a.Type != schema.JSONObject || b.Type != schema.JSONObject {
		return schema.BoolValue(shareOne(elementsOf(a), elementsOf(b))), nil
	}
	for i, key := range a.Keys {
		if member := b.Member(key); member != nil && jsonWeight(member) == jsonWeight(a.Items[i]) {
			return schema.BoolValue(true), nil
		}
	}
	return schema.BoolValue(false), nil
}

func shareOne(a, b []*schema.Document) bool {
	weights := weightsOf(a)
	return slices.ContainsFunc(b, func(item *schema.Document) bool { return weights[jsonWeight(item)] })
}

func evalMemberOf(_ *algebra.Call, args []schema.Value) (schema.Value, error) {
	both, err := documents(args)
	if err != nil {
		return schema.Value{}, err
	}
	return schema.BoolValue(shareOne(both[:1], elementsOf(both[1]))), nil
}

// documents takes JSON values apart, and leaves nil for NULL.
func documents(values []schema.Value) (all []*schema.Document, err error) {
	all = make([]*schema.Document, len(values))
	for i := 0; i < len(values) && err == nil; i++ {
		if !values[i].IsNull() {
			all[i], err = values[i].Document()
		}
	}
	return all, err
}

func wantsAll(call *algebra.Call, word schema.Value) (bool, error) {
	all := strings.EqualFold(word.Text(), "all")
	if !all && !strings.EqualFold(word.Text(), "one") {
		return false, schema.ErrJSONOneOrAll.Errorf("The oneOrAll argument to %s may take these values: 'one' or 'all'.", call.Fn.Name)
	}
	return all, nil
}

func evalJSONContainsPath(call *algebra.Call, args []schema.Value) (schema.Value, error) {
	if args[0].IsNull() || args[1].IsNull() {
		return schema.Value{}, nil
	}
	all, err := wantsAll(call, args[1])
	if err != nil {
		return schema.Value{}, err
	}
	for i := 2; i < len(args); i++ {
		if args[i].IsNull() {
			return schema.Value{}, nil
		}
		if printed, err := extracted(args[0], args[i:i+1]); err != nil || (printed != "") != all {
			return schema.BoolValue(!all), err
		}
	}
	return schema.BoolValue(all), nil
}

// jsonSearchArguments lets the pattern meet the document's strings as it would a literal in JSON's collation.
func jsonSearchArguments(env *Env, args []algebra.Expr) ([]algebra.Expr, error) {
	texts, _, err := comparableText(env, "like", algebra.TextConst("", schema.JSONCollation), args[2])
	if err != nil {
		return nil, err
	}
	args = slices.Clone(args)
	if args[2] = texts[1]; len(args) > 3 {
		args[3], err = escapeArgument(env, args[3])
	}
	return args, err
}

func evalJSONSearch(call *algebra.Call, args []schema.Value) (schema.Value, error) {
	all, err := wantsAll(call, args[1])
	if err != nil {
		return schema.Value{}, err
	}
	d, err := args[0].Document()
	if err != nil {
		return schema.Value{}, err
	}
	escape, paths := '\\', []schema.Value{schema.TextValue("$")}
	if len(args) > 3 {
		escape = escapeOf(args[3])
	}
	if len(args) > 4 {
		paths = args[4:]
	}
	pattern := compileLike(args[2].Text(), escape, call.Args[2].Type().Collation)
	var found []*schema.Document
	seen := map[string]bool{}
	for _, text := range paths {
		path, err := parsePath(text.Text())
		if err != nil {
			return schema.Value{}, err
		}
		path.visitMatches(d, func(part *schema.Document, place []byte) {
			if part.Type == schema.JSONString && pattern.matches(part.Text) && !seen[string(place)] {
				seen[string(place)], found = true, append(found, jsonString(string(place)))
			}
		})
	}
	switch {
	case len(found) == 0:
		return schema.Value{}, nil
	case len(found) == 1 || !all:
		return found[0].Value()
	}
	return jsonArray(found...).Value()
}

// visitMatches visits all values at or below the path's matches, each with its own path. That keeps a last as it was written.
func (path jsonPath) visitMatches(d *schema.Document, visit func(*schema.Document, []byte)) {
	places := map[*schema.Document]string{}
	written := []byte("$")
	if path.plural() {
		visitParts(d, written, func(part *schema.Document, place []byte) { places[part] = string(place) })
	}
	for _, leg := range path {
		written = leg.append(written)
	}
	for _, match := range path.walk(d, false) {
		visitParts(match, []byte(cmp.Or(places[match], string(written))), visit)
	}
}

func visitParts(d *schema.Document, place []byte, visit func(*schema.Document, []byte)) {
	visit(d, place)
	for i, item := range d.Items {
		leg := pathLeg{kind: cellLeg, first: i}
		if d.Type == schema.JSONObject {
			leg = pathLeg{key: d.Keys[i]}
		}
		visitParts(item, leg.append(place), visit)
	}
}

// append spells a leg that names one member or one cell.
func (leg pathLeg) append(place []byte) []byte {
	switch {
	case leg.kind == memberLeg && identifier.MatchString(leg.key):
		return append(place, "."+leg.key...)
	case leg.kind == memberLeg:
		return schema.AppendJSONString(append(place, '.'), leg.key)
	case leg.first == -1:
		return append(place, "[last]"...)
	case leg.first < 0:
		return fmt.Appendf(place, "[last%d]", leg.first+1)
	}
	return fmt.Appendf(place, "[%d]", leg.first)
}
