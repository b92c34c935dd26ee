package functions

import (
	"strings"

	"kintsugi/algebra"
	"kintsugi/schema"
)

func init() {
	define(
		regexpFunction{texts: 2, typeAt: 2, use: regexpLike}.entry(stringFunction{
			name: "regexp_like", params: "==?x", predicate: true, result: truthValue, native: regexpLikeForm}),
		regexpFunction{texts: 2, typeAt: 5, use: regexpInstr}.entry(stringFunction{
			name: "regexp_instr", params: "==?iiix", result: counted(21)}),
		regexpFunction{texts: 2, typeAt: 4, use: regexpSubstr}.entry(stringFunction{
			name: "regexp_substr", params: "==?iix", result: sized(lengthOfFirst)}),
		regexpFunction{texts: 3, typeAt: 5, use: regexpReplace}.entry(stringFunction{
			name: "regexp_replace", params: "==t?iix", result: sized(fixedLength(unknownLength))}),
	)
}

// regexpFunction is a function of a subject, a pattern and further arguments.
type regexpFunction struct {
	// texts counts the leading arguments that are strings, and typeAt is the place of the match type.
	texts, typeAt int
	use           func(call *algebra.Call, s *regexpSearch, args []schema.Value) (schema.Value, error)
}

func (f regexpFunction) entry(described stringFunction) *entry {
	described.seesNull, described.eval = true, f.eval
	return firstBind(described.entry(), func(_ *Env, args []algebra.Expr) ([]algebra.Expr, error) {
		return args, refuseBytesWithText(described.name, args[:f.texts])
	})
}

func refuseBytesWithText(function string, args []algebra.Expr) error {
	var met []string
	for _, arg := range args {
		switch t := arg.Type(); t.Kind() {
		case schema.KindText:
			met = append(met, t.Collation.String())
		case schema.KindBytes:
			met = append(met, "binary")
		}
	}
	for _, other := range met {
		if (other == "binary") != (met[0] == "binary") {
			return schema.ErrCharacterSetMismatch.Errorf(
				"Character set '%s' cannot be used in conjunction with '%s' in call to %s.", met[0], other, function)
		}
	}
	return nil
}

// checkOptions refuses the numbers that are wrong for any text.
func (f regexpFunction) checkOptions(call *algebra.Call, args []schema.Value) error {
	given := func(i int) bool { return i < len(args) && !args[i].IsNull() }
	switch name := call.Fn.Name; {
	case name == "regexp_instr" && given(4) && args[4].Uint() > 1:
		return schema.ErrArguments.Errorf("Incorrect arguments to regexp_instr: return_option must be 1 or 0.")
	case call.T.Kind() != schema.KindInt && given(f.texts) && args[f.texts].Int() < 1:
		return schema.ErrWrongParameters.Errorf("Incorrect parameters in the call to native function '%s'", name)
	}
	return nil
}

// eval reports a faulty pattern even where the subject is NULL, as MySQL does.
func (f regexpFunction) eval(call *algebra.Call, args []schema.Value) (schema.Value, error) {
	if err := f.checkOptions(call, args); err != nil {
		return schema.Value{}, err
	}
	matchType := ""
	if f.typeAt < len(args) {
		if args[f.typeAt].IsNull() {
			return schema.Value{}, nil
		}
		matchType = args[f.typeAt].Text()
	}
	flags, valid := regexpFlags(call.Args[0].Type().Collation, matchType)
	if !valid {
		return schema.Value{}, schema.ErrArguments.Errorf("Incorrect arguments to %s", call.Fn.Name)
	}
	if args[1].IsNull() {
		return schema.Value{}, nil
	}
	pattern, err := compileRegexp(regexpText(args[1]), flags)
	if err != nil {
		return schema.Value{}, err
	}
	for _, arg := range args {
		if arg.IsNull() {
			return schema.Value{}, nil
		}
	}
	search := pattern.search(regexpText(args[0]))
	defer search.release()
	return f.use(call, search, args)
}

// latin1 is the character set in which regular expressions read a binary string.
const latin1 schema.Collation = 8

func regexpText(v schema.Value) string {
	if v.Kind() != schema.KindBytes {
		return v.Text()
	}
	text, _ := latin1.Decode(v.Text())
	return text
}

func regexpResult(call *algebra.Call, text string) (schema.Value, error) {
	if call.T.Kind() == schema.KindBytes || call.T.Collation.Charset() != "utf8mb4" {
		collation := latin1
		if call.T.Kind() == schema.KindText {
			collation = call.T.Collation
		}
		raw, _ := collation.Encode(text)
		if text = string(raw); call.T.Kind() == schema.KindText {
			text, _ = collation.Decode(text)
		}
	}
	return stringResult(call, text)
}

var errRegexpIndex = schema.ErrRegexpIndexOutOfBounds.Errorf("Index out of bounds in regular expression search.")

func regexpLike(_ *algebra.Call, s *regexpSearch, _ []schema.Value) (schema.Value, error) {
	found, err := s.find(0, 1)
	return schema.BoolValue(found), err
}

// regexpInstr, unlike the others, does not see the text before its position: ^ matches there.
func regexpInstr(_ *algebra.Call, s *regexpSearch, args []schema.Value) (schema.Value, error) {
	position, option := optionalCount(args, 2, 1), optionalCount(args, 4, 0)
	if len(s.text) > 0 {
		if position < 1 || position > len(s.text) {
			return schema.Value{}, errRegexpIndex
		}
		s.Reset(s.text[position-1:])
	}
	switch found, err := s.find(0, optionalCount(args, 3, 1)); {
	case !found:
		return schema.IntValue(0), err
	case option == 1:
		return countResult(position + s.End())
	}
	return countResult(position + s.Start())
}

// findFrom finds an occurrence from a position that the user gave.
func findFrom(s *regexpSearch, position, occurrence int) (bool, error) {
	if position > len(s.text)+1 {
		return false, errRegexpIndex
	}
	return s.find(position-1, occurrence)
}

func regexpSubstr(call *algebra.Call, s *regexpSearch, args []schema.Value) (schema.Value, error) {
	if found, err := findFrom(s, optionalCount(args, 2, 1), optionalCount(args, 3, 1)); !found {
		return schema.Value{}, err
	}
	return regexpResult(call, string(s.text[s.Start():s.End()]))
}

func regexpReplace(call *algebra.Call, s *regexpSearch, args []schema.Value) (schema.Value, error) {
	occurrence := optionalCount(args, 4, 0)
	found, err := findFrom(s, optionalCount(args, 3, 1), occurrence)
	if !found || len(s.text) == 0 {
		return args[0], err
	}
	var result strings.Builder
	copied, replacement := 0, regexpText(args[2])
	for found {
		result.WriteString(string(s.text[copied:s.Start()]))
		if err := s.substitute(&result, replacement); err != nil {
			return schema.Value{}, err
		}
		if copied = s.End(); occurrence != 0 {
			break
		}
		if found, err = s.next(); err != nil {
			return schema.Value{}, err
		}
	}
	result.WriteString(string(s.text[copied:]))
	return regexpResult(call, result.String())
}
