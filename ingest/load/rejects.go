package load

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
)

// badRow is a row that the table cannot take. Its JSON form is a line of the file of rejects.
type badRow struct {
	File   string  `json:"file"`
	Line   int64   `json:"line"`
	Column string  `json:"column,omitempty"`
	Value  *string `json:"value,omitempty"`
	Reason string  `json:"reason"`
	Row    string  `json:"row"`

	part *part
}

func (b *badRow) Error() string {
	place := b.part.place(b.Line)
	if b.Column != "" {
		place += ", column " + b.Column
	}
	if b.Value != nil {
		place += fmt.Sprintf(", value %.100q", *b.Value)
	}
	return place + ": " + b.Reason
}

// rejects is the file that takes bad rows. With a nil one, a bad row stops the load.
type rejects struct {
	file *os.File
	out  *bufio.Writer
	rows int64
}

func openRejects(path string, sources []*source) (*rejects, error) {
	if path == "" {
		return nil, nil
	}
	if target, err := os.Stat(path); err == nil {
		for _, s := range sources {
			if input, err := os.Stat(s.path); err == nil && os.SameFile(target, input) {
				return nil, fmt.Errorf("--rejects names %s, which is to be loaded; give another file", s.name)
			}
		}
	}
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	return &rejects{file: file, out: bufio.NewWriter(file)}, nil
}

func (r *rejects) take(bad *badRow) error {
	if r == nil {
		bad.Reason += " (--rejects FILE sets such rows aside)"
		return bad
	}
	r.rows++
	encoder := json.NewEncoder(r.out)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(bad)
}

func (r *rejects) count() int64 {
	if r == nil {
		return 0
	}
	return r.rows
}

func (r *rejects) flush() error {
	if r == nil {
		return nil
	}
	return r.out.Flush()
}

func (r *rejects) close() {
	if r != nil {
		_ = r.file.Close()
	}
}
