package load

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"

	"kintsugi/schema"
)

// opener finds the parts of one source, and hands a reader of each to use.
type opener struct {
	*job
	source *source
	// table is nil where the columns are inferred from the files.
	table *schema.Table
	use   func(*part, reader) error
	// layers counts the archives and compressed streams that are open.
	layers int
	growth growth
}

// input is a part's bytes.
type input struct {
	*bufio.Reader
	// file is set if a file has just these bytes.
	file string
}

// read visits each part of a source.
func (j *job) read(ctx context.Context, s *source, table *schema.Table, use func(*part, reader) error) error {
	raw, file := s.stream, ""
	if raw == nil {
		opened, err := os.Open(s.path)
		if err != nil {
			return err
		}
		defer func() { _ = opened.Close() }()
		raw, file = opened, s.path
	}
	s.position = 0
	if j.inferred {
		// The headers and sheets must be those from which the table was inferred.
		table = nil
	}
	o := &opener{job: j, source: s, table: table, use: use}
	return o.open(ctx, &part{name: s.name, path: s.folders}, counting{ctx, raw, s}, file)
}

// open reads a part as what its first bytes say that it is.
func (o *opener) open(ctx context.Context, p *part, raw io.Reader, file string) error {
	buffered, head, err := peek(raw)
	if err != nil {
		return p.named(err)
	}
	in := input{buffered, file}
	opens := func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) }
	switch {
	case opens("\x1f\x8b"):
		err = o.decompress(ctx, p, in, gunzip)
	case bzip2Start.Match(head):
		err = o.decompress(ctx, p, in, bunzip2)
	case opens("PK\x03\x04"), opens("PK\x05\x06"):
		err = o.withFile(in, func(path string) error { return o.openZip(ctx, p, path) })
	case opens("PAR1\x15"):
		err = o.openParquet(ctx, p, in)
	case opens("ARROW1\x00"):
		err = o.withFile(in, func(path string) error { return o.openArrowFile(ctx, p, path) })
	case opens("\xff\xff\xff\xff"):
		err = o.openArrowStream(ctx, p, in)
	default:
		err = o.openText(p, in, head)
	}
	return p.named(err)
}

// withFile is for the formats that are read out of order. It copies what is not in a file of its own.
func (o *opener) withFile(in input, use func(path string) error) error {
	if in.file != "" {
		return use(in.file)
	}
	path, _, err := o.spool(in)
	if err != nil {
		return err
	}
	return errors.Join(use(path), os.Remove(path))
}

// hand gives a part's records to their user, with the values that its folders hold.
func (o *opener) hand(p *part, file reader) error {
	return o.use(p, withFolderKeys(file, p.path))
}

const saveAsWorkbook = "open it in a spreadsheet program, and save it as .xlsx or CSV"

// otherFormats lists what is not read, by the bytes at an offset.
var otherFormats = []struct {
	offset        int
	magic, advice string
}{
	{0, "\xd0\xcf\x11\xe0", "an .xls workbook, or one with a password; " + saveAsWorkbook + ", without a password"},
	{0, "\xfd7zXZ\x00", "compressed with xz; pipe it in, as in xz -dc FILE | kintsugi load TABLE -"},
	{0, "\x28\xb5\x2f\xfd", "compressed with zstd; pipe it in, as in zstd -dc FILE | kintsugi load TABLE -"},
	{0, "7z\xbc\xaf\x27\x1c", "a 7z archive; unpack it, and name its files"},
	{0, "Rar!\x1a\x07", "a RAR archive; unpack it, and name its files"},
	{257, "ustar\x00", "a tar archive; unpack it, and name its files"},
	{257, "ustar  \x00", "a tar archive; unpack it, and name its files"},
	{0, "%PDF-", "a PDF document; export the table as CSV from where it came"},
	{0, "SQLite format 3\x00", "an SQLite database; export the table, as with sqlite3 -csv -header"},
}

var (
	// jsonStart looks past remarks, so that they are reported as lines that are no JSON, and not as a missing header.
	jsonStart   = regexp.MustCompile(`^\s*((#|//|\x60).*\n\s*)*(\{|\[\s*[{\]])`)
	markupStart = regexp.MustCompile(`(?i)^\s*<(\?xml|!doctype|html|head|meta|style|table)\b`)
)

func (o *opener) openText(p *part, raw io.Reader, head []byte) error {
	for _, other := range otherFormats {
		if bytes.HasPrefix(head[min(other.offset, len(head)):], []byte(other.magic)) {
			return fmt.Errorf("it is %s", other.advice)
		}
	}
	// UTF-8 is left as it is: its decoder would replace bad bytes unseen.
	var decoder transform.Transformer = transform.Nop
	if encoding, err := htmlindex.Get(o.Encoding); err == nil && encoding != unicode.UTF8 {
		replaced := runes.Predicate(func(r rune) bool { return r == utf8.RuneError })
		decoder = transform.Chain(encoding.NewDecoder(), runes.If(replaced, undecodable{}, nil))
	}
	in, head, err := peek(transform.NewReader(raw, unicode.BOMOverride(decoder)))
	if err == nil && endsLinesWithReturns(head) {
		in, head, err = peek(returnsAsFeeds{in})
	}
	firstLine, _, _ := bytes.Cut(head, []byte("\n"))
	switch {
	case err != nil:
		return err
	case len(bytes.TrimSpace(head)) == 0:
		return errors.New("it is empty")
	case bytes.ContainsRune(firstLine, 0):
		return errors.New("it is not UTF-8 text, nor in another format that can be loaded; for text in UTF-16, give --encoding utf-16le")
	case o.Delimiter != "":
	case markupStart.Match(head):
		return errors.New("it is XML or HTML; if it is a table, " + saveAsWorkbook)
	case jsonStart.Match(head):
		return o.hand(p, newJSONReader(in, head))
	}
	return o.openDelimited(p, in)
}

// endsLinesWithReturns goes by the first line's end that is outside quotes. Such a file may still have line feeds within its fields.
func endsLinesWithReturns(head []byte) bool {
	inQuotes := false
	for i, b := range head {
		switch {
		case b == '"':
			inQuotes = !inQuotes
		case b == '\n' && !inQuotes:
			return false
		case b == '\r' && !inQuotes:
			return !bytes.HasPrefix(bytes.TrimLeft(head[i:], "\r"), []byte("\n"))
		}
	}
	return !bytes.ContainsRune(head, '\n')
}

// undecodable fails at the sign that a decoder puts for bytes which its encoding lacks.
type undecodable struct{ transform.NopResetter }

// Transform is part of transform.Transformer.
func (undecodable) Transform(_, signs []byte, _ bool) (written, read int, err error) {
	if len(signs) == 0 {
		return 0, 0, nil
	}
	return 0, 0, errors.New("it has bytes that are no text in the encoding that --encoding names; give another")
}

// returnsAsFeeds reads a file whose lines end in a carriage return alone.
type returnsAsFeeds struct{ in io.Reader }

func (r returnsAsFeeds) Read(p []byte) (int, error) {
	n, err := r.in.Read(p)
	copy(p, bytes.ReplaceAll(p[:n], []byte("\r"), []byte("\n")))
	return n, err
}
