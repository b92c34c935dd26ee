package router

import (
	"context"
	"slices"
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/algebra"
	"kintsugi/config"
	"kintsugi/ingest/cdc"
	"kintsugi/schema"
)

const pipelineProcedure = "kintsugi_pipeline"

var pipelineColumns = []string{"table", "status", "detail"}

// controlPipeline answers CALL kintsugi_pipeline(name, action[, table]).
func (s *statement) controlPipeline(ctx context.Context) (*Result, error) {
	args, err := s.textArguments(ctx, s.Parsed.AST.(*sqlparser.CallProc))
	if err != nil {
		return nil, err
	}
	var action cdc.Action
	if len(args) == 2 || len(args) == 3 {
		action = cdc.Action(strings.ToLower(args[1]))
	}
	if !slices.Contains(cdc.Actions, action) {
		return nil, schema.ErrArguments.Errorf("Incorrect arguments to %s: give a pipeline's name, one of %s, and perhaps a table",
			pipelineProcedure, strings.Join(algebra.Map(cdc.Actions, func(a cdc.Action) string { return "'" + string(a) + "'" }), ", "))
	}
	var table schema.Name
	if len(args) == 3 {
		if !action.TakesTable() {
			return nil, schema.ErrArguments.Errorf("Incorrect arguments to %s: '%s' is for a whole pipeline, so name no table",
				pipelineProcedure, action)
		}
		if table, err = s.nameInArgument(args[2]); err != nil {
			return nil, err
		}
	}
	outcomes, err := s.pipelines.Control(ctx, args[0], action, table)
	if err != nil {
		return nil, err
	}
	return textResult(pipelineColumns, algebra.Map(outcomes, func(o cdc.Outcome) []string {
		return []string{o.Table, o.Status, strings.ToValidUTF8(o.Detail, "?")}
	})), nil
}

// Restore keeps pipelines off the tables that a client restores from a dump.
type Restore = cdc.Restore

// defineInRestore is define for a statement of a dump.
func (s *statement) defineInRestore(ctx context.Context, restore *Restore) (*Result, error) {
	var written sqlparser.TableNames
	create, creates := s.Parsed.AST.(*sqlparser.CreateTable)
	if drop, drops := s.Parsed.AST.(*sqlparser.DropTable); drops {
		written = drop.FromTables
	} else if creates {
		written = sqlparser.TableNames{create.Table}
	}
	var names []schema.Name
	for _, table := range written {
		name, err := s.TableName(table)
		if err != nil {
			return nil, err
		}
		names = append(names, name)
	}
	if err := s.pipelines.BeforeRestoring(ctx, restore, names); err != nil {
		return nil, err
	}
	result, err := s.commitDefinition(ctx)
	if err == nil && creates {
		err = restore.Restored(ctx, names[0])
	}
	return result, err
}

// ReloadPipelines takes the pipelines of a topology, or else changes nothing.
func (r *Router) ReloadPipelines(topology *config.Topology) error {
	return r.pipelines.Reload(topology)
}
