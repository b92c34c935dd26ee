package console

import (
	"time"

	"kintsugi/algebra"
	"kintsugi/ingest/cdc"
	"kintsugi/router"
)

// operations is what works in the background.
type operations struct {
	Pipelines   []pipeline `json:"pipelines,omitempty"`
	Views       []view     `json:"views,omitempty"`
	Mirrors     []mirror   `json:"mirrors,omitempty"`
	StuckWrites int        `json:"stuck_writes"`
}

type pipeline struct {
	Name            string    `json:"name"`
	Engine          string    `json:"engine"`
	State           string    `json:"state"`
	LagMilliseconds *float64  `json:"lag"`
	Copied          int64     `json:"copied"`
	Changes         int64     `json:"changes"`
	Position        string    `json:"position"`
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

func (c *Console) operations(v visit, status router.Status) *operations {
	return &operations{
		Pipelines: algebra.Map(c.router.Pipelines(), pipelineOf),
		Views: algebra.Map(c.router.Views(v.Context()), func(s router.ViewStatus) view {
			return view{c.nameOf(s.View), algebra.Map(s.Sources, c.nameOf), s.FollowsMirrors(), s.Obstacle, s.Served}
		}),
		Mirrors: algebra.Map(c.router.Mirrors(), func(s router.MirrorStatus) mirror {
			return mirror{c.nameOf(s.Table), v.reason(s.Unusable), s.Served, s.PassedOver, milliseconds(s.Waited)}
		}),
		StuckWrites: status.StuckWrites,
	}
}

func pipelineOf(p cdc.Status) pipeline {
	shown := pipeline{
		Name: p.Name, Engine: p.Engine.String(), State: string(p.State), Copied: p.Copied, Changes: p.Changes,
		Position: p.Position, LastError: p.LastError, LastErrorAt: p.LastErrorAt,
	}
	if lag, known := p.Lag(); known {
		shown.LagMilliseconds = new(milliseconds(lag))
	}
	return shown
}
