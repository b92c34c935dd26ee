package functions

import (
	"slices"
	"strconv"
	"strings"

	"kintsugi/algebra"
	"kintsugi/schema"
)

func init() {
	defineStrings(
		stringFunction{name: "json_contains", params: "jj?p", result: jsonTruth, eval: evalJSONContains},
		stringFunction{name: "json_contains_path", params: "jxp*p", result: jsonTruth, eval: evalJSONContainsPath},
		stringFunction{name: "json_overlaps", params: "jj", result: truthValue, eval: evalJSONOverlaps},
	)
	define(
		firstBind(stringFunction{name: "member of", params: "vj", result: truthValue, eval: evalMemberOf, mysql: template("({0} MEMBER OF ({1}))")}.entry(),
			func(env *Env, args []algebra.Expr) ([]algebra.Expr, error) {
				value, err := asJSON(env, args[0])
				return []algebra.Expr{value, args[1]}, err
			}),
		firstBind(stringFunction{name: "json_search", params: "jxp?v*p", result: documentResult, eval: evalJSONSearch}.entry(), jsonSearchArguments),
	)
}

func evalJSONContains(_ *algebra.Call, args []schema.Value) (schema.Value, error) {
	target, err := partAt(args[0], args[2:])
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
		return false, schema.Code{Number: 3154, State: "42000"}.Errorf("The oneOrAll argument to %s may take these values: 'one' or 'all'.", call.Fn.Name)
	}
	return all, nil
}

func evalJSONContainsPath(call *algebra.Call, args []schema.Value) (schema.Value, error) {
	all, err := wantsAll(call, args[1])
	if err != nil {
		return schema.Value{}, err
	}
	for i := 2; i < len(args); i++ {
		if printed, err := extracted(args[0], args[i:i+1]); err != nil || (printed != "") != all {
			return schema.BoolValue(!all), err
		}
	}
	return schema.BoolValue(all), nil
}

func jsonSearchArguments(env *Env, args []algebra.Expr) (_ []algebra.Expr, err error) {
	if args = slices.Clone(args); len(args) > 3 {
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
	escape, roots := '\\', []*schema.Document{d}
	if len(args) > 3 {
		escape = escapeOf(args[3])
	}
	if len(args) > 4 {
		roots = nil
		for _, text := range args[4:] {
			path, err := parsePath(text.Text())
			if err != nil {
				return schema.Value{}, err
			}
			roots = append(roots, path.walk(d, false)...)
		}
	}
	found := searchStrings(d, roots, compileLike(args[2].Text(), escape, schema.JSONCollation))
	switch {
	case len(found) == 0:
		return schema.Value{}, nil
	case len(found) == 1 || !all:
		return found[0].Value()
	}
	return jsonArray(found...).Value()
}

// searchStrings lists the paths of the strings at or below the roots that match.
func searchStrings(d *schema.Document, roots []*schema.Document, pattern *likePattern) (found []*schema.Document) {
	paths := map[*schema.Document]string{}
	var locate func(*schema.Document, []byte)
	locate = func(part *schema.Document, path []byte) {
		if part.Type == schema.JSONString && pattern.matches(part.Text) {
			paths[part] = string(path)
		}
		for i, item := range part.Items {
			switch {
			case part.Type == schema.JSONArray:
				locate(item, append(path, "["+strconv.Itoa(i)+"]"...))
			case identifier.MatchString(part.Keys[i]):
				locate(item, append(path, "."+part.Keys[i]...))
			default:
				locate(item, schema.AppendJSONString(append(path, '.'), part.Keys[i]))
			}
		}
	}
	locate(d, []byte("$"))
	seen := map[*schema.Document]bool{}
	for _, root := range roots {
		pathLeg{kind: descentLeg}.visit(root, false, func(part *schema.Document) bool {
			fresh := !seen[part]
			if seen[part] = true; fresh && paths[part] != "" {
				found = append(found, jsonString(paths[part]))
			}
			return fresh
		})
	}
	return found
}
