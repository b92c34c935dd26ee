package functions

import (
	"errors"
	"reflect"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"vitess.io/vitess/go/mysql/icuregex"
	icuerrors "vitess.io/vitess/go/mysql/icuregex/errors"

	"kintsugi/schema"
)

var caseBlind memo[schema.Collation, bool]

// regexpFlags reads a match type. Of c and i, the last one counts.
func regexpFlags(collation schema.Collation, matchType string) (flags icuregex.RegexpFlag, valid bool) {
	if blind, _ := caseBlind.get(collation, 0, func() (bool, error) { return strings.HasSuffix(collation.String(), "_ci"), nil }); blind {
		flags = icuregex.CaseInsensitive
	}
	for _, letter := range matchType {
		switch letter {
		case 'c':
			flags &^= icuregex.CaseInsensitive
		case 'i':
			flags |= icuregex.CaseInsensitive
		case 'm':
			flags |= icuregex.Multiline
		case 'n':
			flags |= icuregex.DotAll
		case 'u':
			flags |= icuregex.UnixLines
		default:
			return 0, false
		}
	}
	return flags, true
}

// regexpPattern is a pattern compiled by Vitess's port of ICU, the library that MySQL uses.
type regexpPattern struct {
	compiled *icuregex.Pattern
	searches sync.Pool
}

type regexpSource struct {
	text  string
	flags icuregex.RegexpFlag
}

var regexpPatterns memo[regexpSource, *regexpPattern]

func compileRegexp(text string, flags icuregex.RegexpFlag) (*regexpPattern, error) {
	return regexpPatterns.get(regexpSource{text, flags}, len(text), func() (*regexpPattern, error) {
		if text == "" {
			return nil, errRegexpArgument
		}
		compiled, err := icuregex.CompileString(text, flags)
		if err != nil {
			return nil, regexpCompileError(err)
		}
		return &regexpPattern{compiled: compiled}, nil
	})
}

var (
	errRegexpArgument  = schema.ErrRegexpIllegalArgument.Errorf("Illegal argument to a regular expression.")
	errRegexpGroupName = schema.ErrRegexpInvalidCaptureGroupName.Errorf("A capture group has an invalid name.")
	errRegexpFeature   = schema.ErrRegexpUnimplemented.Errorf(
		`The regular expression uses a feature that Kintsugi lacks, such as \X, (?w) or a conditional group.`)
	errRegexpTimeout  = schema.ErrRegexpTimeOut.Errorf("Timeout exceeded in regular expression match.")
	errRegexpOverflow = schema.ErrRegexpBufferOverflow.Errorf("The result string is larger than the result buffer.")
)

var regexpCompileErrors = map[icuregex.CompileErrorCode]error{
	icuregex.BadEscapeSequence: schema.ErrRegexpBadEscapeSequence.Errorf("Unrecognized escape sequence in regular expression."),
	icuregex.Unimplemented:     errRegexpFeature,
	icuregex.MismatchedParen:   schema.ErrRegexpMismatchedParen.Errorf("Mismatched parenthesis in regular expression."),
	icuregex.BadInterval:       schema.ErrRegexpBadInterval.Errorf("Incorrect description of a {min,max} interval."),
	icuregex.MaxLtMin:          schema.ErrRegexpMaxLtMin.Errorf("The maximum is less than the minimum in a {min,max} interval."),
	icuregex.InvalidBackRef:    schema.ErrRegexpInvalidBackRef.Errorf("Invalid back-reference in regular expression."),
	icuregex.LookBehindLimit: schema.ErrRegexpLookBehindLimit.Errorf(
		"The look-behind assertion exceeds the limit in regular expression."),
	icuregex.MissingCloseBracket: schema.ErrRegexpMissingCloseBracket.Errorf(
		"The regular expression contains an unclosed bracket expression."),
	icuregex.InvalidRange: schema.ErrRegexpInvalidRange.Errorf(
		"The regular expression contains an [x-y] character range where x comes after y."),
	icuregex.PatternTooBig: schema.ErrRegexpPatternTooBig.Errorf(
		"The regular expression pattern exceeds limits on size or complexity."),
	icuregex.InvalidFlag:             schema.ErrRegexpInvalidFlag.Errorf("Invalid match mode flag in regular expression."),
	icuregex.NumberTooBig:            schema.ErrRegexpNumberTooBig.Errorf("Decimal number in regular expression is too large."),
	icuregex.InvalidCaptureGroupName: errRegexpGroupName,
	icuregex.PropertySyntax:          errRegexpArgument,
}

