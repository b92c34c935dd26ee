package fulltext

import (
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"
)

// Probe is what an index is asked for: the rows that have some entry of each list. An entry that ends in an asterisk is a prefix.
// The entries are stored terms, or for MySQL's own index the words themselves.
type Probe [][]string

// String is the form in which a probe is the argument of a call. No word or term has a comma or a space.
func (p Probe) String() string {
	lists := make([]string, len(p))
	for i, entries := range p {
		lists[i] = strings.Join(entries, " ")
	}
	return strings.Join(lists, ",")
}

// ReadProbe undoes Probe.String.
func ReadProbe(text string) (p Probe) {
	for list := range strings.SplitSeq(text, ",") {
		p = append(p, strings.Fields(list))
	}
	return p
}

// Pattern is the text that the stored terms of a row contain if they have an entry.
func Pattern(entry string) string {
	if start, isPrefix := strings.CutSuffix(entry, "*"); isPrefix {
		return " " + start
	}
	return " " + entry + " "
}

// Admits reports whether a row's stored terms satisfy the probe.
func (p Probe) Admits(terms string) bool {
	has := func(entry string) bool { return strings.Contains(terms, Pattern(entry)) }
	return !slices.ContainsFunc(p, func(entries []string) bool { return !slices.ContainsFunc(entries, has) })
}

// Requirement is what all rows have that a search finds: some lookup of each list. With an empty list, it finds none.
type Requirement struct {
	Lists [][]Lookup
	// Suffices says that the search finds every row that has that.
	Suffices bool
}

var impossible = Requirement{Lists: [][]Lookup{nil}, Suffices: true}

// AnyOf requires one of some lookups.
func AnyOf(lookups ...Lookup) Requirement {
	// The start of a term may not tell all of a prefix.
	return Requirement{Lists: [][]Lookup{lookups}, Suffices: !slices.ContainsFunc(lookups, func(l Lookup) bool { return l.IsPrefix })}
}

// IsImpossible reports whether no row can have it.
func (r Requirement) IsImpossible() bool {
	return slices.ContainsFunc(r.Lists, func(list []Lookup) bool { return len(list) == 0 })
}

func (r Requirement) and(other Requirement) Requirement {
	return Requirement{Lists: slices.Concat(r.Lists, other.Lists), Suffices: r.Suffices && other.Suffices}
}

// or keeps only the shortest list of each side.
func (r Requirement) or(other Requirement) Requirement {
	switch {
	case r.IsImpossible():
		return other
	case other.IsImpossible():
		return r
	}
	byLength := func(a, b []Lookup) int { return len(a) - len(b) }
	return Requirement{
		Lists:    [][]Lookup{slices.Concat(slices.MinFunc(r.Lists, byLength), slices.MinFunc(other.Lists, byLength))},
		Suffices: r.Suffices && other.Suffices && len(r.Lists)+len(other.Lists) == 2,
	}
}

// Terms is the probe for an index of stored terms.
func (r Requirement) Terms() Probe {
	return r.probe(func(l Lookup) string {
		if l.IsPrefix {
			return termMark + l.start + "*"
		}
		return termMark + l.term
	})
}

// Words is the probe for MySQL's own index of the texts.
func (r Requirement) Words() Probe { return r.probe(Lookup.String) }

func (r Requirement) probe(spell func(Lookup) string) Probe {
	p := make(Probe, len(r.Lists))
	for i, list := range r.Lists {
		for _, lookup := range list {
			if entry := spell(lookup); !slices.Contains(p[i], entry) {
				p[i] = append(p[i], entry)
			}
		}
	}
	return p
}

// Requirement tells an index which rows the search may find.
func (s *Search) Requirement() Requirement { return s.requirementOf(s.steps) }

// requirementOf follows Search.run.
func (s *Search) requirementOf(steps []step) Requirement {
	result, narrowed := impossible, false
	for _, next := range steps {
		switch operand := s.operandRequirement(next); {
		case next.operator == require && narrowed:
			result = result.and(operand)
		case next.operator == require:
			result, narrowed = operand, true
		case next.operator == exclude:
			result.Suffices = false
		case next.operator != negate:
			result = result.or(operand)
		}
	}
	return result
}

func (s *Search) operandRequirement(next step) Requirement {
	switch {
	case next.word != nil:
		return AnyOf(s.lookups[next.word.lookup])
	case next.phrase == nil:
		return s.requirementOf(next.group)
	case len(next.phrase.indexed) == 0:
		return impossible
	}
	all := Requirement{Suffices: len(next.phrase.all) == 1}
	for _, w := range next.phrase.indexed {
		all = all.and(AnyOf(s.lookups[w.lookup]))
	}
	return all
}

// Signature is a Bloom filter of a row's stored terms, for an engine that stores by columns and has no inverted index.
// A term's bits lie in four parts, so a search reads 32 bytes of each row. Shards store it, so it must not change.
type Signature [SignatureParts]int64

// SignatureParts is how many integers a signature has.
const SignatureParts = 32

// Mark is the bits that a term sets in one part of a signature.
type Mark struct {
	Part int
	Bits int64
}

// MarksOf gives all bits that a term sets.
func MarksOf(term string) (marks [4]Mark) {
	const bitsPerPart, partsPerMark = 63, SignatureParts / 4
	hash := xxhash.Sum64String(term)
	draw := func(choices uint64) (choice uint64) {
		choice, hash = hash%choices, hash/choices
		return choice
	}
	for i := range marks {
		part, first, second := draw(partsPerMark), draw(bitsPerPart), draw(bitsPerPart)
		marks[i] = Mark{Part: i*partsPerMark + int(part), Bits: 1<<first | 1<<second}
	}
	return marks
}

// Sign computes the signature of a row's stored terms.
func Sign(terms string) (signature Signature) {
	for term := range strings.FieldsSeq(terms) {
		for _, mark := range MarksOf(term) {
			signature[mark.Part] |= mark.Bits
		}
	}
	return signature
}
