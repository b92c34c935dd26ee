package plan

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"kintsugi/algebra"
	"kintsugi/rewrite"
)

// RouterName stands for the router in a list of places.
const RouterName = "router"

// Description is a plan as EXPLAIN shows it. Its JSON form is that of EXPLAIN FORMAT=JSON.
type Description struct {
	Stages []StageDescription `json:"stages"`
	// Revisions says why the query was planned again while it ran, once for each time.
	Revisions []string `json:"revisions,omitempty"`
	// Mirrors has each of the query's tables that is to have a mirror.
	Mirrors []MirrorUse `json:"mirrors,omitempty"`
	Views   []ViewUse   `json:"views,omitempty"`
	// Milliseconds is the time of the whole statement, if it was run.
	Milliseconds float64 `json:"milliseconds,omitempty"`
}

// ViewUse says that a materialized view serves the query, or why one over some of its tables does not.
type ViewUse struct {
	View   string `json:"view"`
	Serves bool   `json:"serves"`
	Why    string `json:"why,omitempty"`
}

func (u ViewUse) String() string {
	if u.Serves {
		return "view " + u.View + " serves"
	}
	return "view " + u.View + " does not serve: " + u.Why
}

// StageDescription is one stage.
type StageDescription struct {
	Stage int `json:"stage"`
	// Shards is empty for the router. With AnyOne, only one of them runs the stage.
	Shards []string `json:"shards"`
	AnyOne bool     `json:"any_one,omitempty"`
	// Reads lists the stages that this one waits for.
	Reads    []int  `json:"reads"`
	Exchange string `json:"exchange"`
	Name     string `json:"name,omitempty"`
	// Changes names the table that the stage changes. At the router, it sends each row to the shard that holds it.
	Changes string `json:"changes,omitempty"`
	// Ranges says which time ranges the stage reads, for each table that has them.
	Ranges []string `json:"ranges,omitempty"`
	// SQL holds the stage by dialect, and RepeatSQL the recursive part of a query.
	SQL           map[string]string `json:"sql"`
	RepeatSQL     string            `json:"repeat_sql,omitempty"`
	EstimatedRows float64           `json:"estimated_rows"`
	Seen          *Seen             `json:"seen,omitempty"`

	heading string
}

// MirrorUse says that a table's mirror serves the query, or why it does not.
type MirrorUse struct {
	Table  string `json:"table"`
	Serves bool   `json:"serves"`
	Why    string `json:"why,omitempty"`
}

func (u MirrorUse) String() string {
	if u.Serves {
		return "mirror of " + u.Table + " serves"
	}
	return "mirror of " + u.Table + " does not serve: " + u.Why
}

// Seen is what a stage did when it ran.
type Seen struct {
	Rows int64 `json:"rows"`
	// Sent counts the rows that went on from the router to shards.
	Sent int64  `json:"sent"`
	Work []Work `json:"work"`
}

// Work is what a stage did at one place.
type Work struct {
	Place        string  `json:"place"`
	Rows         int64   `json:"rows"`
	Bytes        int64   `json:"bytes"`
	Milliseconds float64 `json:"milliseconds"`
	// Filters says what became of each reduction.
	Filters []string `json:"filters,omitempty"`
	Replica bool     `json:"replica,omitempty"`
}

// Describe describes a plan over shards of these names.
func Describe(p *algebra.Plan, shards []string) *Description {
	d := &Description{Revisions: p.Revisions}
	for i, stage := range p.Stages {
		s := StageDescription{
			Stage: i + 1, Shards: algebra.Pick(shards, append([]int{}, stage.Shards...)), AnyOne: stage.AnyOne, Reads: []int{},
			Exchange: stage.Exchange.Kind.String(), Name: stage.Exchange.Name, SQL: map[string]string{},
			EstimatedRows: math.Round(stage.Rows), Ranges: describeRanges(stage.Root),
		}
		for _, source := range stage.Sources() {
			s.Reads = unite(s.Reads, []int{slices.Index(p.Stages, source) + 1})
		}
		for dialect, fragment := range stage.Fragments {
			s.SQL[dialect] = fragment.SQL
		}
		if m, ok := stage.Root.(*algebra.Mutation); ok {
			s.Changes = m.Table.Name
		}
		if stage.Loop != nil {
			s.RepeatSQL = stage.Loop.Fragment.SQL
		}
		at := describePlace(s, len(shards))
		if p.Together != nil && len(stage.Shards) > 0 {
			at += ", for " + strings.Join(algebra.Pick(shards, p.Together), ", ") + " together"
		}
		s.heading = fmt.Sprintf("stage %d  on %s%s", s.Stage, at, describeExchange(stage))
		if stage.Refusal != nil {
			s.heading += "; tests a placement, and any row fails the query"
		}
		if r, ok := p.Reviser.(*reviser); ok && r.previews[stage].first != nil {
			s.heading += fmt.Sprintf("; is planned again unless it has %d rows", r.previews[stage].limit)
		}
		d.Stages = append(d.Stages, s)
	}
	return d
}

