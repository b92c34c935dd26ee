package fulltext

import (
	"slices"
	"strings"

	"kintsugi/schema"
)

// Search is the text of an AGAINST, read for one collation. It is safe for concurrent use.
type Search struct {
	tokenizer *Tokenizer
	steps     []step
	// lookups has each different word and prefix.
	lookups []Lookup
	// exact finds a word's lookup by its term, and prefixes lists the lookups of the prefixes.
	exact    map[string]int
	prefixes []int
	// lengths has a bit for the length of each term in exact, which rules out most words at once.
	lengths uint64
	// guards counts the words that have one.
	guards int
}

// Lookup is a word or a prefix that a search reads from the index.
type Lookup struct {
	IsPrefix bool
	// word is as the search spells it.
	word string
	// term is the word's, and start begins the terms of the words that have the prefix.
	term, start string
	// ranked is the first lookup with the same term. InnoDB ranks a word and the same letters as a prefix as one.
	ranked int
}

// String is the lookup as a search in boolean mode.
func (l Lookup) String() string {
	if l.IsPrefix {
		return l.word + "*"
	}
	return l.word
}

var errTooLarge = schema.ErrUnsupported.Errorf("a full-text search of this size is not supported; "+
	"search for at most %d words and groups, in %d bytes", mostWords, longestSearch)

// Parse reads a search, in boolean or in natural-language mode.
func (t *Tokenizer) Parse(text string, boolean bool) (*Search, error) {
	if len(text) > longestSearch {
		return nil, errTooLarge
	}
	p := &parser{tokenizer: t, lexemes: scan(text, boolean)}
	top, err := p.level(endLexeme)
	if err != nil {
		return nil, err
	}
	s := &Search{tokenizer: t, steps: top.steps(), exact: map[string]int{}}
	count := 0
	eachStep(s.steps, func(next step) { count += max(len(next.words()), 1) })
	if count > mostWords {
		return nil, errTooLarge
	}
	eachStep(s.steps, func(next step) {
		for _, w := range next.words() {
			s.register(w)
		}
	})
	s.addGuards()
	return s, nil
}

// addGuards finds the words with + or - that the search repeats. InnoDB skips such a step if no row is left, which changes the word's count.
func (s *Search) addGuards() {
	uses := make([]int, len(s.lookups))
	eachStep(s.steps, func(next step) {
		for _, w := range next.words() {
			uses[s.lookups[w.lookup].ranked]++
		}
	})
	eachStep(s.steps, func(next step) {
		if w := next.word; w != nil && (next.operator == require || next.operator == exclude) && uses[s.lookups[w.lookup].ranked] > 1 {
			w.guard = len(s.lookups) + s.guards
			s.guards++
		}
	})
}

func eachStep(steps []step, visit func(step)) {
	for _, next := range steps {
		visit(next)
		eachStep(next.group, visit)
	}
}

// words lists what a step itself reads from the index.
func (s step) words() []*word {
	switch {
	case s.word != nil:
		return []*word{s.word}
	case s.phrase != nil:
		return s.phrase.indexed
	}
	return nil
}

func (s *Search) register(w *word) {
	w.lookup = slices.IndexFunc(s.lookups, func(l Lookup) bool { return l.term == w.term && l.IsPrefix == w.isPrefix })
	if w.lookup >= 0 {
		return
	}
	w.lookup = len(s.lookups)
	lookup := Lookup{word: w.text, IsPrefix: w.isPrefix, term: w.term}
	if w.isPrefix {
		lookup.start, s.prefixes = s.tokenizer.spelling.start(w.text), append(s.prefixes, w.lookup)
	} else {
		s.exact[w.term] = w.lookup
		s.lengths |= 1 << len(w.term)
	}
	s.lookups = append(s.lookups, lookup)
	s.lookups[w.lookup].ranked = slices.IndexFunc(s.lookups, func(l Lookup) bool { return l.term == w.term })
}

// Lookups lists the words and prefixes whose counts the ranking needs. Do not change the result.
func (s *Search) Lookups() []Lookup { return s.lookups }

