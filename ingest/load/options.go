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
	// Rejects is the path of the file that takes bad rows.
	Rejects string
	// OnDuplicate is fail, skip or replace.
	OnDuplicate string

	// Columns names the fields of a file that has no header. "-" leaves one out.
	Columns     []string
	IgnoreExtra bool
	// Skip counts the lines before the header, or else before the rows.
	Skip      int
	Delimiter string
	NoQuotes  bool
	Encoding  string

	// Null lists the unquoted words that stand for NULL. Empty says what an empty field is in a text column: null or text.
	Null  []string
	Empty string
	// Decimal is point or comma, and Dates is dmy, mdy or ymd.
	Decimal, Dates string
	TimeZone       string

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
		{"decimal", o.Decimal, []string{"point", "comma"}},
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
	return schema.ParseZone(cmp.Or(o.TimeZone, "+00:00"))
}

// delimiters lists those that a file may have.
func (o *Options) delimiters() []rune {
	if o.Delimiter == "tab" || o.Delimiter == `\t` {
		return []rune{'\t'}
	}
	return []rune(cmp.Or(o.Delimiter, ",\t;|"))
}
