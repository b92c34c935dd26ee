package load

import (
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"kintsugi/schema"
)

var errNotUTF8 = errors.New("the text is not UTF-8; give --encoding, such as windows-1252")

func errRounds(to *schema.Type) error {
	return fmt.Errorf("%s would drop the last digits; give the column more of them, or give --round", to)
}

// doubt is a value that can be read in two ways.
type doubt struct {
	message string
	// choice, where set, is what another value may settle. Failing that it becomes usual, which may be empty.
	choice *string
	usual  string
}

func (d *doubt) Error() string { return d.message }

// converter reads the values of one file. Its Decimal and Dates are filled in by the first value that shows them.
type converter struct {
	Options
	shape   *layout
	storing schema.Storing
	// givenDates is the order that the user gave. One that was learned says nothing of where a short year stands.
	givenDates string
}

func (j *job) newConverter(shape *layout) converter {
	return converter{j.Options, shape, schema.Storing{Zone: j.zone}, j.Dates}
}

// convert gives a cell the form in which a column stores it.
func (v *converter) convert(c cell, column *schema.Column) (schema.Value, error) {
	if v.meansWhatItSays(c, &column.Type) {
		if value, ok := column.Type.ReadPlain(c.text); ok {
			return value, nil
		}
	}
	value, err := v.read(c, &column.Type)
	switch {
	case err != nil:
		return value, err
	case value.IsNull() && column.AutoIncrement:
		return value, nil
	case value.IsNull() && column.Type.NotNull:
		return value, errors.New("the column cannot be NULL")
	}
	stored, err := v.storing.Assign(value, schema.Type{}, column.Type)
	if err == nil {
		return stored, nil
	}
	if c.form != binary && !utf8.ValidString(c.text) {
		return stored, errNotUTF8
	}
	// MySQL's message goes on to name the value, the column and the row, which a badRow does better.
	reason, _, _ := strings.Cut(err.Error(), " for column")
	reason, _, _ = strings.Cut(reason, ": '")
	return stored, fmt.Errorf("%s for %s", strings.TrimSuffix(reason, " in value"), column.Type)
}

// meansWhatItSays reports that no word for NULL, decimal comma or escape can bear on a cell.
func (v *converter) meansWhatItSays(c cell, to *schema.Type) bool {
	return c.text != "" && c.text != `\N` && c.text != "NULL" && c.form < binary && !slices.Contains(v.Null, c.text) &&
		(to.Base != schema.Decimal || c.form == literal || v.Decimal == decimalPoint) && v.doubtOfText(c) == nil && !v.guarded(c)
}

func (v *converter) read(c cell, to *schema.Type) (schema.Value, error) {
	kind := to.Kind()
	switch {
	case c.form == null:
		return schema.Value{}, nil
	case c.form == binary:
		return schema.BytesValue(c.text), nil
	case c.form == sheetError && v.isNullWord(c.text):
		return schema.Value{}, nil
	case c.form >= sheetError:
		return schema.Value{}, noValue[c.form]
	case kind == schema.KindText, kind == schema.KindBytes:
		return v.readString(c, to)
	case kind == schema.KindJSON && c.form == text && v.shape.inJSON:
		return v.readJSONString(c.text)
	}
	written := strings.TrimSpace(c.text)
	var err error
	switch {
	case kind == schema.KindJSON && written == "null":
	case v.standsForNull(written):
		return schema.Value{}, nil
	case to.Base == schema.Bit:
		return v.readBits(written, c.form, to)
	case kind == schema.KindJSON:
		err = v.doubtOfEscapes(c)
	case kind.Numeric():
		written, err = v.number(written, c.form, to)
	case kind == schema.KindTime:
		written, err = timeOfDay(written)
	case kind.Temporal():
		written, err = v.date(written, kind == schema.KindDateTime)
	}
	if err == nil && kind.Temporal() && !v.Round && len(strings.TrimRight(secondsFraction(written), "0")) > to.Scale {
		err = errRounds(to)
	}
	return schema.TextValue(written), err
}

func (v *converter) readJSONString(content string) (schema.Value, error) {
	document, err := schema.ParseJSON(content)
	switch {
	case err != nil, !strings.ContainsAny(document.Text()[:1], "[{"), v.JSONStrings == "text":
		return schema.TextValue(string(schema.AppendJSONString(nil, content))), nil
	case v.JSONStrings == "":
		return schema.Value{}, &doubt{message: "this may be a string or the document in it; give --json-strings text or parse"}
	}
	return document, nil
}

