package console

import (
	"context"
	"time"

	"kintsugi/algebra"
	"kintsugi/ingest/cdc"
	"kintsugi/ingest/reshard"
	"kintsugi/router"
)

// operations is what works in the background.
type operations struct {
	Pipelines []pipeline `json:"pipelines,omitempty"`
	Views     []view     `json:"views,omitempty"`
	Mirrors   []mirror   `json:"mirrors,omitempty"`
	Moves     []move     `json:"moves,omitempty"`
	// MovesError is why the Moves are not known.
	MovesError  string `json:"moves_error,omitempty"`
	StuckWrites int    `json:"stuck_writes"`
}

type pipeline struct {
	Name            string    `json:"name"`
	State           string    `json:"state"`
	LagMilliseconds *float64  `json:"lag"`
	Copied          int64     `json:"copied"`
	Changes         int64     `json:"changes"`
	LastError       string    `json:"last_error,omitempty"`
	LastErrorAt     time.Time `json:"last_error_at,omitzero"`
}

type view struct {
	name
	Sources        []name `json:"sources"`
	FollowsMirrors bool   `json:"follows_mirrors"`
	Obstacle       string `json:"obstacle,omitempty"`
	Served         int64  `json:"served"`
}

type mirror struct {
	name
	Unusable           string  `json:"unusable,omitempty"`
	Served             int64   `json:"served"`
	PassedOver         int64   `json:"passed_over"`
	WaitedMilliseconds float64 `json:"waited"`
}

// move is that of one group of tables.
type move struct {
	Tables           []name   `json:"tables"`
	Change           string   `json:"change"`
	State            string   `json:"state"`
	RowsDone         int64    `json:"rows_done"`
	RowsTotal        int64    `json:"rows_total"`
	Bytes            int64    `json:"bytes"`
	LeftMilliseconds *float64 `json:"left"`
	Error            string   `json:"error,omitempty"`
}

func (c *Console) operations(v visit, status router.Status) *operations {
	// A shard holds the state of a move. If it is silent, the page must not take the router for gone.
	const patience = 2 * time.Second
	ctx, cancel := context.WithTimeout(v.Context(), patience)
	defer cancel()
	moves, err := c.router.Moves(ctx)
	return &operations{
		Pipelines: algebra.Map(c.router.Pipelines(), pipelineOf),
		Views: algebra.Map(c.router.Views(v.Context()), func(s router.ViewStatus) view {
			return view{c.nameOf(s.View), algebra.Map(s.Sources, c.nameOf), s.FollowsMirrors(), s.Obstacle, s.Served}
		}),
		Mirrors: algebra.Map(c.router.Mirrors(), func(s router.MirrorStatus) mirror {
			return mirror{c.nameOf(s.Table), v.reason(s.Unusable), s.Served, s.PassedOver, milliseconds(s.Waited)}
		}),
		Moves:       algebra.Map(moves, c.moveOf),
		MovesError:  v.reason(err),
		StuckWrites: status.StuckWrites,
	}
}

func pipelineOf(p cdc.Status) pipeline {
	shown := pipeline{
		Name: p.Name, State: string(p.State), Copied: p.Copied, Changes: p.Changes,
		LastError: p.LastError, LastErrorAt: p.LastErrorAt,
	}
	if lag, known := p.Lag(); known {
		shown.LagMilliseconds = new(milliseconds(lag))
	}
	return shown
}

func (c *Console) moveOf(s reshard.Status) move {
	shown := move{
		Tables: append([]name{}, algebra.Map(s.Tables, c.nameOf)...), Change: s.Change, State: string(s.State),
		RowsDone: s.RowsDone, RowsTotal: s.RowsTotal, Bytes: s.Bytes, Error: s.Error,
	}
	if s.Left >= 0 {
		shown.LeftMilliseconds = new(milliseconds(s.Left))
	}
	return shown
}
