package verify

import (
	"bufio"
	"cmp"
	"encoding/gob"
	"errors"
	"io"
	"iter"
	"math"
	"os"
)

// spoolMemory is how many bytes of rows a spool holds before it moves to a file.
const spoolMemory = 64 << 10

// entry is a row in a spool. Rows match only within one run of ties.
type entry struct {
	Run int
	Row Row
}

// spool holds any number of rows in little memory. It keeps its first failure for close, and gives no more rows after one.
type spool struct {
	count int
	held  []entry
	bytes int

	file    *os.File
	buffer  *bufio.Writer
	encoder *gob.Encoder
	err     error
}

func (s *spool) add(e entry) {
	const cellOverhead = 24
	s.count++
	s.held = append(s.held, e)
	for _, cell := range e.Row {
		s.bytes += cellOverhead + len(cell.String)
	}
	if s.bytes > spoolMemory {
		s.spill()
	}
}

func (s *spool) spill() {
	if s.file == nil && s.err == nil {
		s.err = s.open()
	}
	if s.err == nil {
		s.err = s.encoder.Encode(s.held)
	}
	s.held, s.bytes = nil, 0
}

func (s *spool) open() (err error) {
	s.file, err = os.CreateTemp("", "kintsugi-verify-")
	if err != nil {
		return err
	}
	s.buffer = bufio.NewWriter(s.file)
	s.encoder = gob.NewEncoder(s.buffer)
	// Without a name the file goes with the process, however that ends.
	return os.Remove(s.file.Name())
}

// all gives the rows in the order in which they came.
func (s *spool) all() iter.Seq[entry] {
	return func(yield func(entry) bool) {
		for batch := range s.batches {
			for _, e := range batch {
				if !yield(e) {
					return
				}
			}
		}
	}
}

func (s *spool) batches(yield func([]entry) bool) {
	if s.file != nil {
		s.err = cmp.Or(s.err, s.buffer.Flush())
		decoder := gob.NewDecoder(io.NewSectionReader(s.file, 0, math.MaxInt64))
		for s.err == nil {
			var batch []entry
			err := decoder.Decode(&batch)
			if errors.Is(err, io.EOF) {
				break
			}
			s.err = err
			if err == nil && !yield(batch) {
				return
			}
		}
	}
	if s.err == nil {
		yield(s.held)
	}
}

func (s *spool) close() error {
	if s.file != nil {
		_ = s.file.Close() // Nothing reads it again.
	}
	return s.err
}
