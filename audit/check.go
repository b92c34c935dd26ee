package audit

import (
	"cmp"
	"context"
	"errors"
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

// Level is how much a finding matters.
type Level string

// With an Error, some statement fails or gives a wrong answer. A Warning may be intended.
const (
	OK      Level = "ok"
	Warning Level = "warning"
	Error   Level = "error"
)

// Finding is one line of a report. Its subject is a shard, a table, a group or the catalog.
type Finding struct {
	Level            Level
	Subject, Message string
	// Redacted is the message for those who are not admins.
	Redacted string
}

type checker struct {
	topology *config.Topology
	cluster  *backends.Cluster
	// listings has each shard's own account of its tables, or nil where it gave none. It goes by schema and name.
	listings []map[schema.Name]*schema.Table
	findings []Finding
	// verdicts has an entry for each table whose rows were tested.
	verdicts map[schema.Name]shardmap.Breach
}

// Check reports on every shard and table of a running router, which from then on relies on no placement that was found broken.
func Check(ctx context.Context, topology *config.Topology, cluster *backends.Cluster, store *txn.Store) ([]Finding, error) {
	c := &checker{topology: topology, cluster: cluster, verdicts: map[schema.Name]shardmap.Breach{}}
	c.checkShards(ctx)
	if err := store.Refresh(ctx); err != nil {
		return nil, err
	}
	current := store.Catalog()
	c.checkTables(ctx, current)
	c.checkTimeRanges(ctx, store)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if err := checkNoneMoved(ctx, store, current); err != nil {
		return nil, err
	}
	if err := store.RecordBreaches(ctx, current, c.verdicts); err != nil {
		c.report(Error, "catalog", "the verdicts on the placements could not be stored, so a router that starts later will not know them: %v", err)
	}
	return c.findings, nil
}

// checkNoneMoved fails if a move has begun beside the check, which may then have taken its copies for misplaced rows.
func checkNoneMoved(ctx context.Context, store *txn.Store, checked *catalog.Catalog) error {
	if err := store.Refresh(ctx); err != nil {
		return err
	}
	for name, now := range store.Catalog().All() {
		then := checked.Lookup(name)
		if then == nil || then.Entry == nil || now.Entry == nil || then.IsMoving() {
			continue
		}
		if now.Entry.MovedFrom != then.Entry.MovedFrom && now.Entry.MovedFrom > 0 {
			return txn.ErrChanged.Errorf("the rows of table %s began to move during the check; run it again", name)
		}
	}
	return nil
}

// CheckAlone is Check where no router runs. It also reports what would keep one from starting.
func CheckAlone(ctx context.Context, topology *config.Topology) (_ []Finding, err error) {
	cluster, closeCluster, err := connect.Open(ctx, topology)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, closeCluster()) }()
	store, err := txn.Open(ctx, topology, cluster)
	if err != nil {
		c := &checker{topology: topology, cluster: cluster}
		c.checkShards(ctx)
		c.report(Error, "catalog", "%v", err)
		return c.findings, context.Cause(ctx)
	}
	defer func() { err = errors.Join(err, store.Close()) }()
	return Check(ctx, topology, cluster, store)
}

func (c *checker) report(level Level, subject, format string, args ...any) {
	found := schema.ErrUnknown.Errorf(format, args...)
	c.findings = append(c.findings, Finding{level, subject, found.Error(), schema.Redact(found)})
}

func (c *checker) checkShards(ctx context.Context) {
	c.listings = make([]map[schema.Name]*schema.Table, len(c.topology.Shards))
	for number, listed := range c.topology.Shards {
		if listed.Removed {
			c.listings[number] = map[schema.Name]*schema.Table{}
			continue
		}
		shard := c.cluster.Shards()[number]
		tables, err := listTables(ctx, shard, c.topology.SchemasOn(listed)...)
		if err != nil {
			c.report(Error, "shard "+shard.Name, "%v", err)
			continue
		}
		c.listings[number] = map[schema.Name]*schema.Table{}
		for _, table := range tables {
			c.listings[number][schema.Qualify(table.Schema, table.Name)] = table
		}
		c.report(OK, "shard "+shard.Name, "%s, reachable", shard.Dialect())
	}
}

// down names those of the shards that gave no listing.
func (c *checker) down(shards []int) (names []string) {
	for _, number := range shards {
		if c.listings[number] == nil {
			names = append(names, c.cluster.Shards()[number].Name)
		}
	}
	return names
}

