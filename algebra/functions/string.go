package functions

import (
	"strings"
	"unicode/utf8"

	"kintsugi/algebra"
	"kintsugi/schema"
)

// packetLimit is max_allowed_packet. A string function whose result would be longer gives NULL.
const packetLimit = 64 << 20

// unknownLength is the length that MySQL declares for a result that its arguments do not bound.
const unknownLength = 1 << 24

// stringFunction describes a function of strings or documents.
type stringFunction struct {
	name    string
	aliases []string
	// params has a letter for each argument, which says how it is converted:
	//
	//	s  text or bytes, as it comes       t  to the collation of the argument marked s
	//	c  to a collation common to all c   =  likewise, for comparing
	//
	// The other letters are those of argumentConversions. Arguments after a ? may be left out,
	// and those after a * may come any number of times.
	params string
	// seesNull says that a NULL argument need not make the result NULL.
	seesNull  bool
	predicate bool
	result    stringTyping
	eval      func(call *algebra.Call, args []schema.Value) (schema.Value, error)
	// mysql is NAME(arguments) where it is nil. native serves both PostgreSQL and DuckDB.
	mysql, native algebra.Form
}

// stringTyping gives a result's type, from the converted arguments and the type that their strings share.
type stringTyping func(env *Env, shared schema.Type, args []algebra.Expr) schema.Type

var argumentConversions = map[byte]func(*Env, algebra.Expr) (algebra.Expr, error){
	'i': asInt, 'u': asUint, 'n': asNumber, 'b': asBytes, 'x': asPlainText, 'p': asJSONText,
	'v': func(_ *Env, e algebra.Expr) (algebra.Expr, error) { return e, nil },
}

// entry makes the function's row of the table.
func (f stringFunction) entry() *entry {
	fixed, repeated, _ := strings.Cut(f.params, "*")
	required, optional, _ := strings.Cut(fixed, "?")
	fixed = required + optional
	if f.mysql == nil {
		f.mysql = sameCall
	}
	e := &entry{
		aliases: f.aliases, minArgs: len(required), maxArgs: len(fixed),
		Function: algebra.Function{Name: f.name, Strict: !f.seesNull, Predicate: f.predicate, Eval: f.eval, Forms: forms(f.mysql, f.native, f.native)},
	}
	if repeated != "" {
		e.maxArgs = -1
	}
	e.bind = func(env *Env, self *entry, args []algebra.Expr) (algebra.Expr, error) {
		letters := fixed
		if extra := len(args) - len(fixed); extra > 0 {
			if extra%len(repeated) != 0 {
				return nil, schema.ErrArgumentCount.Errorf("Incorrect parameter count in the call to native function '%s'", f.name)
			}
			letters += strings.Repeat(repeated, extra/len(repeated))
		}
		args, shared, err := convertByLetter(env, f.name, letters[:len(args)], args)
		if err != nil {
			return nil, err
		}
		return self.call(f.result(env, shared, args), args...), nil
	}
	return e
}

func defineStrings(functions ...stringFunction) {
	for _, f := range functions {
		define(f.entry())
	}
}

// firstBind lets an earlier step check or replace an entry's arguments.
func firstBind(e *entry, step func(env *Env, args []algebra.Expr) ([]algebra.Expr, error)) *entry {
	second := e.bind
	e.bind = func(env *Env, self *entry, args []algebra.Expr) (algebra.Expr, error) {
		args, err := step(env, args)
		if err != nil {
			return nil, err
		}
		return second(env, self, args)
	}
	return e
}

