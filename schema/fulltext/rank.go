package fulltext

import (
	"math"
	"slices"
)

// hit is what some steps make of one document.
type hit struct {
	found bool
	// bias lies between -1 and 1. The operators <, > and ~ move it.
	bias float32
	// lookups lists those that add to the score.
	lookups []int
}

func (h *hit) shift(by float32) { h.bias = min(max(h.bias+by, -1), 1) }

func (s *Search) run(d *document, steps []step) hit {
	var result hit
	narrowed := false
	for _, next := range steps {
		if w := next.word; d.counts != nil && w != nil && w.guard > 0 && (result.found || next.operator == require && !narrowed) {
			d.counts[w.guard] = 1
		}
		operand := s.operand(d, next)
		switch op := next.operator; {
		case op == require:
			// The first + of a level also finds the rows that nothing before it has.
			if !operand.found || narrowed && !result.found {
				result = hit{}
			} else {
				result.found = true
				result.shift(operand.bias)
			}
			narrowed = true
		case !operand.found:
		case op == exclude:
			result = hit{}
		case op != negate && !result.found:
			result = hit{found: true, bias: operand.bias}
		}
		if !operand.found || !result.found {
			continue
		}
		result.lookups = append(result.lookups, operand.lookups...)
		times := 1
		if next.word != nil {
			times = d.entries[next.word.lookup]
		}
		switch next.operator {
		case raise:
			result.shift(float32(times))
		case lower, negate:
			result.shift(-float32(times))
		default:
		}
	}
	return result
}

func (s *Search) operand(d *document, next step) hit {
	var found hit
	switch {
	case next.word != nil:
		found.found = d.frequencies[next.word.lookup] > 0
	case next.phrase != nil:
		found.found = s.hasPhrase(d, next.phrase)
	default:
		return s.run(d, next.group)
	}
	if found.found {
		for _, w := range next.words() {
			found.lookups = append(found.lookups, w.lookup)
		}
	}
	return found
}

// Finds reports whether the search finds a row with these texts.
func (s *Search) Finds(texts []string) bool { return s.run(s.read(texts), s.steps).found }

// IsBiased reports whether the search has <, > or ~. Only then may a row that it finds score zero or less.
func (s *Search) IsBiased() bool {
	biased := false
	eachStep(s.steps, func(next step) {
		biased = biased || next.operator == raise || next.operator == lower || next.operator == negate
	})
	return biased
}

// Rarities gives each lookup's inverse document frequency, from the table's rows and the sums of their Counts.
func (s *Search) Rarities(rows int64, entries []int64) []float64 {
	// InnoDB adds a word's entries each time that it looks the word up. It leaves a phrase at the first word that has none.
	read := make([]int64, len(s.lookups))
	eachStep(s.steps, func(next step) {
		for _, w := range next.words() {
			if entries[w.lookup] == 0 || w.guard > 0 && entries[w.guard] == 0 {
				break
			}
			read[s.lookups[w.lookup].ranked] += entries[w.lookup]
		}
	})
	rarities := make([]float64, len(s.lookups))
	for i, lookup := range s.lookups {
		switch count := read[lookup.ranked]; count {
		case 0:
		case rows:
			// A word that is in every row still scores a little.
			rarities[i] = math.Log10(1.0001)
		default:
			rarities[i] = math.Log10(float64(rows) / float64(count))
		}
	}
	return rarities
}

// Score ranks a row with these texts. It is 0 for one that the search does not find.
func (s *Search) Score(texts []string, rarities []float64) float32 {
	d := s.read(texts)
	result := s.run(d, s.steps)
	score := result.bias
	for i, lookup := range s.lookups {
		counts := func(other int) bool { return s.lookups[other].ranked == i }
		if lookup.ranked != i || !slices.ContainsFunc(result.lookups, counts) {
			continue
		}
		first := i
		for !counts(first) || d.frequencies[first] == 0 {
			first++
		}
		// InnoDB sums in single precision.
		score += float32(float64(d.frequencies[first]) * rarities[i] * rarities[i])
	}
	return score
}
