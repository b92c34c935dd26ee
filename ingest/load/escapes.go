package load

import (
	"bufio"
	"errors"
	"io"
	"strings"
	"unicode/utf8"

	"kintsugi/ingest/transfer"
)

// The letters that follow a backslash in the text formats of MySQL and PostgreSQL, and what each stands for.
const (
	escapeLetters = "0bfnrtvZ"
	escapedBytes  = "\x00\b\f\n\r\t\v\x1a"
)

// onlyEscapes reports whether one of those formats could have written each backslash of a field.
func onlyEscapes(written string) bool {
	for {
		_, after, found := strings.Cut(written, `\`)
		// At the field's end, it would have escaped the delimiter or the line's end.
		if !found || after == "" {
			return true
		}
		if !strings.Contains(escapeLetters+`\"`, after[:1]) {
			return false
		}
		written = after[1:]
	}
}

// unescaper takes apart the lines of mysql --batch, SELECT … INTO OUTFILE, and the text format of PostgreSQL's COPY.
type unescaper struct {
	dialect
	lines  *bufio.Scanner
	line   int64
	record record
	// rest is what is left of the current line.
	rest string
}

func (u *unescaper) next() (*record, error) {
	r := &u.record
	r.line, r.cells, r.raw, r.fault = u.line+1, r.cells[:0], r.raw[:0], ""
	if err := u.nextLine(); err != nil {
		return nil, err
	}
	for {
		c, err := u.field()
		if errors.Is(err, io.EOF) {
			return nil, &badRow{Line: r.line, Reason: "the file ends after a backslash, or within quotes"}
		}
		if err != nil {
			return nil, err
		}
		r.cells = append(r.cells, c)
		if !u.take(string(u.delimiter)) {
			return r, nil
		}
	}
}

func (u *unescaper) nextLine() error {
	if len(u.record.raw) > transfer.MaxRow {
		return errLongRow
	}
	if !u.lines.Scan() {
		return endOfLines(u.lines)
	}
	if u.line >= u.record.line {
		u.record.raw = append(u.record.raw, '\n')
	}
	u.line++
	u.rest = u.lines.Text()
	u.record.raw = append(u.record.raw, u.rest...)
	return nil
}

func (u *unescaper) take(prefix string) (found bool) {
	u.rest, found = strings.CutPrefix(u.rest, prefix)
	return found
}

func (u *unescaper) endsField(rest string) bool {
	return rest == "" || strings.HasPrefix(rest, string(u.delimiter))
}

func (u *unescaper) field() (cell, error) {
	if after, marked := strings.CutPrefix(u.rest, `\N`); marked && u.endsField(after) {
		u.rest = after
		return cell{`\N`, null}, nil
	}
	how := bare
	if !u.noQuotes && u.take(`"`) {
		how = quoted
	}
	var value []byte
	for {
		switch {
		case how == bare && u.endsField(u.rest):
			// An escaped backslash before an N is text, which no later step may take for NULL.
			if string(value) == `\N` {
				how = quoted
			}
			return cell{string(value), how}, nil
		case how == quoted && strings.HasPrefix(u.rest, `"`) && u.endsField(u.rest[1:]):
			u.rest = u.rest[1:]
			return cell{string(value), how}, nil
		case u.rest == "", u.rest == `\`:
			value = append(value, '\n')
			if err := u.nextLine(); err != nil {
				return cell{}, err
			}
		default:
			value = u.appendCharacter(value, how)
		}
	}
}

func (u *unescaper) appendCharacter(value []byte, how form) []byte {
	if how == quoted && u.take(`""`) {
		return append(value, '"')
	}
	if u.take(`\`) {
		if at := strings.IndexByte(escapeLetters, u.rest[0]); at >= 0 {
			u.rest = u.rest[1:]
			return append(value, escapedBytes[at])
		}
	}
	_, size := utf8.DecodeRuneInString(u.rest)
	value = append(value, u.rest[:size]...)
	u.rest = u.rest[size:]
	return value
}
