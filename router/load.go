package router

import (
	"context"
	"encoding/json"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/router/write"
	"kintsugi/schema"
)

const loadProcedure = "kintsugi_load"

var conflicts = map[string]write.Conflict{"fail": write.Fail, "skip": write.Ignore, "replace": write.Replace}

// load is the router's side of kintsugi load. The fingerprint is that of the caller's topology, or empty.
//
//	CALL kintsugi_load(fingerprint, table) describes the table, as JSON.
//	CALL kintsugi_load(fingerprint, table, file, conflict, columns) asks for the rows, and stores them.
func (s *statement) load(ctx context.Context, node *sqlparser.CallProc) (*Result, error) {
	const toDescribe, toLoad = 2, 5
	if len(node.Params) != toDescribe && len(node.Params) != toLoad {
		return nil, schema.ErrArguments.Errorf("Incorrect arguments to %s; it is for the command kintsugi load", loadProcedure)
	}
	args, err := s.textArguments(ctx, node)
	if err != nil {
		return nil, err
	}
	if args[0] != "" && args[0] != s.topology.Fingerprint() {
		return nil, errOtherTopology
	}
	c := &write.Context{Store: s.store, Access: s.access(), Statement: &s.Statement, File: clientOf(s.Session).File}
	if len(args) == toDescribe {
		return describeTarget(ctx, c, args[1])
	}
	conflict, known := conflicts[args[3]]
	if !known {
		return nil, schema.ErrArguments.Errorf("Incorrect arguments to %s: a conflict is fail, skip or replace", loadProcedure)
	}
	outcome, err := write.Receive(ctx, c, write.Transfer{Table: args[1], File: args[2], Conflict: conflict, Columns: args[4]})
	if err != nil {
		return nil, err
	}
	if outcome.Affected >= manyRows {
		s.stats.Doubt()
	}
	return &Result{Affected: outcome.Affected}, nil
}

func describeTarget(ctx context.Context, c *write.Context, name string) (*Result, error) {
	table, err := write.Target(ctx, c, name)
	if err != nil {
		return nil, err
	}
	document, err := json.Marshal(table)
	if err != nil {
		return nil, err
	}
	return textResult([]string{"table"}, [][]string{{string(document)}}), nil
}
