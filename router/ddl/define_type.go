package ddl

import (
	"math/bits"
	"slices"
	"strings"

	"vitess.io/vitess/go/mysql/collations"
	"vitess.io/vitess/go/sqltypes"
	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/schema"
)

var typeSynonyms = map[string]schema.Base{
	"bool": schema.TinyInt, "boolean": schema.TinyInt, "integer": schema.Int, "numeric": schema.Decimal,
	"real": schema.Double, "float8": schema.Double, "float4": schema.Float,
}

// binaryTwins gives the type that CHARACTER SET binary makes of a text type.
var binaryTwins = map[schema.Base]schema.Base{
	schema.Char: schema.Binary, schema.VarChar: schema.VarBinary, schema.TinyText: schema.TinyBlob,
	schema.Text: schema.Blob, schema.MediumText: schema.MediumBlob, schema.LongText: schema.LongBlob,
}

func defineType(column string, written *sqlparser.ColumnType, inherited schema.Collation) (schema.Type, error) {
	name := strings.ToLower(written.Type)
	base, known := typeSynonyms[name]
	if !known {
		base, known = schema.BaseNamed(name)
	}
	if !known {
		return schema.Type{}, refuse("column "+column+": the type "+strings.ToUpper(name), "store such values as JSON or BLOB")
	}
	t := schema.Type{Base: base, Unsigned: written.Unsigned || written.Zerofill, Flag: strings.HasPrefix(name, "bool")}
	var err error
	switch kind := t.Kind(); {
	case kind == schema.KindText || kind == schema.KindBytes:
		err = defineString(&t, column, written, inherited)
	case kind == schema.KindDecimal:
		err = defineDecimal(&t, column, written)
	case kind == schema.KindFloat && written.Scale != nil:
		err = checkFloatDigits(column, *written.Length, *written.Scale)
	case written.Length != nil:
		err = defineWidth(&t, column, *written.Length)
	case base == schema.Bit:
		t.Length = 1
	}
	t.Display = displayOf(t, written)
	return t, err
}

// unsignedDigits gives the width to which ZEROFILL pads an integer that declares none.
var unsignedDigits = map[schema.Base]int{schema.TinyInt: 3, schema.SmallInt: 5, schema.MediumInt: 8, schema.Int: 10, schema.BigInt: 20}

func displayOf(t schema.Type, written *sqlparser.ColumnType) schema.Display {
	size, scale := valueOr(written.Length, 0), valueOr(written.Scale, 0)
	switch {
	case t.Base == schema.Decimal:
		size = t.Length
	case t.Kind() == schema.KindFloat && written.Scale == nil:
		size = 0 // FLOAT(p) only chooses between FLOAT and DOUBLE.
	case t.Kind() == schema.KindFloat:
	case unsignedDigits[t.Base] == 0:
		return schema.Display{}
	case size == 0:
		size = unsignedDigits[t.Base]
	}
	return schema.DeclaredDisplay(t, size, scale, written.Zerofill)
}

// checkFloatDigits checks the M and D of FLOAT(M,D) or DOUBLE(M,D).
func checkFloatDigits(column string, digits, places int) error {
	const widest = 255
	switch {
	case places > schema.MaxScale:
		return tooManyPlaces(column, places)
	case digits > widest, digits == 0:
		return schema.ErrTooBigDisplayWidth.Errorf("Display width out of range for column '%s' (max = %d)", column, widest)
	case digits < places:
		return placesOverDigits(column)
	}
	return nil
}

func tooManyPlaces(column string, places int) error {
	return schema.ErrTooBigScale.Errorf("Too big scale %d specified for column '%s'. Maximum is %d.", places, column, schema.MaxScale)
}

func placesOverDigits(column string) error {
	return schema.ErrScaleOverPrecision.Errorf("For float(M,D), double(M,D) or decimal(M,D), M must be >= D (column '%s').", column)
}

