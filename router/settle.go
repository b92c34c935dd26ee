package router

import (
	"cmp"
	"context"
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/algebra"
	"kintsugi/schema"
	"kintsugi/txn"
)

const settleProcedure = "kintsugi_settle"

var (
	settleColumns = []string{"shard", "table", "action", "detail"}
	remedies      = map[string]txn.Remedy{"list": txn.ListOnly, "apply": txn.Apply, "discard": txn.Discard}
)

// settle answers CALL kintsugi_settle(table, remedy), by which an admin ends a write that is stuck in doubt.
func (s *statement) settle(ctx context.Context) (*Result, error) {
	node := s.Parsed.AST.(*sqlparser.CallProc)
	usage := schema.ErrArguments.Errorf("Incorrect arguments to %s: give a table's name, and 'list', 'apply' or 'discard'", settleProcedure)
	args, err := s.textArguments(ctx, node)
	if err != nil {
		return nil, err
	}
	if len(args) != 2 {
		return nil, usage
	}
	remedy, known := remedies[strings.ToLower(args[1])]
	if !known {
		return nil, usage
	}
	name, err := s.nameInArgument(args[0])
	if err != nil {
		return nil, err
	}
	pending, err := s.store.Settle(ctx, name, remedy)
	if err != nil {
		return nil, err
	}
	return textResult(settleColumns, algebra.Map(pending, func(p txn.Pending) []string {
		return []string{p.Shard, p.Table, p.Action, p.Detail}
	})), nil
}

// nameInArgument reads a table's name that a procedure is given as text: orders, marts.orders, or `odd.name`.
// Without a database, it is in the selected one, or else in the default one.
func (s *statement) nameInArgument(text string) (schema.Name, error) {
	// The default database may have a table with a dot in its name, which needs no quotes.
	if whole := schema.InDefault(text); strings.Contains(text, ".") && s.store.Catalog().Lookup(whole) != nil {
		return whole, nil
	}
	database, name := schema.Name(text).Split()
	return s.TableName(sqlparser.NewTableNameWithQualifier(name, cmp.Or(database, s.Session.Database(), s.Router.Database())))
}

func (s *statement) textArguments(ctx context.Context, node *sqlparser.CallProc) (args []string, err error) {
	for _, argument := range node.Params {
		value, err := s.evaluate(ctx, argument)
		if err != nil {
			return nil, err
		}
		if value.Value.IsNull() {
			return nil, schema.ErrArguments.Errorf("Incorrect arguments to %s: none may be NULL", node.Name.Name.String())
		}
		args = append(args, schema.Format(value.Value, value.Type()))
	}
	return args, nil
}
