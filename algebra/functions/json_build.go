package functions

import (
	"slices"
	"strings"

	"kintsugi/algebra"
	"kintsugi/schema"
)

func init() {
	builder := func(name, params string, eval func(*algebra.Call, []schema.Value) (schema.Value, error)) stringFunction {
		return stringFunction{name: name, params: params, seesNull: true, result: documentResult, eval: eval,
			mysql: jsonValuesOnMySQL(strings.ToUpper(name) + "(%s)")}
	}
	defineStrings(
		builder("json_array", "*v", evalJSONArray),
		builder("json_set", "jpv*pv", modifying(putting(true, true))),
		builder("json_insert", "jpv*pv", modifying(putting(true, false))),
		builder("json_replace", "jpv*pv", modifying(putting(false, true))),
		builder("json_array_append", "jpv*pv", modifying(appendElement)),
		builder("json_array_insert", "jpv*pv", modifying(insertElement)),
		builder("json_merge_patch", "jj*j", evalMergePatch),
		stringFunction{name: "json_merge_preserve", aliases: []string{"json_merge"}, params: "jj*j", result: documentResult, eval: evalMergePreserve},
		stringFunction{name: "json_remove", params: "jp*p", result: documentResult, eval: evalJSONRemove},
	)
	define(firstBind(builder("json_object", "*pv", evalJSONObject).entry(), refuseDoubleKeys))
}

// refuseDoubleKeys refuses all constant ones. MySQL refuses 1e0 and takes 1e0 + 0, which are alike once they are folded.
func refuseDoubleKeys(_ *Env, args []algebra.Expr) ([]algebra.Expr, error) {
	for pair := range slices.Chunk(args, 2) {
		if key, constant := constantValue(pair[0]); constant && key.Kind() == schema.KindFloat {
			return nil, schema.ErrUnsupported.Errorf("a DOUBLE constant as the key of a JSON object is not supported; write it as a string")
		}
	}
	return args, nil
}

func evalJSONArray(call *algebra.Call, args []schema.Value) (schema.Value, error) {
	array := jsonArray()
	for i, arg := range args {
		item, err := documentOf(arg, call.Args[i].Type())
		if err != nil {
			return schema.Value{}, err
		}
		array.Items = append(array.Items, item)
	}
	return array.Value()
}

func evalJSONObject(call *algebra.Call, args []schema.Value) (schema.Value, error) {
	object := &schema.Document{Type: schema.JSONObject}
	for i := 0; i < len(args); i += 2 {
		if args[i].IsNull() {
			return schema.Value{}, schema.ErrJSONDocumentNullKey.Errorf("JSON documents may not contain NULL member names.")
		}
		item, err := documentOf(args[i+1], call.Args[i+1].Type())
		if err != nil {
			return schema.Value{}, err
		}
		object.Keys, object.Items = append(object.Keys, args[i].Text()), append(object.Items, item)
	}
	object.SortMembers()
	return object.Value()
}

// jsonChange changes a document in place.
type jsonChange func(d *schema.Document, path jsonPath, value *schema.Document) error

// modifying applies a change for each pair of a path and a value, in turn.
func modifying(change jsonChange) func(*algebra.Call, []schema.Value) (schema.Value, error) {
	return func(call *algebra.Call, args []schema.Value) (schema.Value, error) {
		if args[0].IsNull() {
			return schema.Value{}, nil
		}
		d, err := args[0].Document()
		if err != nil {
			return schema.Value{}, err
		}
		for i := 1; i < len(args); i += 2 {
			if args[i].IsNull() {
				return schema.Value{}, nil
			}
			path, err := parseSinglePath(args[i].Text())
			if err != nil {
				return schema.Value{}, err
			}
			value, err := documentOf(args[i+1], call.Args[i+1].Type())
			if err != nil {
				return schema.Value{}, err
			}
			if err := change(d, path, value); err != nil {
				return schema.Value{}, err
			}
		}
		return d.Value()
	}
}

// split separates a path's last leg from those before it.
func (path jsonPath) split() (jsonPath, pathLeg) { return path[:len(path)-1], path[len(path)-1] }

func makeArray(d *schema.Document) {
	if d.Type != schema.JSONArray {
		only := *d
		*d = *jsonArray(&only)
	}
}

// insertAt puts a value into an array, at the nearer end where the index lies outside it.
func insertAt(array *schema.Document, index int, value *schema.Document) {
	n := len(array.Items)
	array.Items = slices.Insert(array.Items, max(0, min(position(index, n), n)), value)
}

