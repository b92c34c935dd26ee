package audit

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"kintsugi/algebra"
	"kintsugi/schema"
	"kintsugi/shardmap"
)

// stored is a table on one shard.
type stored struct {
	shard int
	*schema.Table
}

var numbered = regexp.MustCompile(`^(.*[^_])_(\d{1,18})$`)

// splitName cuts orders_07 into orders and 7. The number is -1 for a name without one.
func splitName(name string) (stem string, number int64) {
	match := numbered.FindStringSubmatch(name)
	if match == nil {
		return name, -1
	}
	number, _ = strconv.ParseInt(match[2], 10, 64) // The pattern admits only digits that fit.
	return match[1], number
}

// findParts proposes one table for those that are named, and look, like its parts. It returns the other tables.
func (p *proposer) findParts(ctx context.Context, listing []stored) (whole []stored, err error) {
	sets := p.setsOfParts(listing)
	if len(sets) == 0 {
		return listing, nil
	}
	placements := map[string]shardmap.Placement{}
	for name, set := range sets {
		placement := shardmap.Placement{Spread: shardmap.Scattered}
		var failure error
		for _, pattern := range p.patternsOf(set) {
			failure = cmp.Or(failure, placement.AddParts(pattern))
		}
		if failure == nil {
			placements[name] = placement
		}
	}
	current, err := p.readCatalog(ctx, placements)
	if err != nil {
		return nil, err
	}
	taken := map[*schema.Table]bool{}
	for _, name := range slices.Sorted(maps.Keys(sets)) {
		// Left to itself, a table of a family would be read from the first database alone.
		inFamily := slices.ContainsFunc(sets[name], func(t stored) bool { return p.families[t.shard] != nil })
		placement, spelled := placements[name]
		if !spelled && inFamily {
			return nil, fmt.Errorf("table %s has too many parts, or a sign in their names; give each database as a URL of its own", name)
		}
		if !spelled {
			continue
		}
		table, _, fault := current.Table(schema.Qualify(p.database.Name, name))
		doubt, copies := p.weighParts(ctx, table, fault)
		if doubt != "" && (!inFamily || copies) {
			continue
		}
		p.split[name] = placement
		p.partDoubts[name] = cmp.Or(doubt, "Only their names and columns say that these are the parts of one table.")
		for _, part := range sets[name] {
			taken[part.Table] = true
		}
	}
	return slices.DeleteFunc(listing, func(t stored) bool { return taken[t.Table] }), ctx.Err()
}

// setsOfParts gathers, by the name of the whole, the tables that may be parts. Each set is in the order of its numbers,
// or where names repeat, of its shards and databases first.
func (p *proposer) setsOfParts(listing []stored) map[string][]stored {
	byStem, sets := map[string][]stored{}, map[string][]stored{}
	for _, t := range listing {
		if stem, _ := splitName(t.Name); !t.View {
			byStem[stem] = append(byStem[stem], t)
		}
	}
	for stem, set := range byStem {
		names := map[string]bool{}
		for _, t := range set {
			names[t.Name] = true
		}
		likeFirst := func(t stored) bool { return 2*commonColumns(t.Table, set[0].Table) > len(t.Columns) }
		if len(names) > 1 && !names[stem] && algebra.All(set, likeFirst) {
			slices.SortStableFunc(set, func(a, b stored) int {
				_, x := splitName(a.Name)
				_, y := splitName(b.Name)
				if len(names) == len(set) {
					return cmp.Compare(x, y)
				}
				family := p.families[a.shard]
				bySchema := cmp.Compare(slices.Index(family, a.Schema), slices.Index(family, b.Schema))
				return cmp.Or(cmp.Compare(a.shard, b.shard), bySchema, cmp.Compare(x, y))
			})
			sets[stem] = set
			continue
		}
		// The databases of a family may split a table without changing its name.
		for name := range names {
			same, _ := algebra.Split(set, func(t stored) bool { return t.Name == name })
			if slices.ContainsFunc(same, func(t stored) bool { return t.Schema != p.schemasOn(t.shard)[0] }) {
				sets[name] = same
			}
		}
	}
	return sets
}

// weighParts says what speaks against reading some tables as one, if anything does, and whether they are exact copies.
func (p *proposer) weighParts(ctx context.Context, table *schema.Table, fault error) (doubt string, copies bool) {
	if table == nil {
		return fmt.Sprintf("Its parts cannot be read as one: %v.", fault), false
	}
	rows, err := compareRows(ctx, p.cluster, nil, table)
	if err != nil {
		return fmt.Sprintf("Its parts cannot be read as one: %v.", err), false
	}
	if rows.mostlyCopies() {
		return "Most rows are in several parts, such as " + rows.splitExample + ".", rows.uneven == 0
	}
	id := tableColumn{table, ownID(table, []*schema.Table{table})}
	if id.ordinal < 0 {
		return "", false
	}
	ids, err := tallyColumns(ctx, p.cluster, nil, siteName, id)
	if err != nil || ids.split > 0 {
		return "Its parts may each number their own rows. Give each database as a URL of its own, so that ids can be local.", false
	}
	return "", false
}

// patternsOf spells a set of parts, each with its shard. It joins runs of numbers, in the tables' names or else in the databases'.
func (p *proposer) patternsOf(set []stored) []string {
	names := algebra.Map(set, func(t stored) string {
		part := schema.Part{Shard: p.cluster.Shards()[t.shard].Name, Name: t.Name}
		if t.Schema != p.database.Schema {
			part.Schema = t.Schema
		}
		return part.String()
	})
	return joinRuns(joinRuns(joinRuns(names, tableNumber), schemaNumber), shardNumber)
}

// Each of these finds one number in a part's name, with what stands before and after it.
var (
	tableNumber  = regexp.MustCompile(`^(.*\D)(\d{1,18})()$`)
	schemaNumber = regexp.MustCompile(`^([^.]*\D)(\d{1,18})(\..*)$`)
	shardNumber  = regexp.MustCompile(`^(s)(\d+)(:.*)$`)
)

// joinRuns writes names that differ only in an ascending number as one pattern.
func joinRuns(names []string, number *regexp.Regexp) (patterns []string) {
	for len(names) > 0 {
		pattern, length := names[0], 1
		if match := number.FindStringSubmatch(names[0]); match != nil && !strings.Contains(match[1], "{") {
			before, digits, after := match[1], match[2], match[3]
			first, _ := strconv.ParseInt(digits, 10, 64) // The pattern admits only digits that fit.
			nth := func(n int) string { return fmt.Sprintf("%0*d", len(digits), first+int64(n)) }
			for length < len(names) && names[length] == before+nth(length)+after {
				pattern = before + "{" + digits + ".." + nth(length) + "}" + after
				length++
			}
		}
		patterns, names = append(patterns, pattern), names[length:]
	}
	return patterns
}
