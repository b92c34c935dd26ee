package router

import (
	"context"
	"encoding/json"
	"time"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/algebra"
	"kintsugi/router/ddl"
	"kintsugi/router/dml"
	"kintsugi/schema"
	"kintsugi/txn"
)

const loadProcedure = "kintsugi_load"

var conflicts = map[string]algebra.Conflict{
	"fail": algebra.FailOnConflict, "skip": algebra.SkipOnConflict, "replace": algebra.ReplaceOnConflict,
}

// load is the router's side of kintsugi load. The fingerprint is that of the caller's topology, or empty.
//
//	CALL kintsugi_load(fingerprint, table) describes the table, as JSON.
//	CALL kintsugi_load(fingerprint, table, file, conflict, columns) asks for the rows, and stores them.
func (s *statement) load(ctx context.Context) (*Result, error) {
	node := s.Parsed.AST.(*sqlparser.CallProc)
	const toDescribe, toLoad = 2, 5
	if len(node.Params) != toDescribe && len(node.Params) != toLoad {
		return nil, schema.ErrArguments.Errorf("Incorrect arguments to %s; it is for the command kintsugi load", loadProcedure)
	}
	args, err := s.textArguments(ctx, node)
	if err != nil {
		return nil, err
	}
	if args[0] != "" && args[0] != s.store.Topology().Fingerprint() {
		return nil, errOtherTopology
	}
	name, err := s.nameInArgument(args[1])
	if err != nil {
		return nil, err
	}
	w := s.access().Begin()
	defer w.Close()
	if len(args) == toDescribe {
		return describeTarget(ctx, w, name)
	}
	conflict, known := conflicts[args[3]]
	if !known {
		return nil, schema.ErrArguments.Errorf("Incorrect arguments to %s: a conflict is fail, skip or replace", loadProcedure)
	}
	c, err := s.dmlContext()
	if err != nil {
		return nil, err
	}
	c.Settings.Storing.Zone = time.UTC // A transfer's datetimes are in UTC, whatever the session's zone.
	if columns := args[4]; columns != "" {
		if err := ddl.CreateFromColumns(ctx, s.ddlContext(c, w), name, columns); err != nil {
			return nil, err
		}
	}
	outcome, err := dml.Receive(ctx, c, w, dml.Transfer{Table: name, File: args[2], Conflict: conflict})
	return s.written(dml.Outcome{Affected: outcome.Affected}, err)
}

func describeTarget(ctx context.Context, w *txn.Write, name schema.Name) (*Result, error) {
	table, _, err := w.LatestTable(ctx, name)
	if err != nil {
		return nil, err
	}
	document, err := json.Marshal(table)
	if err != nil {
		return nil, err
	}
	return textResult([]string{"table"}, [][]string{{string(document)}}), nil
}