func describePlace(s StageDescription, shards int) string {
	switch everywhere := len(s.Shards) == shards && shards > 1; {
	case len(s.Shards) == 0:
		return RouterName
	case s.AnyOne && everywhere:
		return "any one shard"
	case s.AnyOne:
		return "one of " + strings.Join(s.Shards, ", ")
	case everywhere:
		return "all shards"
	}
	return strings.Join(s.Shards, ", ")
}

func describeExchange(stage *algebra.Stage) string {
	if m, ok := stage.Root.(*algebra.Mutation); ok {
		return fmt.Sprintf(" → %s %s", m.Kind, m.Table.Name)
	}
	e := stage.Exchange
	var steps []string
	if len(e.Order) > 0 {
		steps = append(steps, "merge by "+strings.Join(algebra.Map(e.Order, func(key algebra.MergeKey) string {
			if key.Desc {
				return fmt.Sprintf("c%d DESC", key.Column+1)
			}
			return fmt.Sprintf("c%d", key.Column+1)
		}), ", "))
	}
	if e.Offset > 0 {
		steps = append(steps, fmt.Sprintf("skip %d", e.Offset))
	}
	if e.Limit != algebra.NoLimit {
		steps = append(steps, fmt.Sprintf("keep %d", e.Limit))
	}
	switch {
	case e.Kind == algebra.Repartition || e.Kind == algebra.Shuffle:
		steps = append(steps, fmt.Sprintf("%s by c%d as %s", e.Kind, e.Key+1, e.Name))
	case e.Name != "":
		steps = append(steps, e.Kind.String()+" as "+e.Name)
	}
	if values, known := stage.Root.(*algebra.Values); known {
		return strings.Join(append([]string{fmt.Sprintf(", known rows: %d", len(values.Rows))}, steps...), " → ")
	}
	return strings.Join(append([]string{""}, steps...), " → ")
}

// Lines is the description as text.
func (d *Description) Lines() (lines []string) {
	add := func(label, text string) { lines = append(lines, fmt.Sprintf("  %-10s %s", label+":", text)) }
	lines = algebra.Map(d.Views, ViewUse.String)
	for _, why := range d.Revisions {
		lines = append(lines, "planned again: "+why)
	}
	for _, s := range d.Stages {
		lines = append(lines, s.heading)
		for _, ranges := range s.Ranges {
			add("ranges", ranges)
		}
		for _, dialect := range rewrite.Dialects {
			if sql := s.SQL[dialect.String()]; sql != "" {
				add(dialect.String(), sql)
			}
		}
		if s.RepeatSQL != "" {
			add("repeat", s.RepeatSQL)
		}
		if s.Seen == nil {
			continue
		}
		add("rows", fmt.Sprintf("%.0f estimated, %d seen, %d sent on to shards", s.EstimatedRows, s.Seen.Rows, s.Seen.Sent))
		for _, work := range s.Seen.Work {
			if work.Replica {
				work.Filters = append(slices.Clip(work.Filters), "on a replica")
			}
			totals := fmt.Sprintf("%d rows, %d bytes, %.1f ms", work.Rows, work.Bytes, work.Milliseconds)
			add(work.Place, strings.Join(append([]string{totals}, work.Filters...), ", "))
		}
	}
	lines = append(lines, algebra.Map(d.Mirrors, MirrorUse.String)...)
	if d.Milliseconds > 0 {
		lines = append(lines, fmt.Sprintf("total %.1f ms", d.Milliseconds))
	}
	return lines
}