func convertByLetter(env *Env, name, letters string, args []algebra.Expr) ([]algebra.Expr, schema.Type, error) {
	var texts []algebra.Expr
	for i, arg := range args {
		if strings.Contains("sc=", letters[i:i+1]) {
			texts = append(texts, arg)
		}
	}
	unite := commonText
	if strings.Contains(letters, "=") {
		unite = comparableText
	}
	texts, shared, err := unite(env, name, texts...)
	converted := make([]algebra.Expr, len(args))
	for i := 0; i < len(args) && err == nil; i++ {
		switch letters[i] {
		case 's', 'c', '=':
			converted[i], texts = texts[0], texts[1:]
		case 't':
			converted[i], err = inCollation(env, args[i], derivation{collation: shared.Collation, strength: shared.Coercibility})
		case 'j':
			converted[i], err = asDocument(env, args[i], name, i+1)
		default:
			converted[i], err = argumentConversions[letters[i]](env, args[i])
		}
	}
	return converted, shared, err
}

// asPlainText reads an argument whose collation does not matter, such as a path or a keyword.
func asPlainText(env *Env, e algebra.Expr) (algebra.Expr, error) {
	if e.Type().Collation == schema.DefaultCollation {
		return e, nil
	}
	return Cast(env, e, schema.TextType(0, schema.DefaultCollation))
}

// resultString is the type of a computed string. MySQL lets all of them be NULL, and picks their size class by bytes.
func resultString(length int, like schema.Type) schema.Type {
	width := characterWidth(like)
	length = max(0, min(length, (1<<32-1)/width))
	t := stringOfLength(length*width, like.Collation)
	t.Length, t.Coercibility = length, like.Coercibility
	return t
}

// characterWidth is the most bytes that one character of a string type takes.
func characterWidth(t schema.Type) int {
	if t.Collation == 0 {
		return 1
	}
	return t.Collation.MaxWidth()
}

func lengthOf(e algebra.Expr) int { return printedLength(e.Type()) }

func byteLengthOf(e algebra.Expr) int { return lengthOf(e) * characterWidth(e.Type()) }

// sized types a string in the collation of the arguments.
func sized(length func(args []algebra.Expr) int) stringTyping {
	return func(_ *Env, shared schema.Type, args []algebra.Expr) schema.Type {
		return resultString(length(args), shared)
	}
}

// generated types text that a function makes up, in the connection's collation.
func generated(length func(args []algebra.Expr) int) stringTyping {
	return func(env *Env, _ schema.Type, args []algebra.Expr) schema.Type {
		return resultString(length(args), schema.Type{Collation: env.collation(), Coercibility: schema.Coercible})
	}
}

// generatedIn types a string in a fixed collation, or bytes where that is 0.
func generatedIn(collation schema.Collation, length func(args []algebra.Expr) int) stringTyping {
	return func(_ *Env, _ schema.Type, args []algebra.Expr) schema.Type {
		return resultString(length(args), schema.Type{Collation: collation, Coercibility: schema.Coercible})
	}
}

func lengthOfFirst(args []algebra.Expr) int { return lengthOf(args[0]) }

func fixedLength(n int) func([]algebra.Expr) int { return func([]algebra.Expr) int { return n } }

// counted types a BIGINT that is NULL only where an argument is. Its width, as MySQL declares it, includes a sign.
func counted(width int) stringTyping {
	return func(_ *Env, _ schema.Type, args []algebra.Expr) schema.Type {
		return nullLike(schema.Type{Base: schema.BigInt, Length: width - 1}, args...)
	}
}

// truthValue types a predicate that is NULL only where an argument is.
func truthValue(_ *Env, _ schema.Type, args []algebra.Expr) schema.Type {
	return nullLike(schema.Type{Base: schema.Bool}, args...)
}

func typed(t schema.Type) stringTyping {
	return func(*Env, schema.Type, []algebra.Expr) schema.Type { return t }
}

// knownValue is the value of an argument that is present, constant and not NULL.
func knownValue(args []algebra.Expr, i int) (schema.Value, bool) {
	if i < len(args) {
		if c, ok := args[i].(*algebra.Const); ok {
			return c.Value, !c.Value.IsNull()
		}
	}
	return schema.Value{}, false
}