// defineWidth applies the number in parentheses after a type that is neither a string nor a DECIMAL.
func defineWidth(t *schema.Type, column string, width int) error {
	const floatBits, doubleBits = 24, 53
	widest := 255
	switch t.Base {
	case schema.Float:
		if width > doubleBits {
			return schema.ErrWrongFieldSpec.Errorf("Incorrect column specifier for column '%s'", column)
		}
		if width > floatBits {
			t.Base = schema.Double
		}
	case schema.DateTime, schema.Timestamp, schema.Time:
		if t.Scale = width; width > schema.MaxTemporalScale {
			return tooPrecise(column, width, schema.MaxTemporalScale)
		}
	case schema.Year:
		if width != 4 {
			return schema.ErrInvalidYearLength.Errorf("Invalid display width. Use YEAR instead.")
		}
	case schema.Bit:
		if t.Length, widest = width, 64; width == 0 {
			return schema.ErrInvalidFieldSize.Errorf("Invalid size for column '%s'.", column)
		}
	case schema.TinyInt:
		t.Flag = width == 1 && !t.Unsigned
	}
	if width > widest {
		return schema.ErrTooBigDisplayWidth.Errorf("Display width out of range for column '%s' (max = %d)", column, widest)
	}
	return nil
}

func tooPrecise(column string, precision, most int) error {
	return schema.ErrTooBigPrecision.Errorf("Too-big precision %d specified for '%s'. Maximum is %d.", precision, column, most)
}

func valueOr(n *int, otherwise int) int {
	if n == nil {
		return otherwise
	}
	return *n
}

func defineDecimal(t *schema.Type, column string, written *sqlparser.ColumnType) error {
	t.Length, t.Scale = valueOr(written.Length, 0), valueOr(written.Scale, 0)
	switch {
	case t.Length == 0 && t.Scale == 0:
		t.Length = 10
	case t.Scale > schema.MaxScale:
		return tooManyPlaces(column, t.Scale)
	case t.Length > schema.MaxPrecision:
		return tooPrecise(column, t.Length, schema.MaxPrecision)
	case t.Length < t.Scale:
		return placesOverDigits(column)
	}
	return nil
}

func defineString(t *schema.Type, column string, written *sqlparser.ColumnType, inherited schema.Collation) (err error) {
	if t.Kind() == schema.KindText {
		if t.Collation, err = chooseCollation(written.Charset.Name, written.Options.Collate, inherited); err != nil {
			return err
		}
		twin, hasTwin := binaryTwins[t.Base]
		switch {
		case t.Collation == 0 && !hasTwin:
			return refuse("column "+column+": an ENUM or a SET of CHARACTER SET binary", "use COLLATE utf8mb4_0900_bin")
		case t.Collation == 0:
			t.Base = twin
		case written.Charset.Binary:
			if t.Collation, err = schema.CollationNamed(t.Collation.Charset() + "_bin"); err != nil {
				return err
			}
		}
	}
	longest := 255
	switch t.Base {
	case schema.Enum, schema.Set:
		return defineMembers(t, column, written.EnumValues)
	case schema.Char, schema.Binary:
	case schema.VarChar, schema.VarBinary:
		longest = maxRowBytes / characterBytes(*t)
		if written.Length == nil {
			return schema.ErrSyntax.Errorf("column %s: %s needs a length, as in %[2]s(100)", column, strings.ToUpper(written.Type))
		}
	default:
		return sizeBlob(t, column, written.Length)
	}
	if t.Length = valueOr(written.Length, 1); t.Length > longest {
		return schema.ErrTooBigFieldLength.Errorf("Column length too big for column '%s' (max = %d); use BLOB or TEXT instead",
			column, longest)
	}
	return nil
}

// sizeBlob turns TEXT(n) or BLOB(n) into the smallest type that holds n characters.
func sizeBlob(t *schema.Type, column string, length *int) error {
	if length == nil {
		return nil
	}
	if most := schema.LongBlob.ByteLimit(); int64(*length) > most {
		return schema.ErrTooBigDisplayWidth.Errorf("Display width out of range for column '%s' (max = %d)", column, most)
	}
	sizes := [...]schema.Base{schema.TinyText, schema.Text, schema.MediumText, schema.LongText}
	size := sizes[min(bytesFor(int64(*length*characterBytes(*t))), len(sizes))-1]
	if t.Base = size; t.Collation == 0 {
		t.Base = binaryTwins[size]
	}
	return nil
}

