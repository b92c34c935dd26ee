package load

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"

	"kintsugi/schema"
)

// Options describe a load. Messages name them by the flags of kintsugi load. Each of the texts may be empty.
type Options struct {
	Table string
	// Files holds paths, globs, and "-" for Stdin.
	Files []string
	Stdin io.Reader
	// Fingerprint is that of the topology which the router must have.
	Fingerprint string

	Create bool
	// Text lists the columns that Create leaves as text, whatever their values look like.
	Text []string
	// Rejects is the path of the file that takes bad rows.
	Rejects string
	// OnDuplicate is fail, skip or replace.
	OnDuplicate string

	// Members and Sheets are patterns for the files of a zip archive and the sheets of a workbook.
	Members, Sheets []string

	// Columns names the fields of a file that has no header. "-" leaves one out.
	Columns     []string
	IgnoreExtra bool
	// Skip counts the lines before the header, or else before the rows. Header, unless it is 0, is the header's own line.
	Skip, Header int
	// NonData is skip or load, for the rows that look like totals, units or remarks.
	NonData   string
	Delimiter string
	// Quotes and NoQuotes say whether quotation marks enclose a field. Backslash is text or escape.
	Quotes, NoQuotes bool
	Backslash        string
	Encoding         string

	// Null lists the unquoted words that stand for NULL. Empty says what an empty field is in a text column: null or text.
	Null  []string
	Empty string
	// Decimal is point or comma, and Dates is dmy, mdy or ymd.
	Decimal, Dates string
	TimeZone       string
	// Round lets a column drop the digits that it has no room for.
	Round bool
	// Apostrophe is keep or drop, for one that stands before the sign of a formula.
	Apostrophe string
	// JSONStrings is text or parse, for a JSON string that holds a document and goes into a JSON column.
	JSONStrings string

	// Progress, where set, is told of the bytes read. The total is -1 where it is not known.
	Progress func(done, total int64)
	// Note is told what was passed over.
	Note func(string)
}

func (o *Options) check() (*time.Location, error) {
	for _, choice := range []struct {
		flag, value string
		values      []string
	}{
		{"on-duplicate", o.OnDuplicate, []string{"fail", "skip", "replace"}},
		{"empty", o.Empty, []string{"null", "text"}},
		{"non-data", o.NonData, []string{"skip", "load"}},
		{"backslash", o.Backslash, []string{"text", "escape"}},
		{"apostrophe", o.Apostrophe, []string{"keep", "drop"}},
		{"json-strings", o.JSONStrings, []string{"text", "parse"}},
		{"decimal", o.Decimal, decimalMarks[:]},
		{"dates", o.Dates, []string{dayFirst, monthFirst, yearFirst}},
	} {
		if choice.value != "" && !slices.Contains(choice.values, choice.value) {
			return nil, fmt.Errorf("--%s is %q; give one of %s", choice.flag, choice.value, strings.Join(choice.values, ", "))
		}
	}
	if _, err := htmlindex.Get(cmp.Or(o.Encoding, "utf-8")); err != nil {
		return nil, fmt.Errorf("--encoding %s is not known; give one such as utf-8, utf-16le, windows-1252 or shift_jis", o.Encoding)
	}
	if marks := o.delimiters(); o.Delimiter != "" && (len(marks) != 1 || strings.ContainsRune("\"\r\n\x00"+string(utf8.RuneError), marks[0])) {
		return nil, errors.New("--delimiter is one character other than a quote, or the word tab")
	}
	switch {
	case o.Quotes && o.NoQuotes:
		return nil, errors.New("give --quotes or --no-quotes, and not both")
	case o.Skip < 0, o.Header < 0:
		return nil, errors.New("--skip and --header cannot be negative")
	case o.Header > 0 && (o.Skip > 0 || o.Columns != nil):
		return nil, errors.New("--header names the line that has the columns' names, so it goes with neither --skip nor --columns")
	}
	return schema.ParseZone(cmp.Or(o.TimeZone, "+00:00"))
}

// skipped counts the lines that are not looked at.
func (o *Options) skipped() int64 { return int64(max(o.Skip, o.Header-1)) }

// delimiters lists those that a file may have.
func (o *Options) delimiters() []rune {
	if o.Delimiter == "tab" || o.Delimiter == `\t` {
		return []rune{'\t'}
	}
	return []rune(cmp.Or(o.Delimiter, ",\t;|"))
}
