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

var (
	pipelineColumns = []string{"table", "status", "detail"}
	pipelineActions = []cdc.Action{cdc.Pause, cdc.Resume, cdc.Drop}
)

// controlPipeline answers CALL kintsugi_pipeline(name, action).
func (s *statement) controlPipeline(ctx context.Context) (*Result, error) {
	args, err := s.textArguments(ctx, s.Parsed.AST.(*sqlparser.CallProc))
	if err != nil {
		return nil, err
	}
	if len(args) != 2 || !slices.Contains(pipelineActions, cdc.Action(strings.ToLower(args[1]))) {
		return nil, schema.ErrArguments.Errorf("Incorrect arguments to %s: give a pipeline's name, and 'pause', 'resume' or 'drop'", pipelineProcedure)
	}
	outcomes, err := s.pipelines.Control(ctx, args[0], cdc.Action(strings.ToLower(args[1])))
	if err != nil {
		return nil, err
	}
	return textResult(pipelineColumns, algebra.Map(outcomes, func(o cdc.Outcome) []string {
		return []string{o.Table, o.Status, strings.ToValidUTF8(o.Detail, "?")}
	})), nil
}

// ReloadPipelines takes the pipelines of a topology, or else changes nothing.
func (r *Router) ReloadPipelines(topology *config.Topology) error {
	return r.pipelines.Reload(topology)
}