func regexpCompileError(err error) error {
	fault, located := errors.AsType[*icuregex.CompileError](err)
	switch {
	case errors.Is(err, icuerrors.ErrUnsupported):
		return errRegexpFeature
	case !located:
		return errRegexpArgument
	case regexpCompileErrors[fault.Code] != nil:
		return regexpCompileErrors[fault.Code]
	}
	return schema.ErrRegexpRuleSyntax.Errorf("Syntax error in regular expression on line %d, character %d.", fault.Line, fault.Offset)
}

// regexpSearch is a pattern at work on one text. Its positions count characters from 0.
type regexpSearch struct {
	*icuregex.Matcher
	pattern *regexpPattern
	text    []rune
}

// regexpTimeLimit is MySQL's default regexp_time_limit, in units of 10,000 steps.
const regexpTimeLimit = 32

func (p *regexpPattern) search(text string) *regexpSearch {
	s, pooled := p.searches.Get().(*regexpSearch)
	if !pooled {
		s = &regexpSearch{Matcher: icuregex.NewMatcher(p.compiled), pattern: p}
		// Vitess has no setter, and its own limit of 3 fails .*x on a text of 250 characters.
		*(*int32)(reflect.ValueOf(s.Matcher).Elem().FieldByName("timeLimit").Addr().UnsafePointer()) = regexpTimeLimit
	}
	s.text = s.text[:0]
	for _, r := range text {
		s.text = append(s.text, r)
	}
	s.Reset(s.text)
	return s
}

func (s *regexpSearch) release() { s.pattern.searches.Put(s) }

func (s *regexpSearch) next() (bool, error) {
	found, err := s.Find()
	if err != nil {
		return false, errRegexpTimeout
	}
	return found, nil
}

// find goes to an occurrence, counting those that begin at start or later.
func (s *regexpSearch) find(start, occurrence int) (found bool, err error) {
	if start == 0 {
		found, err = s.next()
	}
	for at := start; start > 0 && !found && at <= len(s.text); at++ {
		if s.MatchAt(at, false) != nil {
			return false, errRegexpTimeout
		}
		found = s.Start() >= 0
	}
	for ; found && occurrence > 1; occurrence-- {
		found, err = s.next()
	}
	return found, err
}

// substitute writes a replacement for the current match. In it, $1 and ${name} stand for groups.
func (s *regexpSearch) substitute(result *strings.Builder, replacement string) error {
	for rest := replacement; result.Len() <= packetLimit; {
		at := strings.IndexAny(rest, `\$`)
		if at < 0 {
			result.WriteString(rest)
			return nil
		}
		result.WriteString(rest[:at])
		if rest[at] == '\\' {
			rest = writeEscaped(result, rest[at+1:])
			continue
		}
		group, after, err := s.groupReference(rest[at+1:])
		if err != nil {
			return err
		}
		captured, _ := s.Group(group)
		result.WriteString(captured)
		rest = after
	}
	return errRegexpOverflow
}

// writeEscaped writes what follows a backslash, and returns the rest.
func writeEscaped(result *strings.Builder, text string) string {
	if strings.HasPrefix(text, "u") || strings.HasPrefix(text, "U") {
		if r, _, rest, err := strconv.UnquoteChar(`\`+text, 0); err == nil {
			result.WriteRune(r)
			return rest
		}
	}
	_, width := utf8.DecodeRuneInString(text)
	result.WriteString(text[:width])
	return text[width:]
}

// groupReference reads what follows a $. A number takes as many digits as still name a group.
func (s *regexpSearch) groupReference(text string) (group int, rest string, err error) {
	if name, rest, closed := strings.Cut(text, "}"); closed && strings.HasPrefix(name, "{") {
		// Vitess keeps the names of the groups to itself.
		number := reflect.ValueOf(s.pattern.compiled).Elem().FieldByName("namedCaptureMap").MapIndex(reflect.ValueOf(name[1:]))
		if !number.IsValid() {
			return 0, "", errRegexpGroupName
		}
		return int(number.Int()), rest, nil
	}
	digits, used := afterDigits(text, 0), 0
	for ; used < digits && 10*group+int(text[used]-'0') <= s.GroupCount(); used++ {
		group = 10*group + int(text[used]-'0')
	}
	switch {
	case digits == 0:
		return 0, "", errRegexpGroupName
	case used == 0:
		return 0, "", errRegexpIndex
	}
	return group, text[used:], nil
}
