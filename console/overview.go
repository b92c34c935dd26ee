package console

import (
	"fmt"
	"hash/fnv"
	"net/http"
	"time"

	"kintsugi/algebra"
	"kintsugi/catalog"
	"kintsugi/router"
	"kintsugi/router/session"
	"kintsugi/schema"
	"kintsugi/shardmap"
)

// overview is all that the page polls for. A reader sees only its own tables and statements, and no addresses.
type overview struct {
	Database    string      `json:"database"`
	Version     string      `json:"version"`
	User        string      `json:"user"`
	Role        string      `json:"role"`
	Draining    bool        `json:"draining"`
	Connections int         `json:"connections"`
	Waiting     int         `json:"waiting"`
	Memory      int64       `json:"memory"`
	Spilled     int64       `json:"spilled"`
	Shards      []shard     `json:"shards"`
	Tables      []table     `json:"tables"`
	Statements  []statement `json:"statements"`
	// Counted is when the rows of the Tables were.
	Counted time.Time `json:"counted,omitzero"`
	// Catalog changes whenever the page should list the tables again.
	Catalog    string          `json:"catalog"`
	Connection connectionState `json:"connection"`
	Download   *downloadState  `json:"download,omitempty"`
	// Operations is only for an admin.
	Operations *operations `json:"operations,omitempty"`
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

// name is that of a table or a view, as SQL has it.
type name struct {
	Database string `json:"database"`
	Name     string `json:"name"`
}

type table struct {
	name
	Placement string `json:"placement"`
	Adopted   bool   `json:"adopted"`
	InFiles   bool   `json:"in_files"`
	// Copied says that each part is the whole table.
	Copied bool   `json:"copied"`
	Parts  []part `json:"parts"`
	Fault  string `json:"fault,omitempty"`
}

type part struct {
	Shard string `json:"shard"`
	// Rows is negative where the shard did not answer.
	Rows int64 `json:"rows"`
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

func (c *Console) nameOf(qualified schema.Name) name {
	database, base := qualified.Split()
	if database == "" {
		database = c.router.Database()
	}
	return name{database, base}
}

// reason keeps from a reader the addresses that an error may hold.
func (v visit) reason(err error) string {
	if err == nil {
		return ""
	}
	return session.ErrorText(v.account, err)
}

func (c *Console) overview(w http.ResponseWriter, v visit) {
	census, counted := c.census.latest(c.router)
	status := c.router.Status()
	o := overview{
		Database: c.router.Database(), Version: c.version, User: v.account.Name, Role: string(v.account.Role),
		Draining: c.server.Draining(), Connections: c.server.Sessions().Count(),
		Waiting: status.Queue.Waiting, Memory: status.Memory, Spilled: status.Spilled,
		Shards: algebra.Map(status.Shards, v.shard), Tables: c.tables(v, census), Counted: counted, Statements: c.statements(v),
		Catalog:    v.digest(c.router.LatestCatalog()),
		Connection: v.tab.editor.state(c.router.Database()), Download: v.tab.download.Load().state(),
	}
	if v.admin() {
		o.Operations = c.operations(v, status)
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

func (c *Console) tables(v visit, census []router.TableStatus) []table {
	current := c.router.LatestCatalog()
	listed := []table{}
	for _, t := range census {
		if !v.account.Reads(t.Name) || current.Lookup(t.Name) == nil {
			continue
		}
		shown := table{
			name: c.nameOf(t.Name), Placement: t.Placement.String(), Adopted: t.Adopted, InFiles: t.InFiles,
			Copied: t.Placement.Spread == shardmap.Replicated, Parts: []part{}, Fault: v.reason(t.Fault),
		}
		for _, p := range t.Parts {
			shown.Parts = append(shown.Parts, part(p))
		}
		listed = append(listed, shown)
	}
	return listed
}

// digest sums up what the account's tree of tables shows. The catalog's version would also change with the statistics.
func (v visit) digest(current *catalog.Catalog) string {
	sum := fnv.New64a()
	for _, database := range current.Databases() {
		if v.account.Sees(database.Name) {
			_, _ = fmt.Fprintln(sum, database.Name)
		}
	}
	tables, unread := current.Listed()
	for _, t := range append(tables, algebra.Map(current.Views(), (*schema.View).AsTable)...) {
		if !v.account.Reads(t.QualifiedName()) {
			continue
		}
		_, _ = fmt.Fprintln(sum, t.QualifiedName(), t.View, t.DeclaredKeys())
		for _, column := range t.Columns {
			_, _ = fmt.Fprintln(sum, column.Name, column.Type)
		}
	}
	return fmt.Sprint(sum.Sum64(), unread == nil)
}
