package fulltext

import (
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"unicode/utf8"

	"github.com/cespare/xxhash/v2"

	"kintsugi/schema"
)

// A term spells a word's collation weight in lower-case letters, digits and underscores. Words that are equal under the collation
// have one term, so a shard needs to know neither the collation nor what a word is. Shards store terms, so these rules must not change.
const (
	// termMark starts each stored term, which keeps it off any server's list of stop words.
	termMark = "zz"
	// A term of more than longestTerm bytes keeps keptOfLong, and ends in a hash of the whole.
	longestTerm = 62
	keptOfLong  = longestTerm - 16
)

// TermsFunction computes the hidden column of a full-text key, of the type TermsType. Only a table's definition may call it.
const TermsFunction = "kintsugi_terms"

// TermsType is the type of that column.
var TermsType = schema.Type{Base: schema.LongText, Length: 1<<32 - 1, Collation: schema.BytewiseText, NotNull: true}

// spelling turns the words of one collation into terms.
type spelling struct {
	collation schema.Collation
	// unitBytes is the size of one character's weight.
	unitBytes int
	// letters has the ASCII letter or digit that stands for a weight. Any other weight is an underscore and its hexadecimal digits.
	letters map[string]byte
	// plainASCII says that a word of such letters and digits is its own term.
	plainASCII bool
	// recent has other words by their hashes. Weighing one takes many times as long as finding it here.
	recent *[1 << 14]atomic.Pointer[spelledWord]
}

type spelledWord struct{ word, term string }

const plainCharacters = "abcdefghijklmnopqrstuvwxyz0123456789"

var plainCollations = []string{
	"utf8mb4_0900_ai_ci", "utf8mb4_general_ci", "utf8mb4_unicode_ci", "utf8mb4_unicode_520_ci", "utf8mb4_bin", "utf8mb4_0900_bin",
	"utf8mb3_general_ci", "utf8mb3_unicode_ci", "latin1_swedish_ci",
}

func newSpelling(c schema.Collation) spelling {
	s := spelling{collation: c, letters: map[string]byte{}, plainASCII: slices.Contains(plainCollations, c.String())}
	s.recent = new([1 << 14]atomic.Pointer[spelledWord])
	s.unitBytes = len(s.firstLevel(s.weight("0")))
	for _, letter := range []byte(plainCharacters) {
		if weight := s.firstLevel(s.weight(string(letter))); len(weight) == s.unitBytes {
			s.letters[string(weight)] = letter
		}
	}
	return s
}

func (s *spelling) weight(word string) []byte {
	encoded, _ := s.collation.Encode(word) // What the character set lacks is no word character.
	return s.collation.Tables().WeightString(nil, encoded, 0)
}

// firstLevel leaves out the weights of accents and case, which a collation that heeds them puts after those of all letters.
func (s *spelling) firstLevel(weight []byte) []byte {
	if s.collation.Pads() || s.collation == schema.BytewiseText {
		return weight
	}
	for i := 0; i+1 < len(weight); i += 2 {
		if weight[i] == 0 && weight[i+1] == 0 {
			return weight[:i]
		}
	}
	return weight
}

func (s *spelling) spell(weight []byte) string {
	spelled := make([]byte, 0, len(weight))
	for unit := range slices.Chunk(weight, s.unitBytes) {
		if letter, ok := s.letters[string(unit)]; ok {
			spelled = append(spelled, letter)
		} else {
			spelled = hex.AppendEncode(append(spelled, '_'), unit)
		}
	}
	return string(spelled)
}

func isPlainByte(c byte) bool { return 'a' <= c && c <= 'z' || '0' <= c && c <= '9' }

func isPlain(word string) bool {
	for i := range len(word) {
		if !isPlainByte(word[i]) {
			return false
		}
	}
	return true
}

// term has no mark yet.
func (s *spelling) term(word string) string {
	if s.plainASCII && len(word) <= longestTerm && isPlain(word) {
		return word
	}
	slot := &s.recent[xxhash.Sum64String(word)%uint64(len(s.recent))]
	if known := slot.Load(); known != nil && known.word == word {
		return known.term
	}
	term := s.spell(s.weight(word))
	if len(term) > longestTerm {
		term = fmt.Sprintf("%s%016x", term[:keptOfLong], xxhash.Sum64String(term))
	}
	if len(word) <= MaxWordLength*utf8.UTFMax {
		slot.Store(&spelledWord{strings.Clone(word), term})
	}
	return term
}

// start is how the term of any word begins that has this prefix.
func (s *spelling) start(prefix string) string {
	start := s.spell(s.firstLevel(s.weight(prefix)))
	return start[:min(len(start), keptOfLong)]
}

func (s *spelling) hasPrefix(word, prefix string) bool {
	if s.plainASCII && isPlain(word) && isPlain(prefix) {
		return strings.HasPrefix(word, prefix)
	}
	encodedWord, _ := s.collation.Encode(word)
	encodedPrefix, _ := s.collation.Encode(prefix)
	return s.collation.Tables().Collate(encodedWord, encodedPrefix, true) == 0
}

// Terms is what a shard stores and indexes for a row's texts: the terms of their indexed words, once each, between spaces.
func (t *Tokenizer) Terms(texts []string) string {
	var terms []string
	for token := range t.tokens(texts) {
		if token.indexed {
			terms = append(terms, token.term)
		}
	}
	if len(terms) == 0 {
		return ""
	}
	slices.Sort(terms)
	return " " + termMark + strings.Join(slices.Compact(terms), " "+termMark) + " "
}
