package schema

// Part is one of the tables into which an application has split a table by name, such as orders_07.
type Part struct {
	// Shard is empty for a part that has yet to be found on the shards. Schema is as in Table.
	Shard, Schema, Name string
	// Position is the part's place in its placement's list. Shards that each have a table of the name share it.
	Position int
}

// String spells the part as the topology does.
func (p Part) String() string {
	name := p.Name
	if p.Schema != "" {
		name = p.Schema + "." + name
	}
	if p.Shard != "" {
		name = p.Shard + ":" + name
	}
	return name
}

// OfPart describes one part of a split table as a table of its own.
func (t *Table) OfPart(part Part) *Table {
	one := *t
	one.Schema, one.Physical = part.Schema, part.Name
	one.Parts, one.NativeNames = nil, nil
	return &one
}

// StoredOn lists the tables that hold a shard's rows of a table: its parts there, or else the table itself.
func (t *Table) StoredOn(shard string) []*Table {
	if t.Parts == nil {
		return []*Table{t}
	}
	var tables []*Table
	for _, part := range t.Parts {
		if part.Shard == shard {
			tables = append(tables, t.OfPart(part))
		}
	}
	return tables
}