// document is a row's texts, as one search sees them.
type document struct {
	texts []string
	// tokens is filled once a phrase needs it.
	tokens []token
	// entries counts the different words that each lookup finds, and frequencies how often the first in the collation's order occurs.
	// InnoDB ranks a prefix by that one alone.
	entries, frequencies []int
	// counts, where set, is being filled by Search.Counts.
	counts []int
}

func (s *Search) read(texts []string) *document {
	d := &document{texts: texts, entries: make([]int, len(s.lookups)), frequencies: make([]int, len(s.lookups))}
	// completions has the words that begin with each prefix.
	completions := make([][]token, len(s.prefixes))
	for token := range s.tokenizer.tokens(texts) {
		if !token.indexed {
			continue
		}
		for i, lookup := range s.prefixes {
			prefix := &s.lookups[lookup]
			if strings.HasPrefix(token.term, prefix.start) && s.tokenizer.spelling.hasPrefix(token.word, prefix.word) {
				completions[i] = append(completions[i], token)
			}
		}
		if s.lengths&(1<<len(token.term)) == 0 {
			continue
		}
		if lookup, wanted := s.exact[token.term]; wanted {
			d.entries[lookup] = 1
			d.frequencies[lookup]++
		}
	}
	for i, lookup := range s.prefixes {
		d.entries[lookup], d.frequencies[lookup] = s.countCompletions(completions[i])
	}
	return d
}

// countCompletions counts the different words among some, and how often the first in the collation's order occurs.
func (s *Search) countCompletions(tokens []token) (different, frequency int) {
	if len(tokens) <= 1 {
		return len(tokens), len(tokens)
	}
	occurrences := map[string]int{}
	first := tokens[0]
	for _, next := range tokens {
		occurrences[next.term]++
		if occurrences[next.term] == 1 && s.tokenizer.collation.Compare(next.word, first.word) < 0 {
			first = next
		}
	}
	return len(occurrences), occurrences[first.term]
}

// Width is how many counts a row has.
func (s *Search) Width() int { return len(s.lookups) + s.guards }

// Counts gives what a row adds to the counts that the ranking needs of the whole table. The first are its entries in the index under
// each lookup: one for each different word. Any others are for guards. A row without any of the lookups changes no score.
func (s *Search) Counts(texts []string) []int {
	d := s.read(texts)
	d.counts = make([]int, s.Width())
	copy(d.counts, d.entries)
	if s.guards > 0 {
		s.run(d, s.steps)
	}
	return d.counts
}

// hasPhrase reports whether a document has a phrase within one column, or its words near each other in any columns.
func (s *Search) hasPhrase(d *document, p *phrase) bool {
	lacks := func(w *word) bool { return d.frequencies[w.lookup] == 0 }
	switch {
	case len(p.indexed) == 0 || slices.ContainsFunc(p.indexed, lacks):
		return false
	case len(p.all) == 1:
		return true
	}
	if d.tokens == nil {
		d.tokens = slices.Collect(s.tokenizer.tokens(d.texts))
	}
	if p.distance > 0 {
		return d.hasNear(p)
	}
	// Under a binary collation, InnoDB compares the phrase with the text in lower case.
	same := func(t token, w *word) bool {
		return s.tokenizer.keepsCase && strings.ToLower(t.word) == w.text || !s.tokenizer.keepsCase && t.term == w.term
	}
	for i, first := range d.tokens[:max(len(d.tokens)-len(p.all)+1, 0)] {
		run := d.tokens[i : i+len(p.all)]
		if first.indexed && first.term == p.all[0].term && run[len(run)-1].field == first.field && slices.EqualFunc(run, p.all, same) {
			return true
		}
	}
	return false
}

func (d *document) hasNear(p *phrase) bool {
	// latest has the position, from 1, at which each word last stood.
	latest := make([]int, len(p.indexed))
	for at, token := range d.tokens {
		for i, w := range p.indexed {
			if token.indexed && token.term == w.term {
				latest[i] = at + 1
			}
		}
		if earliest := slices.Min(latest); earliest > 0 && at+1-earliest < p.distance {
			return true
		}
	}
	return false
}