// standsForNull is for columns that hold no text, in which none of these words could be a value.
func (v *converter) standsForNull(written string) bool {
	return written == "" || written == `\N` || strings.EqualFold(written, "NULL") || v.isNullWord(written)
}

// isNullWord ignores case, as programs spell NaN and its like in several.
func (v *converter) isNullWord(written string) bool {
	return slices.ContainsFunc(v.Null, func(word string) bool { return strings.EqualFold(word, written) })
}

// doubtOfEscapes finds a backslash that mysql or psql may have written.
func (v *converter) doubtOfEscapes(c cell) error {
	if v.shape.mayEscape && strings.Contains(c.text, `\`) && onlyEscapes(c.text) {
		return &doubt{message: "the backslash may start an escape, as mysql and COPY write them; give --backslash escape or text"}
	}
	return nil
}

// doubtOfText finds the signs that may belong to the file's form as well as to its text.
func (v *converter) doubtOfText(c cell) error {
	if c.form == quoted && v.shape.mayNotQuote && c.text != "" {
		// A spreadsheet quotes only what needs it. Both a tab and a line's end are more likely two rows with stray quotes.
		spansRows := strings.Contains(c.text, "\t") && strings.Contains(c.text, "\n")
		if spansRows || !strings.ContainsAny(c.text, "\t\r\n\",;") {
			return &doubt{message: "the quotation marks around this may be part of it; give --quotes or --no-quotes"}
		}
	}
	return v.doubtOfEscapes(c)
}

// guarded reports an apostrophe such as exports put before a formula's sign, so that no spreadsheet runs it.
func (v *converter) guarded(c cell) bool {
	return len(c.text) > 1 && c.text[0] == '\'' && strings.Contains("=+-@\t\r", c.text[1:2]) && v.shape.delimiter != 0
}

func (v *converter) readString(c cell, to *schema.Type) (schema.Value, error) {
	inCSV := c.form == bare || c.form == quoted
	switch {
	case c.form == bare && (c.text == `\N` || slices.Contains(v.Null, c.text)):
		return schema.Value{}, nil
	case !inCSV || to.NotNull:
	case c.text == "" && (v.Empty == "null" || v.Empty == "" && c.form == bare && !v.shape.marksNull):
		return schema.Value{}, nil
	case c.text == "" && v.Empty == "" && v.shape.quotesAll:
		return schema.Value{}, &doubt{message: "the file quotes every field, so this may be NULL or empty text; give --empty null or --empty text"}
	case c.form == bare && c.text == "NULL" && v.Null == nil:
		return schema.Value{}, &doubt{message: `this may be NULL or a word; give --null NULL, or --null '\N' to keep the word`}
	}
	if err := v.doubtOfText(c); err != nil {
		return schema.Value{}, err
	}
	switch {
	case !v.guarded(c):
	case v.Apostrophe == "":
		return schema.Value{}, &doubt{message: "the apostrophe may have been added for spreadsheets; give --apostrophe drop or keep"}
	case v.Apostrophe == "drop":
		c.text = c.text[1:]
	}
	if to.Kind() == schema.KindBytes {
		if raw, ok := hexadecimal(c.text); ok {
			return raw, nil
		}
	}
	return schema.TextValue(c.text), nil
}

// hexadecimal reads bytes as kintsugi query and the mysql client print them, or as PostgreSQL does.
func hexadecimal(written string) (schema.Value, bool) {
	digits, marked := strings.CutPrefix(written, "0x")
	if !marked {
		digits, marked = strings.CutPrefix(written, `\x`)
	}
	raw, err := hex.DecodeString(digits)
	return schema.BytesValue(string(raw)), marked && err == nil
}

func (v *converter) readBits(written string, how form, to *schema.Type) (schema.Value, error) {
	if raw, ok := hexadecimal(written); ok {
		return raw, nil
	}
	// PostgreSQL writes a digit for each bit. As a decimal number, that would be too large or have a leading zero.
	if bits, err := strconv.ParseUint(written, 2, 64); err == nil && len(written) == to.Length {
		return schema.UintValue(bits), nil
	}
	word := schema.Type{Base: schema.BigInt, Unsigned: true}
	plain, err := v.number(written, how, &word)
	if err != nil {
		return schema.Value{}, err
	}
	bits, err := schema.Assign(schema.TextValue(plain), schema.Type{}, word)
	if err != nil {
		return bits, errNotNumber
	}
	return bits, nil
}
