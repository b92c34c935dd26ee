// Package randomtext makes documents and full-text searches for tests.
package randomtext

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"

	"kintsugi/schema"
)

// awkward has stop words, words at the limits of length, words that a collation takes for one, and words that begin others.
var awkward = []string{
	"the", "of", "with", "The", "thé", "a", "ab", "app", "apple", "Apple", "APPLES", "applé", "apply", "Straße", "strasse", "café", "cafe",
	"cafe\u0301", "x_1", "___", "2024", "42", "o'clock", "e-mail", "www.site.com", "Æon", "aeon", "привет", "Привет", "приветствие", "東京都",
	"достопримечательность", "достопримечательности", "a😀b", strings.Repeat("q", 84), strings.Repeat("q", 85), strings.Repeat("q", 70),
}

// Texts draws words from one vocabulary, a few of them often and most of them rarely.
type Texts struct {
	random *rand.Rand
	words  []string
	// last is the latest text, from which a phrase may be taken.
	last []string
}

// New makes a vocabulary of the awkward words that a collation's character set has, and so many plain ones.
func New(random *rand.Rand, collation schema.Collation, plain int) *Texts {
	t := &Texts{random: random}
	for _, word := range awkward {
		if _, fits := collation.Encode(word); fits {
			t.words = append(t.words, word)
		}
	}
	for range plain {
		word := make([]byte, 3+random.IntN(7))
		for i := range word {
			word[i] = byte('a' + random.IntN(26))
		}
		t.words = append(t.words, string(word))
	}
	random.Shuffle(len(t.words), func(i, j int) { t.words[i], t.words[j] = t.words[j], t.words[i] })
	return t
}

// Word follows Zipf's law.
func (t *Texts) Word() string {
	return t.words[int(math.Pow(float64(len(t.words)+1), t.random.Float64()))-1]
}

func (t *Texts) pick(choices ...string) string { return choices[t.random.IntN(len(choices))] }

// Text has up to so many words.
func (t *Texts) Text(most int) string {
	var text strings.Builder
	words := make([]string, t.random.IntN(most+1))
	for i := range words {
		words[i] = t.Word()
		text.WriteString(words[i] + t.pick(" ", " ", " ", " ", ", ", ". ", "\n", "-", " (", "\" "))
	}
	if len(words) > 3 {
		t.last = words
	}
	return strings.TrimSpace(text.String())
}

// Search has any of the operators of boolean mode. Now and then it is malformed.
func (t *Texts) Search() string { return t.search(2) }

func (t *Texts) search(depth int) string {
	parts := make([]string, 1+t.random.IntN(4))
	for i := range parts {
		parts[i] = t.pick("", "", "", "", "+", "+", "-", "<", ">", "~") + t.operand(depth)
	}
	return strings.Join(parts, " ")
}

func (t *Texts) operand(depth int) string {
	switch n := t.random.IntN(40); {
	case n < 4 && depth > 0:
		return "(" + t.search(depth-1) + ")"
	case n < 8:
		word := []rune(t.Word())
		return string(word[:1+t.random.IntN(len(word))]) + "*"
	case n < 10 && t.last != nil:
		from := t.random.IntN(len(t.last) - 2)
		return `"` + strings.Join(t.last[from:from+2+t.random.IntN(2)], " ") + `"`
	case n < 12:
		return `"` + t.Word() + " " + t.Word() + `"`
	case n < 14:
		return fmt.Sprintf(`"%s %s %s" @%d`, t.Word(), t.Word(), t.pick("", t.Word()), t.random.IntN(8))
	case n < 15:
		return t.pick("*", "\"", "%", "@", "()", ")", "\t", ",", `""`, "+", "") + t.pick("", t.Word())
	}
	return t.Word()
}