func (c *checker) checkTables(ctx context.Context, current *catalog.Catalog) {
	absent := maps.Clone(c.topology.Tables)
	seen := func(name schema.Name) {
		maps.DeleteFunc(absent, func(listed schema.Name, _ shardmap.Placement) bool {
			return strings.EqualFold(string(listed), string(name))
		})
	}
	faults := current.Faults()
	for _, name := range slices.Sorted(maps.Keys(faults)) {
		seen(name)
		level := Warning
		if _, listed := c.topology.Listed(name); listed || schema.HasCode(faults[name], txn.ErrInDoubt) {
			level = Error
		}
		c.report(level, "table "+string(name), "%v", faults[name])
	}
	var tested []placed
	groups, partial := map[string][]placed{}, map[string]bool{}
	// mustCreate has the shards on which Kintsugi is to make tables.
	mustCreate := map[int]Level{}
	for _, shard := range c.topology.Numbers(c.topology.Warehouse) {
		mustCreate[shard] = Error
	}
	for _, table := range current.Tables() {
		seen(table.QualifiedName())
		_, layout, err := current.Table(table.QualifiedName())
		if err != nil {
			continue // It is among the faults.
		}
		t := placed{table, layout.Stated()}
		if caveat := current.Lookup(table.QualifiedName()).Caveat; caveat != "" {
			c.report(Warning, t.subject(), "%s", caveat)
		}
		if current.Lookup(table.QualifiedName()).IsMoving() {
			c.report(Warning, t.subject(), "it is not checked while its rows move between shards; see kintsugi reshard --status")
			continue
		}
		if c.writable(table) {
			for _, shard := range append([]int{0}, t.Shards...) {
				mustCreate[shard] = Error
			}
		}
		if !c.checkStructure(ctx, t) {
			partial[t.Rule] = true
			continue
		}
		c.verdicts[t.QualifiedName()] = shardmap.Breach{}
		if err := c.checkRows(ctx, t); err != nil {
			c.report(Error, t.subject(), "%v", err)
			c.leaveUntested(t)
			continue
		}
		tested = append(tested, t)
		if t.ruleIsUnknown() {
			groups[t.Rule] = append(groups[t.Rule], t)
		}
	}
	// A column's name refers to a table of its own database.
	for _, database := range current.Databases() {
		own, _ := algebra.Split(tested, func(t placed) bool { return t.Database == database.Name })
		all, _ := algebra.Split(current.Tables(), func(t *schema.Table) bool { return t.Database == database.Name })
		c.checkIDs(ctx, own, all)
	}
	for _, rule := range slices.Sorted(maps.Keys(groups)) {
		c.checkGroup(ctx, groups[rule])
		if partial[rule] {
			c.leaveUntested(groups[rule]...)
		}
	}
	if len(c.down(upTo(len(c.listings)))) == 0 {
		for _, name := range slices.Sorted(maps.Keys(absent)) {
			c.report(Warning, "table "+string(name),
				"it is listed, and no shard shows it; create it, or grant the shards' accounts SELECT on it")
		}
	}
	for name, p := range absent {
		for _, shard := range c.topology.Numbers(p.Over(c.topology.OwnShards(name.Database())).ShardList()) {
			mustCreate[shard] = cmp.Or(mustCreate[shard], Warning)
		}
	}
	c.checkMayCreate(ctx, mustCreate)
}

// misplace notes that rows break the placements of some tables.
func (c *checker) misplace(tables ...placed) {
	for _, t := range tables {
		verdict := c.verdicts[t.QualifiedName()]
		verdict.Misplaced = true
		c.verdicts[t.QualifiedName()] = verdict
	}
}

// leaveUntested lets an earlier verdict stand, unless this check has found something itself.
func (c *checker) leaveUntested(tables ...placed) {
	for _, t := range tables {
		if !c.verdicts[t.QualifiedName()].Found() {
			delete(c.verdicts, t.QualifiedName())
		}
	}
}

func (c *checker) writable(table *schema.Table) bool {
	placement, _ := c.topology.Listed(table.QualifiedName())
	return !table.Adopted || placement.Writable
}

// placed is a table with its layout.
type placed struct {
	*schema.Table
	*shardmap.Layout
}

func (t placed) subject() string { return "table " + string(t.QualifiedName()) }

// ruleIsUnknown reports whether equal keys share a shard, and nothing says which.
func (t placed) ruleIsUnknown() bool {
	return t.Spread == shardmap.Together || t.Spread == shardmap.Hash && t.Adopted
}