func defineMembers(t *schema.Type, column string, quoted []string) error {
	const maxSetMembers = 64
	if t.Base == schema.Set && len(quoted) > maxSetMembers {
		return schema.ErrTooBigSet.Errorf("Too many strings for column %s and SET", column)
	}
	seen := map[string]string{}
	for _, written := range quoted {
		label, err := sqltypes.DecodeStringSQL(written)
		if err != nil {
			return schema.ErrSyntax.Errorf("column %s: cannot read the label %s", column, written)
		}
		label = strings.TrimRight(label, " ")
		if _, err := schema.Assign(schema.TextValue(label), schema.Type{}, schema.TextType(255, t.Collation)); err != nil {
			return refuse("column "+column+": the label "+written, "a label has at most 255 characters, all of the column's character set")
		}
		if t.Base == schema.Set && strings.Contains(label, ",") {
			return schema.ErrIllegalValueForType.Errorf("Illegal set '%s' value found during parsing", label)
		}
		weight := string(t.Collation.AppendWeight(nil, label))
		if earlier, twice := seen[weight]; twice {
			return schema.ErrDuplicatedValueInType.Errorf("Column '%s' has duplicated value '%s' in %s",
				column, earlier, strings.ToUpper(t.Base.String()))
		}
		seen[weight], t.Members = label, append(t.Members, label)
	}
	if t.Base == schema.Set && slices.Contains(t.Members, "") {
		return refuse("column "+column+": an empty label in a SET", "give it a name")
	}
	return nil
}

// CharsetCollation is the default collation of a character set that a statement names.
func CharsetCollation(charset string) (schema.Collation, error) {
	return chooseCollation(charset, "", 0)
}

// chooseCollation settles CHARACTER SET and COLLATE, either of which may be "". The result is 0 for binary.
func chooseCollation(charset, name string, inherited schema.Collation) (chosen schema.Collation, err error) {
	const binary = "binary"
	charset, name = strings.ToLower(strings.Trim(charset, "'")), strings.ToLower(strings.Trim(name, "'"))
	switch charset {
	case "":
		chosen = inherited
	case binary:
	default:
		if chosen, err = schema.CharsetCollation(charset); err != nil {
			if collations.MySQL8().DefaultCollationForCharset(charset) == collations.Unknown {
				err = schema.ErrUnknownCharacterSet.Errorf("Unknown character set: '%s'", charset)
			}
			return 0, err
		}
	}
	var named schema.Collation
	switch name {
	case "":
		return chosen, nil
	case binary:
	default:
		if named, err = schema.CollationNamed(name); err != nil {
			return 0, err
		}
	}
	if charset != "" && named != chosen && (named == 0 || chosen == 0 || named.Charset() != chosen.Charset()) {
		return 0, schema.ErrCollationCharsetMismatch.Errorf("COLLATION '%s' is not valid for CHARACTER SET '%s'", name, charset)
	}
	return named, nil
}

func characterBytes(t schema.Type) int {
	if t.Collation == 0 {
		return 1
	}
	return t.Collation.Tables().Charset().MaxWidth()
}

// bytesFor counts the bytes that hold a number up to n.
func bytesFor(n int64) int { return max((bits.Len64(uint64(n))+7)/8, 1) }

var fixedBytes = map[schema.Base]int{
	schema.TinyInt: 1, schema.SmallInt: 2, schema.MediumInt: 3, schema.Int: 4, schema.BigInt: 8, schema.Year: 1,
	schema.Float: 4, schema.Double: 8, schema.Date: 3, schema.DateTime: 5, schema.Timestamp: 4, schema.Time: 3,
}

// storedBytes is what MySQL counts for a value against the limits of a row and a key. It is 0 for TEXT, BLOB and JSON.
func storedBytes(t schema.Type) int {
	digitBytes := func(digits int) int { return digits/9*4 + (digits%9+1)/2 }
	switch t.Base {
	case schema.Decimal:
		return digitBytes(t.Length-t.Scale) + digitBytes(t.Scale)
	case schema.Bit:
		return (t.Length + 7) / 8
	case schema.Enum:
		return bytesFor(int64(len(t.Members)))
	case schema.Set:
		if size := (len(t.Members) + 7) / 8; size <= 4 {
			return size
		}
		return 8
	case schema.Char, schema.VarChar, schema.Binary, schema.VarBinary:
		return t.Length * characterBytes(t)
	}
	return fixedBytes[t.Base] + (t.Scale+1)/2
}
