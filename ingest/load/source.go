package load

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"kintsugi/schema"
)

// headBytes is how much of a file is looked at to find its form.
const headBytes = 256 << 10

// source is one input.
type source struct {
	name, path string
	// stream is set for what can be read only once.
	stream         io.Reader
	size, position int64
	// byRow says that the file has no lines.
	byRow bool
}

func (s *source) place(line int64) string {
	if s.byRow {
		return fmt.Sprintf("%s, row %d", s.name, line)
	}
	return fmt.Sprintf("%s, line %d", s.name, line)
}

// findSources expands globs. A file that is named twice is read once.
func findSources(patterns []string, stdin io.Reader) (sources []*source, err error) {
	seen := map[string]bool{}
	for _, pattern := range patterns {
		paths := []string{pattern}
		if _, err := os.Stat(pattern); err != nil && pattern != "-" {
			if paths, _ = filepath.Glob(pattern); paths == nil {
				return nil, fmt.Errorf("no file matches %s", pattern)
			}
		}
		for _, path := range paths {
			s := &source{name: "standard input", stream: stdin}
			if path != "-" {
				if s, err = fileSource(path); err != nil {
					return nil, err
				}
			}
			if !seen[s.path] {
				seen[s.path], sources = true, append(sources, s)
			}
		}
	}
	return sources, nil
}

func fileSource(name string) (s *source, err error) {
	info, err := os.Stat(name)
	if err != nil {
		return nil, err
	}
	s = &source{name: name, size: info.Size()}
	if s.path, err = filepath.Abs(name); err != nil {
		return nil, err
	}
	switch {
	case info.IsDir():
		return nil, fmt.Errorf("%s is a folder; name its files, such as %s", name, filepath.Join(name, "*.csv"))
	case !info.Mode().IsRegular():
		s.stream, err = os.Open(name)
	}
	return s, err
}

// spool copies a stream to a file, and returns its path.
func (j *job) spool(in io.Reader) (path string, size int64, err error) {
	file, err := os.CreateTemp(j.dir, "input")
	if err != nil {
		return "", 0, err
	}
	size, err = io.Copy(file, in)
	return file.Name(), size, errors.Join(err, file.Close())
}

// counting advances a source's position, and stops with its context.
type counting struct {
	ctx    context.Context
	in     io.Reader
	source *source
}

func (c counting) Read(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := c.in.Read(p)
	c.source.position += int64(n)
	return n, err
}

// peeking keeps a failure that bufio would report only once, to a Peek.
type peeking struct {
	in  io.Reader
	err error
}

func (p *peeking) Read(b []byte) (n int, err error) {
	if p.err == nil {
		n, p.err = p.in.Read(b)
	}
	return n, p.err
}

// peek gives the start of a stream, and the stream with it.
func peek(in io.Reader) (*bufio.Reader, []byte, error) {
	buffered := bufio.NewReaderSize(&peeking{in: in}, headBytes)
	head, err := buffered.Peek(headBytes)
	if err == io.EOF {
		err = nil
	}
	return buffered, head, err
}

// read opens a source as what its first bytes say that it is. The table is nil where there is none yet.
func (j *job) read(ctx context.Context, s *source, table *schema.Table, use func(reader) error) error {
	raw := s.stream
	if raw == nil {
		file, err := os.Open(s.path)
		if err != nil {
			return err
		}
		defer func() { _ = file.Close() }()
		raw = file
	}
	s.position = 0
	r, err := j.open(ctx, s, counting{ctx, raw, s}, table)
	if err == nil {
		err = use(r)
		if closer, ok := r.(io.Closer); ok {
			err = errors.Join(err, closer.Close())
		}
	}
	if bad, ok := errors.AsType[*badRow](err); ok || err == nil {
		if ok {
			bad.source = s
		}
		return err
	}
	return fmt.Errorf("%s: %w", s.name, err)
}

func (j *job) open(ctx context.Context, s *source, raw io.Reader, table *schema.Table) (reader, error) {
	in, head, err := peek(raw)
	opens := func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) }
	inPlace := s.stream == nil
	if err == nil && opens("\x1f\x8b") {
		var unzipped *gzip.Reader
		if unzipped, err = gzip.NewReader(in); err == nil {
			in, head, err = peek(unzipped)
		}
		inPlace = false
	}
	switch {
	case err != nil:
		return nil, err
	case opens("PAR1\x15"):
		return j.openParquet(ctx, s, in, inPlace)
	case opens("ARROW1\x00"), opens("\xff\xff\xff\xff"):
		return j.openArrow(ctx, s, in, opens("ARROW1"), inPlace)
	case opens("PK\x03\x04"), opens("\xd0\xcf\x11\xe0"):
		return nil, errors.New("it is a spreadsheet or a zip archive; save it as CSV, or unpack it")
	}
	return j.openText(in, table)
}

// jsonStart looks past remarks, so that they are reported as lines that are no JSON, and not as a missing header.
var jsonStart = regexp.MustCompile(`^\s*((#|//|\x60).*\n\s*)*(\{|\[\s*[{\]])`)

func (j *job) openText(raw io.Reader, table *schema.Table) (reader, error) {
	// UTF-8 is left as it is: its decoder would replace bad bytes unseen.
	var decoder transform.Transformer = transform.Nop
	if encoding, err := htmlindex.Get(j.Encoding); err == nil && encoding != unicode.UTF8 {
		decoder = encoding.NewDecoder()
	}
	in, head, err := peek(transform.NewReader(raw, unicode.BOMOverride(decoder)))
	if err == nil && bytes.ContainsRune(head, '\r') && !bytes.ContainsRune(head, '\n') {
		in, head, err = peek(returnsAsFeeds{in})
	}
	switch firstLine, _, _ := bytes.Cut(head, []byte("\n")); {
	case err != nil:
		return nil, err
	case len(bytes.TrimSpace(head)) == 0:
		return nil, errors.New("it is empty")
	case bytes.ContainsRune(firstLine, 0):
		return nil, errors.New("it is not UTF-8 text, Parquet, Arrow or gzip; for text in UTF-16, give --encoding utf-16le")
	case jsonStart.Match(head) && j.Delimiter == "":
		return newJSONReader(in, head), nil
	}
	return j.openDelimited(in, table)
}

// returnsAsFeeds reads a file whose lines end in a carriage return alone.
type returnsAsFeeds struct{ in io.Reader }

func (r returnsAsFeeds) Read(p []byte) (int, error) {
	n, err := r.in.Read(p)
	copy(p, bytes.ReplaceAll(p[:n], []byte("\r"), []byte("\n")))
	return n, err
}
