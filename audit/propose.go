package audit

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"kintsugi/algebra"
	"kintsugi/catalog"
	"kintsugi/config"
	"kintsugi/schema"
	"kintsugi/shardmap"
	"kintsugi/txn"
)

// Proposal is the placement that suits a table's rows.
type Proposal struct {
	// Database is "" for the default one.
	Database, Table string
	// Placement is nil for a table that must stay out of the topology.
	Placement *shardmap.Placement
	// Reason is what the rows showed. Doubt, if any, is what the user must settle.
	Reason, Doubt string
	localReasons  []string
}

// proposer finds the placements of one database.
type proposer struct {
	*estate
	database config.Database
	byTable  map[string]*Proposal
	// tables lists those that can be read, wherever they lie. Shards has the shards of each.
	tables []*schema.Table
	shards map[string][]int
	// split has the tables that are made of parts, and partDoubts what the user must settle about each.
	split      map[string]shardmap.Placement
	partDoubts map[string]string
}

func (e *estate) newProposer(database config.Database) *proposer {
	return &proposer{
		estate: e, database: database, byTable: map[string]*Proposal{}, shards: map[string][]int{},
		split: map[string]shardmap.Placement{}, partDoubts: map[string]string{},
	}
}

// propose reads every table of the database, and gives a proposal for each, in order of name.
func (p *proposer) propose(ctx context.Context) ([]*Proposal, error) {
	spread, err := p.discover(ctx)
	if err != nil {
		return nil, err
	}
	// Only tables that lie on the same shards, in as many parts, can follow one rule.
	alike := map[string][]*schema.Table{}
	for _, table := range spread {
		if p.weighCopies(ctx, table) {
			shape := fmt.Sprint(algebra.Map(p.sites(table), shardName))
			alike[shape] = append(alike[shape], table)
		}
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	spread = slices.DeleteFunc(spread, func(table *schema.Table) bool {
		return p.byTable[table.Name].Placement == nil || table.Parts != nil
	})
	if err := p.findLocalIDs(ctx, spread); err != nil {
		return nil, err
	}
	for _, shape := range slices.Sorted(maps.Keys(alike)) {
		if err := p.findKeys(ctx, alike[shape]); err != nil {
			return nil, err
		}
	}
	for _, proposal := range p.byTable {
		p.finish(proposal)
	}
	if err := p.vetViews(ctx); err != nil {
		return nil, err
	}
	return slices.SortedFunc(maps.Values(p.byTable), func(a, b *Proposal) int { return strings.Compare(a.Table, b.Table) }), nil
}

// finish adds to a placement the shards or the parts that it is for, and marks it as a guess.
func (p *proposer) finish(proposal *Proposal) {
	proposal.Database = p.database.Name
	split, isSplit := p.split[proposal.Table]
	if isSplit && proposal.Placement == nil {
		proposal.Placement = &split // Unlisted, one of its parts could pass for the whole.
	}
	placement := proposal.Placement
	if placement == nil {
		return
	}
	placement.Guess = len(p.database.Shards) > 1 || isSplit
	proposal.Reason = strings.TrimSpace(proposal.Reason + " " + strings.Join(proposal.localReasons, " "))
	shards := algebra.Pick(p.topology.ShardNames(), p.shards[proposal.Table])
	switch {
	case isSplit:
		placement.Parts, placement.PartPatterns = split.Parts, split.PartPatterns
		proposal.Doubt = strings.TrimSpace(p.partDoubts[proposal.Table] + " " + proposal.Doubt)
	case placement.Spread != shardmap.Pinned && len(shards) < len(p.database.Shards):
		placement.Shards = shards
		only := "Only " + strings.Join(shards, ", ") + " have it, as far as the accounts can see. "
		proposal.Doubt = strings.TrimSpace(only + proposal.Doubt)
	}
}

// readCatalog gives the catalog of a router whose topology has these placements for the database.
func (p *proposer) readCatalog(ctx context.Context, placements map[string]shardmap.Placement) (*catalog.Catalog, error) {
	trial := *p.topology
	trial.Databases, trial.Tables = []config.Database{p.database}, map[schema.Name]shardmap.Placement{}
	for name, placement := range placements {
		trial.Tables[schema.Qualify(p.database.Name, name)] = placement
	}
	store, err := txn.Open(ctx, &trial, p.cluster)
	if err != nil {
		return nil, err
	}
	return store.Catalog(), store.Close()
}

// discover settles the tables whose rows need no reading, and returns those that lie on several shards or in parts.
func (p *proposer) discover(ctx context.Context) (spread []*schema.Table, err error) {
	// With nothing listed, the catalog tells Kintsugi's own tables from those to adopt.
	current, err := p.readCatalog(ctx, nil)
	if err != nil {
		return nil, err
	}
	listing, err := p.list(ctx, current)
	if err != nil {
		return nil, err
	}
	if listing, err = p.findParts(ctx, listing); err != nil {
		return nil, err
	}
	holders := map[string][]int{}
	for _, t := range listing {
		name := strings.ToLower(t.Name)
		holders[name] = slices.Compact(append(holders[name], t.shard))
	}
	trial := maps.Clone(p.split)
	for qualified, t := range current.All() {
		name := qualified.Base()
		shards := holders[strings.ToLower(name)]
		switch {
		case qualified.Database() != p.database.Name:
		case t.Kind() == catalog.Own:
			p.byTable[name] = &Proposal{Table: name, Reason: "Kintsugi made it, and its catalog has the placement."}
		case len(shards) == 1:
			trial[name] = shardmap.Placement{Spread: shardmap.Pinned, Shard: p.cluster.Shards()[shards[0]].Name}
		case len(shards) > 1:
			// Where every table is replicated, no view is refused for its definition.
			trial[name] = shardmap.Placement{Spread: shardmap.Replicated, Shards: algebra.Pick(p.topology.ShardNames(), shards)}
			p.shards[name] = shards
		}
	}
	if current, err = p.readCatalog(ctx, trial); err != nil {
		return nil, err
	}
	p.tables, _ = algebra.Split(current.Tables(), func(t *schema.Table) bool { return t.Database == p.database.Name })
	names := slices.Sorted(maps.Keys(trial))
	for _, name := range names {
		proposal, placement := &Proposal{Table: name}, trial[name]
		p.byTable[name] = proposal
		switch table, _, err := current.Table(schema.Qualify(p.database.Name, name)); {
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

// list gives the tables that others have made on the database's shards.
func (p *proposer) list(ctx context.Context, current *catalog.Catalog) (listing []stored, err error) {
	for _, number := range p.topology.Numbers(p.database.Shards) {
		for _, name := range p.schemasOn(number) {
			tables, err := listTables(ctx, p.cluster.Shards()[number], name)
			if err != nil {
				return nil, err
			}
			if len(tables) == 0 && p.families[number] != nil {
				return nil, fmt.Errorf("shard %s: database %s has no table that the account may read; grant SELECT on it",
					p.cluster.Shards()[number].Name, name)
			}
			for _, table := range tables {
				if !isReserved(table) && current.ID(schema.Qualify(p.database.Name, table.Name)) == "" {
					listing = append(listing, stored{number, table})
				}
			}
		}
	}
	return listing, nil
}

func isReserved(table *schema.Table) bool {
	return strings.HasPrefix(table.Name, catalog.ReservedPrefix)
}

// schemasOn lists the schemas of a shard that belong to the database. A table that is not split lies in the first.
func (p *proposer) schemasOn(shard int) []string {
	if family := p.families[shard]; family != nil {
		return family
	}
	return []string{p.database.Schema}
}

func (p *proposer) sites(table *schema.Table) []site {
	return sitesOf(p.cluster, table, p.shards[table.Name])
}

// weighCopies proposes that a table is replicated or else scattered, and reports whether to look for a shard key.
func (p *proposer) weighCopies(ctx context.Context, table *schema.Table) (parted bool) {
	proposal := p.byTable[table.Name]
	rows, err := compareRows(ctx, p.cluster, p.shards[table.Name], table)
	if err != nil {
		proposal.Doubt = "Left out: " + err.Error() + "."
		return false
	}
	proposal.Placement = &shardmap.Placement{Spread: shardmap.Scattered}
	switch {
	case table.Parts != nil:
		proposal.Reason = fmt.Sprintf("No column accounts for where its %s lie.", count(rows.entries, "row"))
		return rows.split == 0 && len(table.Parts) > 1
	case rows.entries == 0:
		proposal.Reason, proposal.Doubt = "It is empty.", "If every shard is to have the same rows, write {replicated: true}."
	case rows.uneven == 0:
		proposal.Placement.Spread = shardmap.Replicated
		proposal.Reason = fmt.Sprintf("Every shard has the same %s.", count(rows.entries/int64(len(p.shards[table.Name])), "row"))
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
