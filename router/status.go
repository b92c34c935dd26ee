package router

import (
	"context"
	"errors"

	"kintsugi/algebra"
	"kintsugi/backends"
	"kintsugi/rewrite"
	"kintsugi/router/activity"
	"kintsugi/router/admit"
	"kintsugi/router/results"
	"kintsugi/schema"
	"kintsugi/shardmap"
)

// Status is how a router does, as far as it knows without asking a shard.
type Status struct {
	Shards []ShardStatus
	Queue  admit.Load
	// StuckWrites counts the writes in doubt that wait for an admin.
	StuckWrites int
	// Memory is the budget, of which Held is taken by rows between stages. Spilled is on disk.
	Memory, Held, Spilled int64
	ResultCache           results.Usage
}

// ShardStatus is how a shard does.
type ShardStatus struct {
	Name    string
	Dialect *rewrite.Dialect
	// Down is why the shard itself cannot be used, if that is so.
	Down error
	backends.Usage
	Replicas []backends.ReplicaStatus
}

// Readable reports whether the shard or one of its replicas can answer a query.
func (s ShardStatus) Readable() bool {
	for _, replica := range s.Replicas {
		if replica.LeftOut == nil {
			return true
		}
	}
	return s.Down == nil
}

// Status says how the router does.
func (r *Router) Status() Status {
	budget := &r.cluster.Budget
	status := Status{
		Queue: r.queue.Load(), StuckWrites: r.store.StuckWrites(), ResultCache: r.results.Usage(),
		Memory: budget.Memory, Held: budget.Held(), Spilled: r.cluster.Combiner.Spilled(),
	}
	for number, listed := range r.store.Topology().Shards {
		if listed.Removed {
			continue
		}
		shard := r.cluster.Shards()[number]
		s := ShardStatus{Name: shard.Name, Dialect: shard.Dialect(), Down: r.store.Down(number), Usage: shard.Usage()}
		if s.Silent && s.Down == nil {
			s.Down = errors.New("the server has stopped answering")
		}
		if shard.Replicas != nil {
			s.Replicas = shard.Replicas.Status()
		}
		status.Shards = append(status.Shards, s)
	}
	return status
}

// Journal has the running and recent statements.
func (r *Router) Journal() *activity.Journal { return r.journal }

// TableStatus is where a table's rows lie.
type TableStatus struct {
	Name      schema.Name
	Adopted   bool
	InFiles   bool
	Placement shardmap.Placement
	// Parts has the shards that hold a part or a copy.
	Parts []TablePart
	// Fault is why the table cannot be read, if that is so.
	Fault error
}

// TablePart is what one shard has of a table.
type TablePart struct {
	Shard string
	// Rows is an estimate for a large part, and negative where the shard did not answer.
	Rows int64
}

// ShardName names the shard that plans and reports know by a number.
func (r *Router) ShardName(number int) string { return r.shardNames()[number] }

// Census asks the shards how many rows they have of each table.
func (r *Router) Census(ctx context.Context) []TableStatus {
	catalog := r.store.Catalog()
	faults := catalog.Faults()
	var census []TableStatus
	for _, table := range catalog.Tables() {
		if _, layout, err := catalog.Table(table.QualifiedName()); err == nil {
			asked := layout.Shards
			if table.View {
				asked = nil
			}
			rows := r.stats.Counts(ctx, table, asked)
			census = append(census, TableStatus{
				Name: table.QualifiedName(), Adopted: table.Adopted, Placement: catalog.Placement(table.QualifiedName()),
				Parts: algebra.Map(asked, func(shard int) TablePart { return TablePart{r.ShardName(shard), rows[shard]} }),
			})
		}
	}
	for _, files := range r.topology.Files {
		census = append(census, TableStatus{Name: files.Name, InFiles: true})
	}
	for name, fault := range faults {
		census = append(census, TableStatus{Name: name, Placement: catalog.Placement(name), Fault: fault})
	}
	return census
}
