package e2e

import (
	"slices"
	"strings"
	"testing"
)

// A generated query is text with marked spans, which say how it may be made smaller. A span opens with a
// tag. One whose tag is a sort may give way to a plain value, or to a span of that sort within it.
// The spans with any other tag may be dropped, all at once.
const (
	spanOpen, spanClose = '⟦', '⟧'
	firstTag            = '\uE000'
)

func span(tag rune, text string) string {
	return string(spanOpen) + string(firstTag+tag) + text + string(spanClose)
}

func unmarked(marked string) string {
	return strings.Map(func(r rune) rune {
		if r == spanOpen || r == spanClose || r >= firstTag {
			return -1
		}
		return r
	}, marked)
}

type place struct {
	tag        rune
	start, end int
}

// spansOf lists spans in the order in which they open.
func spansOf(text []rune) (spans []place) {
	var open []int
	for i, r := range text {
		switch r {
		case spanOpen:
			open, spans = append(open, len(spans)), append(spans, place{tag: text[i+1] - firstTag, start: i})
		case spanClose:
			spans[open[len(open)-1]].end, open = i+1, open[:len(open)-1]
		}
	}
	return spans
}

// smaller lists what a query becomes by each change to its i-th span.
func smaller(text []rune, spans []place, i int) (queries []string) {
	s := spans[i]
	if s.tag >= rune(sorts) {
		rest := slices.Clone(text)
		for _, other := range spans {
			if other.tag == s.tag {
				clear(rest[other.start:other.end])
			}
		}
		return []string{strings.ReplaceAll(string(rest), "\x00", "")}
	}
	before, after := string(text[:s.start]), string(text[s.end:])
	if plain := literals[s.tag]; plain != nil {
		queries = append(queries, before+plain[0]+after)
	}
	for _, inner := range spans[i+1:] {
		if inner.end < s.end && inner.tag == s.tag {
			queries = append(queries, before+string(text[inner.start:inner.end])+after)
		}
	}
	return queries
}

// shrink makes a query smaller for as long as it still fails.
func shrink(marked string, fails func(query string) bool) string {
	for before := ""; before != marked; {
		before = marked
		for i := 0; ; i++ {
			text := []rune(marked)
			spans := spansOf(text)
			if i >= len(spans) {
				break
			}
			queries := smaller(text, spans, i)
			if j := slices.IndexFunc(queries, func(query string) bool { return fails(unmarked(query)) }); j >= 0 {
				marked, i = queries[j], i-1
			}
		}
	}
	return unmarked(marked)
}

func TestShrinkingKeepsOnlyWhatFails(t *testing.T) {
	for seed := range uint64(300) {
		marked := randomQuery(seed)
		if !strings.Contains(marked, "ABS(") {
			continue
		}
		small := shrink(marked, func(query string) bool { return strings.Contains(query, "ABS(") })
		if whole := unmarked(marked); strings.Count(small, "ABS(") != 1 || len(whole) > 1000 && len(small) > len(whole)/2 {
			t.Errorf("%s\nshrank to %s", whole, small)
		}
	}
}
