package console

import (
	"net/http"
	"strings"
	"time"

	"kintsugi/merge"
	"kintsugi/router/activity"
	"kintsugi/router/plan"
)

type statement struct {
	ID           string    `json:"id"`
	User         string    `json:"user"`
	SQL          string    `json:"sql"`
	State        string    `json:"state"`
	Began        time.Time `json:"began"`
	Milliseconds float64   `json:"milliseconds"`
	Queued       float64   `json:"queued"`
	Rows         int64     `json:"rows"`
	Retries      int       `json:"retries"`
	Hedged       bool      `json:"hedged"`
	Error        string    `json:"error,omitempty"`
	// Progress follows the stages of the Plan.
	Plan     *plan.Description `json:"plan,omitempty"`
	Progress []stageProgress   `json:"progress,omitempty"`
}

type stageProgress struct {
	// State is waiting, running or done. Once the statement has failed, it is done, stopped or not run.
	State      string           `json:"state"`
	Unfinished []unfinishedWork `json:"unfinished"`
}

type unfinishedWork struct {
	Place        string  `json:"place"`
	Milliseconds float64 `json:"milliseconds"`
}

func (v visit) owns(r *activity.Record) bool { return v.admin() || r.User == v.account.Name }

// statements gives only the start of each text.
func (c *Console) statements(v visit) []statement {
	const glimpse = 300
	listed := []statement{}
	for _, r := range c.router.Journal().Records(v.owns) {
		r.Text = strings.ToValidUTF8(r.Text[:min(len(r.Text), glimpse)], "")
		listed = append(listed, v.statement(r))
	}
	return listed
}

func (v visit) statement(r activity.Record) statement {
	if !v.admin() {
		r.Failure = r.Redacted
	}
	state := "running"
	switch {
	case r.Failure != "":
		state = "failed"
	case r.Ended:
		state = "done"
	case r.Waiting:
		state = "queued"
	}
	return statement{
		ID: r.ID, User: r.User, SQL: r.Text, State: state, Began: r.Began, Milliseconds: milliseconds(r.Took),
		Queued: milliseconds(r.Queued), Rows: r.Rows, Retries: r.Retries, Hedged: r.Hedged, Error: r.Failure,
	}
}

// record finds the statement that the path names. If it cannot, it has answered.
func (c *Console) record(w http.ResponseWriter, v visit) (_ activity.Record, found bool) {
	id := v.PathValue("id")
	records := c.router.Journal().Records(func(r *activity.Record) bool { return r.ID == id && v.owns(r) })
	if len(records) == 0 {
		refuse(w, http.StatusNotFound, "That statement is no longer remembered.")
		return activity.Record{}, false
	}
	return records[0], true
}

func (c *Console) showStatement(w http.ResponseWriter, v visit) {
	r, found := c.record(w, v)
	if !found {
		return
	}
	shown := v.statement(r)
	if r.Plan != nil && (v.admin() || !r.PlanConcealed) {
		shown.Plan = c.router.DescribeProgress(r.Progress, r.Took)
		shown.Progress = c.progressOf(r)
	}
	reply(w, http.StatusOK, shown)
}

func (c *Console) progressOf(r activity.Record) (all []stageProgress) {
	for _, stage := range r.Stages {
		progress := stageProgress{State: stateOf(stage, r), Unfinished: []unfinishedWork{}}
		for _, start := range stage.Unfinished {
			place := plan.RouterName
			if start.Shard >= 0 {
				place = c.router.ShardName(start.Shard)
			}
			if progress.State != "done" {
				progress.Unfinished = append(progress.Unfinished, unfinishedWork{place, milliseconds(r.Began.Add(r.Took).Sub(start.At))})
			}
		}
		all = append(all, progress)
	}
	return all
}

func stateOf(stage merge.StageReport, r activity.Record) string {
	begun := len(stage.Work)+len(stage.Unfinished) > 0
	switch {
	case stage.Ended, r.Ended && r.Failure == "":
		return "done"
	case r.Ended && begun:
		return "stopped"
	case r.Ended:
		return "not run"
	case begun:
		return "running"
	}
	return "waiting"
}

// stopStatement lets an account stop what KILL QUERY would, but never the statement that the connection runs next.
func (c *Console) stopStatement(w http.ResponseWriter, v visit) {
	r, found := c.record(w, v)
	if !found {
		return
	}
	if !r.Ended {
		c.server.Sessions().Interrupt(uint32(r.Connection), r.Began)
	}
	reply(w, http.StatusOK, struct{}{})
}
