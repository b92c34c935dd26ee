package functions

import (
	"sync"
	"unicode/utf8"

	"vitess.io/vitess/go/mysql/collations/colldata"

	"kintsugi/algebra"
	"kintsugi/schema"
)

func init() {
	define(firstBind(stringFunction{
		name: "like", params: "==?v", predicate: true, result: truthValue, eval: evalLike, mysql: likeOnMySQL, native: likeForm,
	}.entry(), func(env *Env, args []algebra.Expr) ([]algebra.Expr, error) {
		if len(args) == 2 {
			return args, nil
		}
		escape, err := escapeArgument(env, args[2])
		return []algebra.Expr{args[0], args[1], escape}, err
	}))
}

// escapeArgument gives an escape character as a text constant. NULL stands for the backslash, and the empty string for NUL.
func escapeArgument(env *Env, e algebra.Expr) (algebra.Expr, error) {
	text, err := asPlainText(env, e)
	if err != nil {
		return nil, err
	}
	switch c, constant := text.(*algebra.Const); {
	case !constant || characters(c.Value) > 1:
		return nil, schema.ErrArguments.Errorf("Incorrect arguments to ESCAPE")
	case c.Value.IsNull():
		return plainText(`\`), nil
	}
	return text, nil
}

func escapeOf(v schema.Value) rune {
	if v.IsNull() {
		return '\\'
	}
	r, _ := utf8.DecodeRuneInString(v.Text() + "\x00")
	return r
}

func evalLike(call *algebra.Call, args []schema.Value) (schema.Value, error) {
	var escape schema.Value
	if len(args) == 3 {
		escape = args[2]
	}
	pattern := compileLike(args[1].Text(), escapeOf(escape), call.Args[0].Type().Collation)
	return schema.BoolValue(pattern.matches(args[0].Text())), nil
}

// The wildcards, as steps of a pattern.
const (
	anyCharacter rune = -1 - iota
	anyRun
)

// likePattern is a compiled pattern. MySQL matches it one character against one, with no
// expansions and no padding: 'ß' equals 'ss' but is not like it.
type likePattern struct {
	collation schema.Collation
	steps     []rune
	// letters holds what each literal step matches. It is nil where a character matches only itself.
	letters []*likeLetter
}

type likeSource struct {
	pattern   string
	escape    rune
	collation schema.Collation
}

var likePatterns memo[likeSource, *likePattern]

func compileLike(pattern string, escape rune, collation schema.Collation) *likePattern {
	compiled, _ := likePatterns.get(likeSource{pattern, escape, collation}, len(pattern), func() (*likePattern, error) {
		p := &likePattern{collation: collation}
		for rest := pattern; rest != ""; {
			var step rune
			switch step, rest = p.next(rest); {
			case step == escape && rest != "":
				step, rest = p.next(rest)
			case step == escape:
			case step == '_':
				step = anyCharacter
			case step == '%':
				step = anyRun
			}
			if step != anyRun || len(p.steps) == 0 || p.steps[len(p.steps)-1] != anyRun {
				p.steps = append(p.steps, step)
			}
		}
		if !comparesBytes(collation) {
			p.letters = make([]*likeLetter, len(p.steps))
			for i, step := range p.steps {
				if step >= 0 {
					p.letters[i] = letterOf(step, collation)
				}
			}
		}
		return p, nil
	})
	return compiled
}

// next takes a character off text, or a byte off a binary string.
func (p *likePattern) next(s string) (rune, string) {
	if s[0] < utf8.RuneSelf || p.collation == 0 {
		return rune(s[0]), s[1:]
	}
	r, width := utf8.DecodeRuneInString(s)
	return r, s[width:]
}

func (p *likePattern) accepts(step int, r rune) bool {
	want := p.steps[step]
	return want == r || want == anyCharacter || p.letters != nil && p.letters[step].accepts(r)
}

// matches goes back only to the last %, as letting an earlier one take more cannot help.
func (p *likePattern) matches(s string) bool {
	step, afterRun, retry := 0, -1, ""
	for s != "" {
		r, rest := p.next(s)
		switch {
		case step < len(p.steps) && p.steps[step] == anyRun:
			if step++; step == len(p.steps) {
				return true
			}
			afterRun, retry = step, s
		case step < len(p.steps) && p.accepts(step, r):
			step, s = step+1, rest
		case afterRun < 0:
			return false
		default:
			_, retry = p.next(retry)
			step, s = afterRun, retry
		}
	}
	return step == len(p.steps) || step == len(p.steps)-1 && p.steps[step] == anyRun
}

// likeLetter is the set of characters that LIKE takes for one character of a pattern.
type likeLetter struct {
	ascii   [utf8.RuneSelf]bool
	tables  colldata.Collation
	matcher colldata.WildcardPattern
	// class lists the whole set, which takes a few milliseconds.
	class func() runeClass
}

type letterSource struct {
	letter    rune
	collation schema.Collation
}

var likeLetters memo[letterSource, *likeLetter]

func letterOf(r rune, collation schema.Collation) *likeLetter {
	letter, _ := likeLetters.get(letterSource{r, collation}, 0, func() (*likeLetter, error) {
		const escape = '!' // The backslash would not do in sjis, where it takes two bytes.
		escaped, _ := collation.Encode(string([]rune{escape, r}))
		l := &likeLetter{tables: collation.Tables(), matcher: collation.Tables().Wildcard(escaped, 0, 0, escape)}
		buffer := make([]byte, utf8.UTFMax)
		for c := range l.ascii {
			l.ascii[c] = l.lookUp(buffer, rune(c))
		}
		l.class = sync.OnceValue(func() runeClass {
			return classWhere(func(c rune) bool { return l.lookUp(buffer, c) }).with(r)
		})
		return l, nil
	})
	return letter
}

func (l *likeLetter) accepts(r rune) bool {
	if r < utf8.RuneSelf {
		return l.ascii[r]
	}
	return l.lookUp(make([]byte, utf8.UTFMax), r)
}

func (l *likeLetter) lookUp(buffer []byte, r rune) bool {
	n := l.tables.Charset().EncodeRune(buffer, r)
	return n > 0 && l.matcher.Match(buffer[:n])
}
