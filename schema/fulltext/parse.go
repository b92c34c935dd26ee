package fulltext

import (
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"kintsugi/schema"
)

// The first two are InnoDB's limits.
const (
	mostPhraseWords = 128
	deepestGroup    = 32
	mostWords       = 1000
	longestSearch   = 64 << 10
)

// lexeme is a piece of a search: an operator, or one of the kinds below.
type lexeme struct {
	kind byte
	text string
}

const (
	endLexeme    = 0
	wordsLexeme  = 'w'
	numberLexeme = '0'
	phraseLexeme = '"'
)

// scan cuts a search into lexemes. In natural-language mode, the only operator is an asterisk that stands alone.
func scan(search string, boolean bool) []lexeme {
	operators := ""
	if boolean {
		operators = "*()+-<>~@"
	}
	var lexemes []lexeme
	for search != "" {
		length := strings.IndexAny(search, "\" \n%"+operators)
		if length < 0 {
			length = len(search)
		}
		blanks := len(search) - len(strings.TrimLeft(search, " \t"))
		switch piece := search[:length]; {
		case blanks > 0 && blanks >= length:
			length = blanks
		case strings.IndexByte(operators, search[0]) >= 0, piece == "*":
			lexemes, length = append(lexemes, lexeme{kind: search[0]}), 1
		case search[0] == '"':
			length = 1
			if end := 1 + strings.IndexAny(search[1:], "\"\n"); end > 0 && search[end] == '"' {
				lexemes, length = append(lexemes, lexeme{phraseLexeme, search[1:end]}), end+1
			}
		case length == 0:
			length = 1
		case boolean && strings.Trim(piece, "0123456789") == "":
			lexemes = append(lexemes, lexeme{numberLexeme, piece})
		default:
			lexemes = append(lexemes, lexeme{wordsLexeme, piece})
		}
		search = search[length:]
	}
	return append(lexemes, lexeme{kind: endLexeme})
}

// operator says what a step does to the rows that the earlier ones have found.
type operator byte

const (
	add     operator = 0
	require operator = '+'
	exclude operator = '-'
	raise   operator = '>'
	lower   operator = '<'
	negate  operator = '~'
)

// step is a word, a phrase or a group, with its operator.
type step struct {
	operator operator
	word     *word
	phrase   *phrase
	// group has the steps in parentheses, if there is neither a word nor a phrase.
	group []step
}

// word is a word of a search, or with an asterisk a prefix.
type word struct {
	text, term string
	isPrefix   bool
	// lookup is the word's place in Search.lookups.
	lookup int
	// guard, unless it is 0, is the place of the count that tells whether InnoDB reads the word at all. See Search.Counts.
	guard int
}

type phrase struct {
	// indexed has the words that the index has. all also has the others, from the first indexed one on.
	indexed, all []*word
	// distance, unless it is 0, lets the indexed words stand in any order within so many words.
	distance int
}

// sequence collects the steps of one level. InnoDB runs those with + after the others, and those with - last.
type sequence struct {
	first, required, excluded []step
}

func (s *sequence) steps() []step {
	return append(append(s.first, s.required...), s.excluded...)
}

// add keeps several steps that came from one lexeme, such as +e.mail, in their place whatever their operator.
func (s *sequence) add(op operator, steps []step) {
	for _, next := range steps {
		next.operator = op
		switch {
		case op == require && len(steps) == 1:
			s.required = append(s.required, next)
		case op == exclude && len(steps) == 1:
			s.excluded = append(s.excluded, next)
		default:
			s.first = append(s.first, next)
		}
	}
}

// addGroup takes parentheses. InnoDB finishes all that stands before them first, so +a (b) also finds b alone.
func (s *sequence) addGroup(op operator, group []step) {
	*s = sequence{first: s.steps()}
	s.add(op, group)
}

type parser struct {
	tokenizer *Tokenizer
	lexemes   []lexeme
	depth     int
}

func (p *parser) takes(kind byte) bool {
	if p.lexemes[0].kind != kind {
		return false
	}
	p.lexemes = p.lexemes[1:]
	return true
}

func (p *parser) unexpected() error {
	what := "'" + string(p.lexemes[0].kind) + "'"
	switch next := p.lexemes[0]; next.kind {
	case endLexeme:
		what = "end"
	case wordsLexeme, numberLexeme, phraseLexeme:
		what = "'" + next.text + "'"
	}
	return schema.ErrSyntax.Errorf("syntax error, unexpected %s in the text of AGAINST; put it in double quotes, or leave out the operator", what)
}

// level reads up to a closing lexeme.
func (p *parser) level(closing byte) (*sequence, error) {
	level := &sequence{}
	for !p.takes(closing) {
		op := add
		if kind := p.lexemes[0].kind; strings.IndexByte("+-<>~", kind) >= 0 {
			op, p.lexemes = operator(kind), p.lexemes[1:]
		}
		isGroup := p.lexemes[0].kind == '('
		steps, err := p.operand()
		if err != nil {
			return nil, err
		}
		if isGroup {
			level.addGroup(op, steps)
		} else {
			level.add(op, steps)
		}
	}
	return level, nil
}

func (p *parser) operand() ([]step, error) {
	next := p.lexemes[0]
	switch {
	case p.takes('('):
		return p.group()
	case p.takes(phraseLexeme):
		return p.phrase(next.text)
	}
	for p.takes('*') {
		next = p.lexemes[0]
	}
	if !p.takes(wordsLexeme) && !p.takes(numberLexeme) {
		return nil, p.unexpected()
	}
	var steps []step
	for _, text := range p.tokenizer.words(next.text) {
		if length := utf8.RuneCountInString(text); length <= MaxWordLength && (length >= MinWordLength || len(steps) == 0) {
			steps = append(steps, step{word: p.word(text)})
		}
	}
	if p.takes('*') && len(steps) > 0 {
		steps[len(steps)-1].word.isPrefix = true
	}
	return steps, nil
}

func (p *parser) word(text string) *word {
	return &word{text: text, term: p.tokenizer.spelling.term(text)}
}

func (p *parser) group() ([]step, error) {
	if p.takes(')') {
		return nil, nil
	}
	p.depth++
	if p.depth > deepestGroup {
		return nil, schema.ErrSearchTooDeep.Errorf("Too many nested sub-expressions in a full-text search")
	}
	inner, err := p.level(')')
	p.depth--
	if err != nil {
		return nil, err
	}
	return []step{{group: inner.steps()}}, nil
}

func (p *parser) phrase(text string) ([]step, error) {
	read := &phrase{}
	if p.takes('@') {
		digits := p.lexemes[0].text
		if !p.takes(numberLexeme) {
			return nil, p.unexpected()
		}
		distance, _ := strconv.ParseUint(digits, 10, 64) // Too large a number gives the largest, which InnoDB takes for none.
		if distance < math.MaxUint64 {
			read.distance = int(min(distance, math.MaxInt32))
		}
	}
	if text == "" {
		return nil, nil
	}
	for _, text := range p.tokenizer.words(text) {
		next := p.word(text)
		if p.tokenizer.isIndexed(text) {
			read.indexed = append(read.indexed, next)
		}
		if len(read.indexed) > 0 {
			read.all = append(read.all, next)
		}
	}
	if len(read.indexed) > mostPhraseWords {
		return nil, schema.ErrPhraseTooLong.Errorf("Too many words in a FTS phrase or proximity search")
	}
	return []step{{phrase: read}}, nil
}
