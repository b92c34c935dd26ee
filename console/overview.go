package console

import (
	"context"
	"net/http"
	"sync"
	"time"

	"kintsugi/router"
	"kintsugi/router/activity"
	"kintsugi/router/plan"
	"kintsugi/schema"
	"kintsugi/shardmap"
)

// overview is all that the page polls for. A reader sees only its own tables and statements, and no addresses or pipelines.
type overview struct {
	Database    string      `json:"database"`
	Version     string      `json:"version"`
	User        string      `json:"user"`
	Role        string      `json:"role"`
	Connections int         `json:"connections"`
	Waiting     int         `json:"waiting"`
	Memory      int64       `json:"memory"`
	Spilled     int64       `json:"spilled"`
	Shards      []shard     `json:"shards"`
	Tables      []table     `json:"tables"`
	Pipelines   []pipeline  `json:"pipelines"`
	Statements  []statement `json:"statements"`
}

type shard struct {
	Name     string    `json:"name"`
	Engine   string    `json:"engine"`
	Down     string    `json:"down,omitempty"`
	Readable bool      `json:"readable"`
	Lent     int       `json:"lent"`
	Replicas []replica `json:"replicas"`
}

type replica struct {
	Address         string  `json:"address,omitempty"`
	LagMilliseconds float64 `json:"lag"`
	LeftOut         string  `json:"left_out,omitempty"`
}

type table struct {
	Name      string `json:"name"`
	Placement string `json:"placement"`
	Adopted   bool   `json:"adopted"`
	// Spread says that the shards hold parts, so that their counts add up.
	Spread bool    `json:"spread"`
	Copied bool    `json:"copied"`
	Rows   []int64 `json:"rows"`
	Fault  string  `json:"fault,omitempty"`
}

type pipeline struct {
	Name            string   `json:"name"`
	State           string   `json:"state"`
	LagMilliseconds *float64 `json:"lag"`
	Changes         int64    `json:"changes"`
	LastError       string   `json:"last_error,omitempty"`
}

type statement struct {
	ID           string            `json:"id"`
	User         string            `json:"user"`
	SQL          string            `json:"sql"`
	State        string            `json:"state"`
	Writes       bool              `json:"writes"`
	Began        time.Time         `json:"began"`
	Milliseconds float64           `json:"milliseconds"`
	Queued       float64           `json:"queued"`
	Rows         int64             `json:"rows"`
	Retries      int               `json:"retries"`
	Hedged       bool              `json:"hedged"`
	Error        string            `json:"error,omitempty"`
	Plan         *plan.Description `json:"plan,omitempty"`
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

// reason keeps from a reader the addresses that an error may hold.
func (v visit) reason(err error) string {
	switch {
	case err == nil:
		return ""
	case v.admin():
		return err.Error()
	}
	return schema.Redact(err)
}

func (v visit) owns(r *activity.Record) bool { return v.admin() || r.User == v.account.Name }

func (c *Console) overview(w http.ResponseWriter, v visit) {
	status := c.router.Status()
	o := overview{
		Database: c.router.Database(), Version: c.version, User: v.account.Name, Role: string(v.account.Role),
		Connections: c.server.Connections(), Waiting: status.Queue.Waiting, Memory: status.Memory, Spilled: status.Spilled,
	}
	for _, s := range status.Shards {
		o.Shards = append(o.Shards, v.shard(s))
	}
	for _, t := range c.census.latest(c.router) {
		if spread := t.Placement.Spread; v.account.Reads(t.Name) {
			copied := spread == shardmap.Replicated
			o.Tables = append(o.Tables, table{string(t.Name), t.Placement.String(), t.Adopted, !copied && spread != shardmap.Pinned, copied, t.Rows, v.reason(t.Fault)})
		}
	}
	for _, p := range c.router.Pipelines() {
		shown := pipeline{Name: p.Name, State: string(p.State), Changes: p.Copied + p.Changes, LastError: p.LastError}
		if lag, known := p.Lag(); known {
			shown.LagMilliseconds = new(milliseconds(lag))
		}
		if v.admin() {
			o.Pipelines = append(o.Pipelines, shown)
		}
	}
	for _, r := range c.router.Journal().Records(v.owns) {
		const glimpse = 300
		r.Text = string([]rune(r.Text[:min(len(r.Text), glimpse)]))
		o.Statements = append(o.Statements, v.statement(r))
	}
	reply(w, http.StatusOK, o)
}

func (v visit) shard(s router.ShardStatus) shard {
	shown := shard{Name: s.Name, Engine: s.Dialect.Name, Down: v.reason(s.Down), Readable: s.Readable(), Lent: s.Lent}
	for _, r := range s.Replicas {
		if !v.admin() {
			r.Address = ""
		}
		shown.Replicas = append(shown.Replicas, replica{r.Address, milliseconds(r.Lag), v.reason(r.LeftOut)})
	}
	return shown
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
		ID: r.ID, User: r.User, SQL: r.Text, State: state, Writes: r.Writes, Began: r.Began, Milliseconds: milliseconds(r.Took),
		Queued: milliseconds(r.Queued), Rows: r.Rows, Retries: r.Retries, Hedged: r.Hedged, Error: r.Failure,
	}
}

func (c *Console) statement(w http.ResponseWriter, v visit) {
	id := v.PathValue("id")
	found := c.router.Journal().Records(func(r *activity.Record) bool { return r.ID == id && v.owns(r) })
	if len(found) == 0 {
		refuse(w, http.StatusNotFound, "That statement is no longer remembered.")
		return
	}
	shown := v.statement(found[0])
	if found[0].Plan != nil && (v.admin() || !found[0].PlanConcealed) {
		shown.Plan = c.router.DescribeProgress(found[0].Progress, found[0].Took)
	}
	reply(w, http.StatusOK, shown)
}

// census counts the tables' rows in the background, and only while a page is open.
type census struct {
	mu       sync.Mutex
	tables   []router.TableStatus
	next     time.Time
	stop     context.CancelFunc
	closed   bool
	counting sync.WaitGroup
}

// latest returns the last count. It starts another once that is old, so that counting takes under a twentieth of the time.
func (c *census) latest(r *router.Router) []router.TableStatus {
	const interval, share, patience = 5 * time.Second, 20, time.Minute
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stop == nil && !c.closed && time.Now().After(c.next) {
		ctx, stop := context.WithTimeout(context.Background(), patience)
		c.stop = stop
		c.counting.Go(func() {
			defer stop()
			began := time.Now()
			tables := r.Census(ctx)
			c.mu.Lock()
			defer c.mu.Unlock()
			c.tables, c.next, c.stop = tables, time.Now().Add(max(interval, share*time.Since(began))), nil
		})
	}
	return c.tables
}

func (c *census) close() {
	c.mu.Lock()
	if c.closed = true; c.stop != nil {
		c.stop()
	}
	c.mu.Unlock()
	c.counting.Wait()
}
