package audit

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"kintsugi/algebra"
	"kintsugi/backends"
	"kintsugi/backends/connect"
	"kintsugi/catalog"
	"kintsugi/config"
	"kintsugi/schema"
	"kintsugi/shardmap"
	"kintsugi/txn"
)

// Proposal is the placement that suits a table's rows.
type Proposal struct {
	Table string
	// Placement is nil for a table that must stay out of the topology.
	Placement *shardmap.Placement
	// Reason is what the rows showed. Doubt, if any, is what the user must settle.
	Reason, Doubt string
	localReasons  []string
}

type proposer struct {
	cluster   *backends.Cluster
	proposals map[string]*Proposal
	// tables lists those that can be read, wherever they lie.
	tables []*schema.Table
}

// propose reads every table on a topology's shards, and gives a proposal for each, in order of name.
func propose(ctx context.Context, topology *config.Topology) (_ []*Proposal, err error) {
	cluster, closeCluster, err := connect.Open(ctx, topology)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, closeCluster()) }()
	p := &proposer{cluster: cluster, proposals: map[string]*Proposal{}}
	spread, err := p.discover(ctx, *topology)
	if err != nil {
		return nil, err
	}
	var parted []*schema.Table
	for _, table := range spread {
		if p.weighCopies(ctx, table) {
			parted = append(parted, table)
		}
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	spread = slices.DeleteFunc(spread, func(table *schema.Table) bool { return p.proposals[table.Name].Placement == nil })
	if err := p.findLocalIDs(ctx, spread); err != nil {
		return nil, err
	}
	if err := p.findKeys(ctx, parted); err != nil {
		return nil, err
	}
	for _, proposal := range p.proposals {
		if proposal.Placement != nil {
			proposal.Placement.Guess = len(cluster.Shards) > 1
			proposal.Reason = strings.TrimSpace(proposal.Reason + " " + strings.Join(proposal.localReasons, " "))
		}
	}
	if err := p.vetViews(ctx, *topology); err != nil {
		return nil, err
	}
	return slices.SortedFunc(maps.Values(p.proposals), func(a, b *Proposal) int { return strings.Compare(a.Table, b.Table) }), nil
}

func readCatalog(ctx context.Context, topology *config.Topology, cluster *backends.Cluster) (*catalog.Catalog, error) {
	store, err := txn.Open(ctx, topology, cluster)
	if err != nil {
		return nil, err
	}
	return store.Catalog(), store.Close()
}

// discover settles the tables whose rows need no reading, and returns those that every shard has.
func (p *proposer) discover(ctx context.Context, trial config.Topology) (spread []*schema.Table, err error) {
	holders, err := p.holders(ctx)
	if err != nil {
		return nil, err
	}
	// With nothing listed, the catalog tells Kintsugi's own tables from those to adopt.
	current, err := readCatalog(ctx, &trial, p.cluster)
	if err != nil {
		return nil, err
	}
	names := algebra.Map(slices.Collect(maps.Keys(current.Faults())), schema.Name.Base)
	for _, table := range current.Tables() {
		if table.Adopted {
			names = append(names, table.Name)
		} else {
			p.proposals[table.Name] = &Proposal{Table: table.Name, Reason: "Kintsugi made it, and its catalog has the placement."}
		}
	}
	trial.Tables = map[string]shardmap.Placement{}
	for _, name := range names {
		// Where every table is replicated, no view is refused for its definition.
		trial.Tables[name] = shardmap.Placement{Spread: shardmap.Replicated}
		if shards := holders[strings.ToLower(name)]; len(shards) == 1 {
			trial.Tables[name] = shardmap.Placement{Spread: shardmap.Pinned, Shard: shards[0]}
		}
	}
	if current, err = readCatalog(ctx, &trial, p.cluster); err != nil {
		return nil, err
	}
	p.tables = current.Tables()
	slices.Sort(names)
	for _, name := range names {
		proposal, placement := &Proposal{Table: name}, trial.Tables[name]
		p.proposals[name] = proposal
		switch table, _, err := current.Table(schema.InDefault(name)); {
		case err != nil:
			proposal.Doubt = "Left out: " + err.Error() + "."
		case table == nil:
			proposal.Doubt = "Left out: it was dropped while it was read."
		case slices.ContainsFunc(names, func(other string) bool { return other != name && strings.EqualFold(other, name) }):
			proposal.Doubt = "Left out: another table's name differs only in case, and a topology cannot tell them apart."
		case placement.Spread == shardmap.Pinned:
			proposal.Placement, proposal.Reason = &placement, "Only "+placement.Shard+" has it, as far as the accounts can see."
		default:
			spread = append(spread, table)
		}
	}
	return spread, nil
}

// holders names the shards that have each table, by its lower-case name.
func (p *proposer) holders(ctx context.Context) (map[string][]string, error) {
	holders := map[string][]string{}
	for _, shard := range p.cluster.Shards {
		tables, err := listTables(ctx, shard)
		if err != nil {
			return nil, err
		}
		for _, table := range tables {
			name := strings.ToLower(table.Name)
			holders[name] = append(holders[name], shard.Name)
		}
	}
	return holders, nil
}

// weighCopies proposes that a table is replicated or else scattered, and reports whether to look for a shard key.
func (p *proposer) weighCopies(ctx context.Context, table *schema.Table) (parted bool) {
	proposal := p.proposals[table.Name]
	rows, err := compareRows(ctx, p.cluster, p.allShards(), table)
	if err != nil {
		proposal.Doubt = "Left out: " + err.Error() + "."
		return false
	}
	proposal.Placement = &shardmap.Placement{Spread: shardmap.Scattered}
	switch {
	case rows.entries == 0:
		proposal.Reason, proposal.Doubt = "It is empty.", "If every shard is to have the same rows, write {replicated: true}."
	case rows.uneven == 0:
		proposal.Placement.Spread = shardmap.Replicated
		proposal.Reason = fmt.Sprintf("Every shard has the same %s.", count(rows.entries/int64(len(p.cluster.Shards)), "row"))
	case rows.mostlyCopies() && table.PrimaryKey() != nil:
		proposal.Placement.Spread = shardmap.Replicated
		proposal.Reason = "Most rows are on several shards."
		proposal.Doubt = fmt.Sprintf("The copies differ in %s, such as the one with %s. Make them equal, or else write {scattered: true}.",
			count(rows.uneven, "row version"), rows.unevenExample)
	default:
		proposal.Reason = fmt.Sprintf("No column accounts for where its %s lie.", count(rows.entries, "row"))
		if rows.split > 0 {
			proposal.Doubt = fmt.Sprintf("Several shards have the same %s, such as %s, and each copy counts. If they are copies, write {replicated: true}.",
				count(rows.split, "row"), rows.splitExample)
		}
		return rows.split == 0
	}
	return false
}

func (p *proposer) allShards() []int { return upTo(len(p.cluster.Shards)) }
