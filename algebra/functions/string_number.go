package functions

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"kintsugi/algebra"
	"kintsugi/schema"
)

func init() {
	inBase := func(name string, base int64) *entry {
		return &entry{Function: algebra.Function{Name: name}, minArgs: 1, maxArgs: 1,
			bind: func(env *Env, _ *entry, args []algebra.Expr) (algebra.Expr, error) {
				return Call(env, "conv", args[0], algebra.IntConst(10), algebra.IntConst(base))
			}}
	}
	define(
		inBase("bin", 2), inBase("oct", 8),
		firstBind(stringFunction{name: "conv", params: "vii", result: generated(fixedLength(65)), eval: evalConv, mysql: convOnMySQL}.entry(), convArguments),
		firstBind(stringFunction{name: "format", params: "ni?x", seesNull: true, result: generated(formattedLength), eval: evalFormat, mysql: inConnectionCollation}.entry(),
			func(env *Env, args []algebra.Expr) (_ []algebra.Expr, err error) {
				if args = slices.Clone(args); args[0].Type().Kind().Temporal() {
					args[0], err = asDouble(env, args[0])
				}
				return args, err
			}),
	)
}

// convArguments reads bits as the number that they are, and anything else as its digits.
func convArguments(env *Env, args []algebra.Expr) (_ []algebra.Expr, err error) {
	if args = slices.Clone(args); isHexLiteral(args[0]) || args[0].Type().Base == schema.Bit {
		args[0] = numberBehind(args[0])
	} else {
		args[0], err = asBytes(env, args[0])
	}
	return args, err
}

func convOnMySQL(p algebra.Printer, call *algebra.Call) string {
	if call.Args[0].Type().Kind() != schema.KindBytes {
		return ""
	}
	return inConnectionCollation(p, call)
}

// evalConv reads a negative base as that of a signed number.
func evalConv(call *algebra.Call, args []schema.Value) (schema.Value, error) {
	from, to, n := countOf(args[1]), countOf(args[2]), args[0].Uint()
	valid := func(base int) bool { return max(base, -base) >= 2 && max(base, -base) <= 36 }
	if !valid(from) || !valid(to) || args[0].Kind() == schema.KindBytes && args[0].Text() == "" {
		return schema.Value{}, nil
	}
	if args[0].Kind() == schema.KindBytes {
		n = leadingDigits(args[0].Text(), max(from, -from), from < 0)
	}
	if to < 0 {
		return stringResult(call, strings.ToUpper(strconv.FormatInt(int64(n), -to)))
	}
	return stringResult(call, strings.ToUpper(strconv.FormatUint(n, to)))
}

func leadingDigits(text string, base int, signed bool) uint64 {
	text = strings.TrimLeft(text, whitespace)
	negative, digits := strings.HasPrefix(text, "-"), text[afterSign(text, 0):]
	end := strings.IndexFunc(digits+" ", func(r rune) bool {
		_, err := strconv.ParseUint(string(r), base, 8)
		return err != nil
	})
	n, err := strconv.ParseUint(digits[:end], base, 64)
	switch {
	case signed && negative:
		return -min(n, 1<<63)
	case signed:
		return min(n, math.MaxInt64)
	case negative && err != nil:
		return 0
	case negative:
		return -n
	}
	return n
}

func formattedLength(args []algebra.Expr) int {
	return lengthOf(args[0]) + lengthOf(args[0])/3 + len("-.") + schema.MaxScale
}

// numberStyle is how a locale writes numbers. After the first group of three digits, groups have the given size.
type numberStyle struct {
	separator, point string
	group            int
}

// numberStyles lists the locales that differ from en_US, which also stands in for an unknown one.
var numberStyles = func() map[string]numberStyle {
	styles := map[string]numberStyle{}
	for style, locales := range map[numberStyle]string{
		{",", ".", 2}: "en_IN ta_IN te_IN", {"'", ".", 3}: "de_CH", {"'", ",", 3}: "it_CH rm_CH", {"\x00", ",", 3}: "bg_BG", {"", ".", 3}: "ar_SA sr_RS",
		{" ", ",", 3}: "cs_CZ es_CR et_EE fi_FI lv_LV mk_MK ru_RU sk_SK sv_FI sv_SE",
		{"", ",", 3}:  "ca_ES de_AT el_GR eu_ES fr_BE fr_CA fr_CH fr_FR fr_LU gl_ES hr_HR it_IT nl_BE nl_NL pl_PL pt_BR pt_PT sl_SI",
		{".", ",", 3}: "be_BY da_DK de_BE de_DE de_LU es_AR es_BO es_CL es_CO es_EC es_ES es_PY es_UY es_VE fo_FO hu_HU id_ID is_IS " +
			"lt_LT mn_MN nb_NO no_NO ro_RO ru_UA sq_AL tr_TR uk_UA vi_VN",
	} {
		for locale := range strings.FieldsSeq(strings.ToLower(locales)) {
			styles[locale] = style
		}
	}
	return styles
}()

func evalFormat(call *algebra.Call, args []schema.Value) (schema.Value, error) {
	if args[0].IsNull() || args[1].IsNull() {
		return schema.Value{}, nil
	}
	style := numberStyle{",", ".", 3}
	if len(args) == 3 {
		if local, differs := numberStyles[strings.ToLower(args[2].Text())]; differs {
			style = local
		}
	}
	digits, negative := strings.CutPrefix(fixedPoint(args[0], max(0, min(countOf(args[1]), schema.MaxScale))), "-")
	whole, fraction, pointed := strings.Cut(digits, ".")
	for end := len(whole) - 3; end > 0; end -= style.group {
		whole = whole[:end] + style.separator + whole[end:]
	}
	if negative {
		whole = "-" + whole
	}
	if pointed {
		whole += style.point + fraction
	}
	return stringResult(call, whole)
}

// fixedPoint rounds a number and prints it with so many decimals.
func fixedPoint(v schema.Value, decimals int) string {
	if v.Kind() != schema.KindFloat {
		digits, negative := strings.CutPrefix(fractionOf(v).at(decimals, halfAwayFromZero).String(), "-")
		if digits = strings.Repeat("0", max(decimals+1-len(digits), 0)) + digits; negative {
			digits = "-" + digits
		}
		return strings.TrimSuffix(digits[:len(digits)-decimals]+"."+digits[len(digits)-decimals:], ".")
	}
	f, unit := v.Float(), math.Pow10(decimals)
	if scaled := f * unit; !math.IsInf(scaled, 0) {
		f = math.RoundToEven(scaled) / unit
	}
	// MySQL pads the shortest digits with zeros.
	whole, fraction, _ := strings.Cut(strconv.FormatFloat(f, 'f', -1, 64), ".")
	if len(fraction) > decimals {
		return strconv.FormatFloat(f, 'f', decimals, 64)
	}
	return strings.TrimSuffix(whole+"."+fraction+strings.Repeat("0", decimals-len(fraction)), ".")
}
