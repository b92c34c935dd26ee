package load

import (
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"kintsugi/schema"
)

var errNotUTF8 = errors.New("the text is not UTF-8; give --encoding, such as windows-1252")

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

// meansWhatItSays reports that neither a word for NULL nor a decimal comma can bear on a cell.
func (v *converter) meansWhatItSays(c cell, to *schema.Type) bool {
	return c.text != "" && c.text != `\N` && c.text != "NULL" && c.form != binary && !slices.Contains(v.Null, c.text) &&
		(to.Base != schema.Decimal || c.form == literal || v.Decimal == "point")
}

func (v *converter) read(c cell, to *schema.Type) (schema.Value, error) {
	kind := to.Kind()
	switch {
	case c.form == null:
		return schema.Value{}, nil
	case c.form == binary:
		return schema.BytesValue(c.text), nil
	case kind == schema.KindText, kind == schema.KindBytes:
		return v.readString(c, to)
	case kind == schema.KindJSON && c.form == text && v.shape.inJSON:
		if document, err := schema.ParseJSON(c.text); err == nil && strings.ContainsAny(document.Text()[:1], "[{") {
			return document, nil
		}
		return schema.TextValue(string(schema.AppendJSONString(nil, c.text))), nil
	}
	written := strings.TrimSpace(c.text)
	var err error
	switch {
	case kind == schema.KindJSON && written == "null":
	case v.standsForNull(written):
		return schema.Value{}, nil
	case to.Base == schema.Bit:
		return v.readBits(written, c.form)
	case kind.Numeric():
		written, err = v.number(written, c.form, to)
	case kind == schema.KindTime:
		written, err = timeOfDay(written)
	case kind.Temporal():
		written, err = v.date(written, kind == schema.KindDateTime)
	}
	return schema.TextValue(written), err
}

// standsForNull is for columns that hold no text, in which none of these words could be a value.
func (v *converter) standsForNull(written string) bool {
	return written == "" || written == `\N` || strings.EqualFold(written, "NULL") || slices.Contains(v.Null, written)
}

func (v *converter) readString(c cell, to *schema.Type) (schema.Value, error) {
	inCSV := c.form == bare || c.form == quoted
	switch {
	case c.form == bare && (c.text == `\N` || slices.Contains(v.Null, c.text)):
		return schema.Value{}, nil
	case !inCSV || to.NotNull:
	case c.text == "" && (v.Empty == "null" || v.Empty == "" && c.form == bare):
		return schema.Value{}, nil
	case c.text == "" && v.Empty == "" && v.shape.quotesAll:
		return schema.Value{}, &doubt{message: "the file quotes every field, so this may be NULL or empty text; give --empty null or --empty text"}
	case c.form == bare && c.text == "NULL" && v.Null == nil:
		return schema.Value{}, &doubt{message: `this may be NULL or a word; give --null NULL, or --null '\N' to keep the word`}
	}
	if to.Kind() == schema.KindBytes {
		if raw, ok := hexadecimal(c.text); ok {
			return raw, nil
		}
	}
	return schema.TextValue(c.text), nil
}

// hexadecimal reads bytes as kintsugi query and the mysql client print them.
func hexadecimal(written string) (schema.Value, bool) {
	digits, marked := strings.CutPrefix(written, "0x")
	raw, err := hex.DecodeString(digits)
	return schema.BytesValue(string(raw)), marked && err == nil
}

func (v *converter) readBits(written string, how form) (schema.Value, error) {
	if raw, ok := hexadecimal(written); ok {
		return raw, nil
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