// knownCount is a constant count or position, cut to a size that no string reaches and every engine takes.
func knownCount(args []algebra.Expr, i int) (int, bool) {
	v, known := knownValue(args, i)
	return countOf(v), known
}

func countOf(v schema.Value) int { return int(max(-1<<30+1, min(v.Int(), 1<<30-1))) }

// optionalCount is an argument that may be left out.
func optionalCount(args []schema.Value, i, otherwise int) int {
	if i < len(args) {
		return countOf(args[i])
	}
	return otherwise
}

// stringResult holds a call's result as text or as bytes.
func stringResult(call *algebra.Call, s string) (schema.Value, error) {
	if call.T.Kind() == schema.KindBytes {
		return schema.BytesValue(s), nil
	}
	return schema.TextValue(s), nil
}

func countResult(n int) (schema.Value, error) { return schema.IntValue(int64(n)), nil }

// characters counts the characters of text, or the bytes of a binary string.
func characters(v schema.Value) int {
	if v.Kind() == schema.KindBytes {
		return len(v.Text())
	}
	return utf8.RuneCountInString(v.Text())
}

// splitAfter cuts a string after its first n characters.
func splitAfter(v schema.Value, n int) (head, tail string) {
	s := v.Text()
	if v.Kind() == schema.KindBytes || n >= len(s) {
		n = max(0, min(n, len(s)))
		return s[:n], s[n:]
	}
	for i := range s {
		if n <= 0 {
			return s[:i], s[i:]
		}
		n--
	}
	return s, ""
}

// storedLength counts the bytes that a string takes in the character set of its type.
func storedLength(s string, t schema.Type) int {
	switch {
	case t.Collation == 0 || t.Collation.StoresUTF8():
		return len(s)
	case t.Collation.MinWidth() == t.Collation.MaxWidth():
		return utf8.RuneCountInString(s) * t.Collation.MinWidth()
	}
	return len(storedBytes(s, t))
}

// inConnectionCollation is NAME(arguments) for a function whose text MySQL gives the shard connection's collation.
func inConnectionCollation(p algebra.Printer, call *algebra.Call) string {
	if call.T.Collation == schema.DefaultCollation {
		return sameCall(p, call)
	}
	return collatedSQL(p, sameCall(p, call), call.T.Collation)
}

// onText declines calls on binary strings, for which PostgreSQL and DuckDB lack most functions.
func onText(form algebra.Form) algebra.Form {
	return func(p algebra.Printer, call *algebra.Call) string {
		if call.Args[0].Type().Kind() != schema.KindText {
			return ""
		}
		return form(p, call)
	}
}

// byEngine picks the spelling of PostgreSQL or of DuckDB.
func byEngine(p algebra.Printer, postgres, duckdb string) string {
	if p.Engine() == schema.Postgres {
		return postgres
	}
	return duckdb
}

// bytewiseSubject is the template of a first argument that PostgreSQL must not read by a locale.
func bytewiseSubject(p algebra.Printer) string { return byEngine(p, `({0} COLLATE "C")`, "{0}") }

// asciiSubject is the template of a test that the first argument is all ASCII.
func asciiSubject(p algebra.Printer) string {
	return byEngine(p, "octet_length", "strlen") + "({0}) = length({0})"
}

// asciiShortCut lets DuckDB compute the rows whose first argument is all ASCII, and call Go for the others.
func asciiShortCut(p algebra.Printer, call *algebra.Call, onASCII string) string {
	if p.Engine() != schema.DuckDB {
		return ""
	}
	sql := expand(p, "CASE WHEN "+asciiSubject(p)+" THEN "+onASCII, call.Args...)
	if sql == "" {
		return ""
	}
	return "(" + sql + " ELSE " + p.Fallback(call) + " END)"
}

// fitsPacket reports whether no value of a string type can pass packetLimit.
func fitsPacket(t schema.Type) bool { return t.Length*characterWidth(t) < packetLimit }

func plainText(s string) algebra.Expr { return algebra.TextConst(s, schema.DefaultCollation) }
