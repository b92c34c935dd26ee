package router

import (
	"context"
	"math"
	"slices"
	"strconv"
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/algebra"
	"kintsugi/backends"
	"kintsugi/config"
	"kintsugi/ingest/reshard"
	"kintsugi/router/bind"
	"kintsugi/schema"
)

const reshardProcedure = "kintsugi_reshard"

var (
	reshardColumns  = []string{"Tables", "Change", "State", "Rows_done", "Rows_total", "Bytes", "Seconds_left", "Error"}
	errReshardUsage = schema.ErrArguments.Errorf("Incorrect arguments to %s: give 'status', 'plan', 'pause', 'cancel', "+
		"or 'start' and perhaps a number of rows a second", reshardProcedure)
)

// Reshard follows the operators' orders to move rows, until the context ends. StartPipelines does so too.
func (r *Router) Reshard(ctx context.Context) { r.resharder.Run(ctx) }

// Moves lists the groups of tables that are moving or are to move.
func (r *Router) Moves(ctx context.Context) ([]reshard.Status, error) { return r.resharder.Status(ctx) }

// reshard answers CALL kintsugi_reshard(action). Every action gives the status that follows it.
func (s *statement) reshard(ctx context.Context) (*Result, error) {
	args, err := s.textArguments(ctx, s.Parsed.AST.(*sqlparser.CallProc))
	if err != nil {
		return nil, err
	}
	if len(args) == 0 {
		return nil, errReshardUsage
	}
	if err := s.orderReshard(ctx, strings.ToLower(args[0]), args[1:]); err != nil {
		return nil, err
	}
	groups, err := s.Moves(ctx)
	if err != nil {
		return nil, err
	}
	return reshardResult(groups), nil
}

func (s *statement) orderReshard(ctx context.Context, action string, rest []string) error {
	switch {
	case action == "status" && len(rest) == 0:
		return nil
	case action == "pause" && len(rest) == 0:
		return s.resharder.Pause(ctx)
	case action == "cancel" && len(rest) == 0:
		return s.resharder.Cancel(ctx)
	case action == "plan" && len(rest) <= 1:
		return s.planReshard(ctx, rest)
	case action != "start" || len(rest) > 1:
		return errReshardUsage
	}
	rate := reshard.SameRate
	if len(rest) > 0 {
		var err error
		if rate, err = strconv.Atoi(rest[0]); err != nil || rate < 0 {
			return errReshardUsage
		}
	}
	if err := s.rereadShards(ctx); err != nil {
		return err
	}
	return s.resharder.Start(ctx, rate)
}

// planReshard may be given the fingerprint of the topology that the caller means.
func (s *statement) planReshard(ctx context.Context, meant []string) error {
	if err := s.rereadShards(ctx); err != nil {
		return err
	}
	if len(meant) > 0 && meant[0] != s.store.Topology().Fingerprint() {
		return schema.ErrArguments.Errorf("the router goes by another topology, %s; make the change in that file", s.topology.Path)
	}
	_, err := s.resharder.Plan(ctx)
	return err
}

// rereadShards is ReloadShards for the file that the router was started with, if any.
func (r *Router) rereadShards(ctx context.Context) error {
	if r.topology.Path == "" {
		return nil
	}
	file, err := config.Load(r.topology.Path)
	if err != nil {
		return err
	}
	return r.ReloadShards(ctx, file)
}

// reshardResult is all text, like that of every procedure.
func reshardResult(groups []reshard.Status) *Result {
	fields := textFields(reshardColumns...)
	fields[slices.Index(reshardColumns, "Seconds_left")].Type.NotNull = false
	builder := backends.NewBuilder(algebra.Map(fields, func(f bind.Field) schema.Type { return f.Type }))
	number := func(n int64) schema.Value { return schema.TextValue(strconv.FormatInt(n, 10)) }
	for _, g := range groups {
		var left schema.Value
		if g.Left >= 0 {
			left = number(int64(math.Ceil(g.Left.Seconds())))
		}
		tables := strings.Join(algebra.Map(g.Tables, func(name schema.Name) string { return string(name) }), ", ")
		builder.AppendRow([]schema.Value{
			schema.TextValue(tables), schema.TextValue(g.Change), schema.TextValue(string(g.State)),
			number(g.RowsDone), number(g.RowsTotal), number(g.Bytes), left,
			schema.TextValue(strings.ToValidUTF8(g.Error, "?")),
		})
	}
	return &Result{Fields: fields, Rows: backends.BatchesOf(builder.Flush())}
}
