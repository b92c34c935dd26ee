package router

import (
	"context"
	"strconv"
	"time"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/algebra"
	"kintsugi/ingest/cdc"
	"kintsugi/router/activity"
	"kintsugi/router/advice"
	"kintsugi/schema"
)

const adviseProcedure = "kintsugi_advise"

var adviseColumns = []string{"kind", "subject", "action", "literals", "queries", "runs", "seconds", "expected_seconds", "gain", "cost"}

// countShape leaves out a query that no copy could serve, and one whose names may mean temporary tables.
func (s *statement) countShape() {
	mode, err := s.Session.System("sql_mode", false)
	if err != nil || s.Parsed.Locks || s.Temporary != nil {
		return
	}
	scope := activity.Scope{Database: s.Session.Database(), Zone: s.Env.Zone, SQLMode: mode.Value.Text(), Collation: s.Env.Collation}
	s.execution.entry.CountAs(activity.Query{Scope: scope, Parsed: s.Parsed, Params: s.Params})
}

// advise answers CALL kintsugi_advise().
func (s *statement) advise(ctx context.Context) (*Result, error) {
	if clientOf(s.Session).Reader {
		return nil, schema.ErrDenied.Errorf("CALL command denied to user %s: the advice tells of other accounts' queries; "+
			"use an admin account", s.Account)
	}
	if len(s.Parsed.AST.(*sqlparser.CallProc).Params) > 0 {
		return nil, schema.ErrArguments.Errorf("Incorrect arguments to %s: it takes none", adviseProcedure)
	}
	shapes := s.journal.Shapes()
	for _, table := range advice.TablesOf(ctx, s.store.Catalog(), s.Router.Database(), shapes) {
		if err := s.stats.Refresh(ctx, table); err != nil {
			return nil, err
		}
	}
	options, err := s.planOptions()
	if err != nil {
		return nil, err
	}
	current := s.store.Catalog()
	proposals, err := advice.Propose(ctx, shapes, advice.Estate{
		Catalog: current, TryView: s.maintainer.Try, Database: s.Router.Database(),
		Views: s.viewsOf(ctx, current), Options: options, Placement: current.Placement,
		CanMirror: func(name schema.Name) bool {
			return !s.topology.Mirrors(name) && cdc.CanMirror(s.store.Topology(), current.Lookup(name))
		},
	})
	if err != nil {
		return nil, err
	}
	return textResult(adviseColumns, algebra.Map(proposals, rowOfProposal)), nil
}

func rowOfProposal(p advice.Proposal) []string {
	seconds := func(d time.Duration) string { return strconv.FormatFloat(d.Seconds(), 'f', 3, 64) }
	literals := "no"
	if p.HasLiterals {
		literals = "yes"
	}
	return []string{
		string(p.Kind), p.Subject, p.Action, literals, strconv.Itoa(p.Queries), strconv.FormatInt(p.Runs, 10),
		seconds(p.Time), seconds(p.Expected), p.Gain, p.Cost,
	}
}
