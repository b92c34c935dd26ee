package load

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// headBytes is how much of a file is looked at to find its form.
const headBytes = 256 << 10

// source is one input.
type source struct {
	name, path string
	// folders is the path whose folders may hold values.
	folders string
	// stream is set for what can be read only once.
	stream         io.Reader
	size, position int64
}

// part is one table's worth of a source: the file itself, a file of an archive, or a sheet.
type part struct {
	name string
	// path has the folders whose names may hold values.
	path string
	// byRow says that it has no lines.
	byRow bool
	// passed counts what was passed over, by its description.
	passed map[string]int64
}

// within is a part inside this one.
func (p *part) within(kind, name string) *part {
	return &part{name: fmt.Sprintf("%s, %s %s", p.name, kind, name), path: p.path}
}

func (p *part) place(line int64) string {
	if p.byRow {
		return fmt.Sprintf("%s, row %d", p.name, line)
	}
	return fmt.Sprintf("%s, line %d", p.name, line)
}

func (p *part) passOver(what string, count int64) {
	if p.passed == nil {
		p.passed = map[string]int64{}
	}
	p.passed[what] += count
}

func (p *part) notes() (notes []string) {
	for _, what := range slices.Sorted(maps.Keys(p.passed)) {
		if count := p.passed[what]; count > 0 {
			notes = append(notes, fmt.Sprintf("%s: %s, passed over: %d", p.name, what, count))
		}
	}
	return notes
}

// partError is a failure whose message names its part.
type partError struct{ error }

func (e partError) Unwrap() error { return e.error }

// named has an error name this part, unless it names one inside it.
func (p *part) named(err error) error {
	if _, done := errors.AsType[partError](err); done || err == nil {
		return err
	}
	if bad, ok := errors.AsType[*badRow](err); ok {
		bad.part = p
		return partError{err}
	}
	return partError{fmt.Errorf("%s: %w", p.name, err)}
}

// findSources expands globs. A file that is named twice is read once.
func findSources(patterns []string, stdin io.Reader) (sources []*source, err error) {
	seen := map[string]bool{}
	for _, pattern := range patterns {
		paths := []string{pattern}
		if _, err := os.Stat(pattern); err != nil && pattern != "-" {
			paths, _ = filepath.Glob(pattern)
			paths = slices.DeleteFunc(paths, isBookkeeping)
			if len(paths) == 0 {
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

// isBookkeeping reports the files that Spark, macOS and Excel leave beside the data.
func isBookkeeping(path string) bool {
	base := filepath.Base(path)
	return strings.HasPrefix(base, ".") || strings.HasPrefix(base, "~$") || base == "_SUCCESS"
}

func fileSource(name string) (s *source, err error) {
	info, err := os.Stat(name)
	if err != nil {
		return nil, err
	}
	s = &source{name: name, folders: name, size: info.Size()}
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