func putting(adds, replaces bool) jsonChange {
	return func(d *schema.Document, path jsonPath, value *schema.Document) error {
		if found := path.find(d); found != nil {
			if replaces {
				*found[0] = *value
			}
			return nil
		}
		before, leg := path.split()
		switch parents := before.find(d); {
		case !adds || parents == nil:
		case leg.kind == cellLeg:
			makeArray(parents[0])
			insertAt(parents[0], leg.first, value)
		case parents[0].Type == schema.JSONObject:
			object := parents[0]
			at, _ := slices.BinarySearchFunc(object.Keys, leg.key, schema.CompareJSONKeys)
			object.Keys, object.Items = slices.Insert(object.Keys, at, leg.key), slices.Insert(object.Items, at, value)
		}
		return nil
	}
}

func appendElement(d *schema.Document, path jsonPath, value *schema.Document) error {
	for _, array := range path.find(d) {
		makeArray(array)
		array.Items = append(array.Items, value)
	}
	return nil
}

func insertElement(d *schema.Document, path jsonPath, value *schema.Document) error {
	if len(path) == 0 || path[len(path)-1].kind != cellLeg {
		return schema.ErrJSONPathNotArrayCell.Errorf("A path expression is not a path to a cell in an array.")
	}
	before, leg := path.split()
	if parents := before.walk(d, false); parents != nil && parents[0].Type == schema.JSONArray {
		insertAt(parents[0], leg.first, value)
	}
	return nil
}

func evalJSONRemove(_ *algebra.Call, args []schema.Value) (schema.Value, error) {
	d, err := args[0].Document()
	if err != nil {
		return schema.Value{}, err
	}
	for _, text := range args[1:] {
		path, err := parseSinglePath(text.Text())
		if err != nil {
			return schema.Value{}, err
		}
		if len(path) == 0 {
			return schema.Value{}, schema.ErrJSONVacuousPath.Errorf("The path expression '$' is not allowed in this context.")
		}
		if found := path.find(d); found != nil {
			removePart(d, path, found[0])
		}
	}
	return d.Value()
}

// removePart takes the match of a path out of its parent. A leg that wraps a value may lie between them.
func removePart(d *schema.Document, path jsonPath, part *schema.Document) {
	for n := len(path) - 1; n >= 0; n-- {
		parent := path[:n].find(d)[0]
		if at := slices.Index(parent.Items, part); at >= 0 {
			if parent.Items = slices.Delete(parent.Items, at, at+1); parent.Type == schema.JSONObject {
				parent.Keys = slices.Delete(parent.Keys, at, at+1)
			}
			return
		}
	}
}

func evalMergePreserve(_ *algebra.Call, args []schema.Value) (schema.Value, error) {
	all, err := documents(args)
	if err != nil {
		return schema.Value{}, err
	}
	merged := all[0]
	for _, next := range all[1:] {
		merged = mergePreserve(merged, next)
	}
	return merged.Value()
}

func mergePreserve(a, b *schema.Document) *schema.Document {
	switch {
	case a == nil:
		return b
	case a.Type == schema.JSONObject && b.Type == schema.JSONObject:
		return mergeMembers(a, b, mergePreserve)
	}
	return jsonArray(slices.Concat(elementsOf(a), elementsOf(b))...)
}

// mergeMembers merges each member of b with that of a, which may be nil. A nil result drops the member.
func mergeMembers(a, b *schema.Document, merge func(a, b *schema.Document) *schema.Document) *schema.Document {
	merged := &schema.Document{Type: schema.JSONObject}
	for i, key := range a.Keys {
		if b.Member(key) == nil {
			merged.Keys, merged.Items = append(merged.Keys, key), append(merged.Items, a.Items[i])
		}
	}
	for i, key := range b.Keys {
		if item := merge(a.Member(key), b.Items[i]); item != nil {
			merged.Keys, merged.Items = append(merged.Keys, key), append(merged.Items, item)
		}
	}
	merged.SortMembers()
	return merged
}

// evalMergePatch is NULL only where the result depends on a NULL: a patch that is no object replaces all before it.
func evalMergePatch(_ *algebra.Call, args []schema.Value) (schema.Value, error) {
	all, err := documents(args)
	if err != nil {
		return schema.Value{}, err
	}
	merged := all[0]
	for _, patch := range all[1:] {
		if patch == nil || patch.Type != schema.JSONObject {
			merged = patch
		} else if merged != nil {
			merged = mergePatch(merged, patch)
		}
	}
	if merged == nil {
		return schema.Value{}, nil
	}
	return merged.Value()
}

func mergePatch(target, patch *schema.Document) *schema.Document {
	switch {
	case patch.Type == schema.JSONNull:
		return nil
	case patch.Type != schema.JSONObject:
		return patch
	case target == nil:
		target = &schema.Document{}
	}
	return mergeMembers(target, patch, mergePatch)
}
