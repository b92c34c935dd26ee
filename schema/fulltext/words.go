// Package fulltext searches text as InnoDB does: its words and stop words, the grammar of AGAINST, and its ranking.
// It also defines the terms by which the shards index a text.
package fulltext

import (
	"iter"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/rangetable"

	"kintsugi/schema"
)

// MinWordLength and MaxWordLength bound the characters of an indexed word, as InnoDB's defaults do.
const (
	MinWordLength = 3
	MaxWordLength = 84
)

const stopWordCollation schema.Collation = 8 // latin1_swedish_ci

// stopWords has InnoDB's default ones, less those that are too short to be indexed anyway.
var stopWords = [...]string{
	"about", "are", "com", "for", "from", "how", "that", "the", "this", "und", "was", "what", "when", "where", "who", "will", "with", "www",
}

const longestStopWord = 5

// stopWordNumber is a word's place in stopWords, or -1.
func stopWordNumber(word string) int {
	if len(word) < MinWordLength || len(word) > longestStopWord || strings.IndexByte("acfhtuw", word[0]) < 0 {
		return -1
	}
	return slices.Index(stopWords[:], word)
}

// wordCharacters marks what a word is made of. MySQL's table has the letters, marks and numbers of Unicode 5.0, in the basic plane.
var wordCharacters = sync.OnceValue(func() *[1 << 16]bool {
	var table [1 << 16]bool
	assigned := rangetable.Assigned("5.0.0")
	for c := range rune(len(table)) {
		table[c] = unicode.Is(assigned, c) && unicode.In(c, unicode.L, unicode.M, unicode.N)
	}
	// Unicode has since moved these to other categories.
	for _, c := range []rune{0x02EC, 0x0374, 0x06DE, 0x0CF1, 0x0CF2, 0x17B4, 0x17B5} {
		table[c] = !table[c]
	}
	// MySQL lacks these ideographs.
	clear(table[0x9FA6:0x9FBB])
	table['_'] = true
	return &table
})

// Tokenizer cuts texts of one collation into words.
type Tokenizer struct {
	collation  schema.Collation
	characters *[1 << 16]bool
	isLatin1   bool
	// keepsCase is set for a binary collation. Under any other, even a case-sensitive one, InnoDB indexes words in lower case.
	keepsCase bool
	spelling  spelling
}

var tokenizers sync.Map

// Fault says why a full-text key cannot be searched, and what to do about it. It is empty for one that can.
func Fault(table *schema.Table, key schema.Index) string {
	collation := table.Columns[key.Columns[0]].Type.Collation
	differs := func(ordinal int) bool {
		return table.Columns[ordinal].Type.Collation != collation || table.Columns[ordinal].MixedCollation
	}
	switch {
	case key.Fault != "":
		return key.Fault
	case key.Parser != "":
		return "the parser " + key.Parser + " is not supported; define the key without WITH PARSER"
	case slices.ContainsFunc(key.Columns, differs):
		return "its columns differ in their collations; give them the same on every shard"
	case !collation.StoresUTF8() && collation.Charset() != "latin1":
		return "words are not known for the character set " + collation.Charset() + "; convert the columns to utf8mb4"
	}
	return ""
}

// For gives the tokenizer of a collation.
func For(c schema.Collation) *Tokenizer {
	if known, ok := tokenizers.Load(c); ok {
		return known.(*Tokenizer)
	}
	t := &Tokenizer{
		collation: c, characters: wordCharacters(), spelling: newSpelling(c),
		isLatin1: c.Charset() == "latin1", keepsCase: strings.HasSuffix(c.String(), "_bin"),
	}
	tokenizers.Store(c, t)
	return t
}

func (t *Tokenizer) isWordCharacter(c rune) bool {
	if t.isLatin1 && (c > unicode.MaxASCII && c < 'À' || c == 'ˆ') {
		return false
	}
	return int(c) < len(t.characters) && t.characters[c]
}

// nextWord finds the first run of word characters, and gives it in the case in which InnoDB indexes it. It is empty if there is none.
// A plain word has only lower-case ASCII letters and digits.
func (t *Tokenizer) nextWord(text string) (word, rest string, plain bool) {
	start, end := 0, len(text)
	plain = true
	for at := 0; at < len(text); {
		if isPlainByte(text[at]) {
			at++
			continue
		}
		c, size := utf8.DecodeRuneInString(text[at:])
		if t.isWordCharacter(c) {
			plain = false
		} else if at == start {
			start += size
		} else {
			end = at
			break
		}
		at += size
	}
	word = text[start:end]
	if !plain && !t.keepsCase {
		word = strings.ToLower(word)
		plain = isPlain(word)
	}
	return word, text[end:], plain
}

func (t *Tokenizer) words(text string) (words []string) {
	for {
		var word string
		word, text, _ = t.nextWord(text)
		if word == "" {
			return words
		}
		words = append(words, word)
	}
}

// isIndexed reports whether a search can find a word.
func (t *Tokenizer) isIndexed(word string) bool {
	length := utf8.RuneCountInString(word)
	switch {
	case length < MinWordLength || length > MaxWordLength:
		return false
	case length > longestStopWord:
		return true
	case t.isLatin1 && !isPlain(word):
		// InnoDB reads a word's bytes as latin1 to compare it with its stop words, so only there does it overlook accents.
		return stopWordNumber(For(stopWordCollation).spelling.term(word)) < 0
	}
	return stopWordNumber(strings.ToLower(word)) < 0
}

// token is one word of a document.
type token struct {
	word, term string
	// field numbers the column that holds the word.
	field   int
	indexed bool
}

// tokens yields all words of a row's texts, in order.
func (t *Tokenizer) tokens(texts []string) iter.Seq[token] {
	return func(yield func(token) bool) {
		// Of the words that equal a stop word, such as the and thé, a row's first decides for all.
		var decided [len(stopWords)]struct{ seen, indexed bool }
		for field, text := range texts {
			for {
				word, rest, plain := t.nextWord(text)
				if word == "" {
					break
				}
				next := token{word: word, term: word, field: field, indexed: len(word) >= MinWordLength}
				if !plain || !t.spelling.plainASCII || len(word) > longestTerm {
					next.term, next.indexed = t.spelling.term(word), t.isIndexed(word)
				}
				if stop := stopWordNumber(next.term); stop >= 0 && utf8.RuneCountInString(word) >= MinWordLength {
					if !decided[stop].seen {
						decided[stop].seen, decided[stop].indexed = true, t.isIndexed(word)
					}
					next.indexed = decided[stop].indexed
				}
				if !yield(next) {
					return
				}
				text = rest
			}
		}
	}
}
