// Package differential holds every function against real MySQL: in Go, and in each dialect's form on its own engine.
//
// A file of this package is a family of functions, with the pools of edge values that they are tried on.
// To run one function, name it: -run 'TestAgainstMySQL/numeric/round'. With -exhaustive, every
// combination of values is also tried as constants, and not only a seeded sample.
package differential

import (
	"flag"
	"hash/fnv"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var exhaustive = flag.Bool("exhaustive", false, "try every combination of values as constants")

// pool is a column of edge values. NULL is always among them.
type pool struct {
	name, columnType string
	literals         []string
	// old marks a pool with the zero date, which only an adopted MySQL table holds, and PostgreSQL is never sent.
	old bool
}

var (
	pools    = map[string]*pool{}
	unions   = map[string][]string{}
	families = map[string][]*group{}
)

// values declares the pool $name. Each literal is both inserted into a column of the type and used as a constant.
func values(name, columnType string, literals ...string) {
	if pools[name] != nil {
		panic("two pools are named " + name)
	}
	pools[name] = &pool{name: name, columnType: columnType, literals: append([]string{"NULL"}, literals...)}
}

// union declares $name to stand for each of several pools in turn.
func union(name string, members ...string) { unions[name] = members }

func poolsNamed(name string) (found []*pool) {
	if p := pools[name]; p != nil {
		return []*pool{p}
	}
	for _, member := range unions[name] {
		found = append(found, poolsNamed(member)...)
	}
	return found
}

// group is the cases of functions that are tried alike.
type group struct {
	names, templates []string
	zone             string
	approximate      bool
	native           bool
	nativeOnPostgres bool
}

func family(name string, groups ...*group) { families[name] = append(families[name], groups...) }

// of lists expressions for functions, whose names are separated by commas. In a template, $f is the function's
// name, $int is a value of the pool or union "int", and $1 is the template's first such value again.
func of(names string, templates ...string) *group {
	return &group{names: strings.Split(names, ","), templates: templates, zone: "+00:00"}
}

// pushed demands a form on every engine, with no call of Go, where all values are columns.
func (g *group) pushed() *group { g.native = true; return g }

// onPostgres demands a form on PostgreSQL, where all values are columns. DuckDB may call Go.
func (g *group) onPostgres() *group { g.nativeOnPostgres = true; return g }

// roughly allows for the last digits of a double, which differ between mathematical libraries.
func (g *group) roughly() *group { g.approximate = true; return g }

// in sets the session's time zone.
func (g *group) in(zone string) *group { g.zone = zone; return g }

// spelled makes a template for each word, which takes the place of every "…".
func spelled(template string, words ...string) (templates []string) {
	for _, word := range words {
		templates = append(templates, strings.ReplaceAll(template, "…", word))
	}
	return templates
}

var holePattern = regexp.MustCompile(`\$\w+`)

// shape is a template with a pool chosen for each of its holes.
type shape struct {
	template string
	pools    []*pool
}

func shapesOf(template, function string) []shape {
	template = holePattern.ReplaceAllStringFunc(template, func(hole string) string {
		if hole == "$f" {
			return strings.ToUpper(function)
		}
		return hole
	})
	shapes := []shape{{template: template}}
	for _, hole := range holePattern.FindAllString(template, -1) {
		if _, err := strconv.Atoi(hole[1:]); err == nil {
			continue
		}
		choices := poolsNamed(hole[1:])
		if choices == nil {
			panic("no pool is named " + hole + " in " + template)
		}
		var longer []shape
		for _, s := range shapes {
			for _, p := range choices {
				longer = append(longer, shape{template, append(slices.Clone(s.pools), p)})
			}
		}
		shapes = longer
	}
	return shapes
}

func (s shape) fill(operand func(hole int) string) string {
	next := -1
	return holePattern.ReplaceAllStringFunc(s.template, func(hole string) string {
		if n, err := strconv.Atoi(hole[1:]); err == nil {
			return operand(n - 1)
		}
		next++
		return operand(next)
	})
}

// asColumn marks a hole that is read from its pool's table.
const asColumn = -1

// variant is a shape in which some holes hold constants.
type variant struct {
	shape
	// picks gives each hole's literal, or asColumn.
	picks []int
}

func (s shape) overColumns() variant { return variant{s, slices.Repeat([]int{asColumn}, len(s.pools))} }

// variants lists a shape over columns alone, and then with a sample of constants: in all holes, and in all but one.
func (s shape) variants() []variant {
	all := []variant{s.overColumns()}
	if len(s.pools) == 0 {
		return all
	}
	seed := fnv.New64a()
	_, _ = seed.Write([]byte(all[0].describe(nil)))
	random := rand.New(rand.NewPCG(seed.Sum64(), 0))
	for kept := asColumn; kept < len(s.pools) && (kept == asColumn || len(s.pools) > 1); kept++ {
		sample, constants := 4, s.pools
		if kept != asColumn {
			sample, constants = 1, slices.Delete(slices.Clone(s.pools), kept, kept+1)
		}
		order := random.Perm(combinations(constants))
		if !*exhaustive {
			order = order[:min(sample, len(order))]
		}
		for _, n := range order {
			picks := digitsOf(n, constants)
			if kept != asColumn {
				picks = slices.Insert(picks, kept, asColumn)
			}
			all = append(all, variant{s, picks})
		}
	}
	return all
}

func combinations(of []*pool) int {
	n := 1
	for _, p := range of {
		n *= len(p.literals)
	}
	return n
}

// digitsOf turns the number of a row of a cross join into the number of each pool's value.
func digitsOf(row int, of []*pool) []int {
	digits := make([]int, len(of))
	for i, p := range slices.Backward(of) {
		digits[i], row = row%len(p.literals), row/len(p.literals)
	}
	return digits
}

// columns lists the pools that the variant reads as tables.
func (v variant) columns() (read []*pool) {
	for i, pick := range v.picks {
		if pick == asColumn {
			read = append(read, v.pools[i])
		}
	}
	return read
}

// text spells the variant, given the name of each column that it reads.
func (v variant) text(column func(i int, p *pool) string) string {
	operands, read := make([]string, len(v.picks)), 0
	for i, pick := range v.picks {
		if pick == asColumn {
			operands[i] = column(read, v.pools[i])
			read++
		} else if operands[i] = v.pools[i].literals[pick]; strings.HasPrefix(operands[i], "-") {
			operands[i] = "(" + operands[i] + ")"
		}
	}
	return v.fill(func(hole int) string { return operands[hole] })
}

// describe shows each column as its pool and, given a row's digits, its value.
func (v variant) describe(digits []int) string {
	return v.text(func(i int, p *pool) string {
		if digits == nil {
			return "$" + p.name
		}
		return "$" + p.name + "[" + p.literals[digits[i]] + "]"
	})
}
