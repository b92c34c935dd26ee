package load

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"unicode/utf8"

	"kintsugi/schema"
)

// maxKeys is MySQL's limit on the columns of a table.
const maxKeys = 4096

// jsonReader reads objects. It stands on encoding/json and not on DuckDB's reader, which rounds a long decimal and drops an unknown key.
type jsonReader struct {
	// object gives the text of the next one, and the line on which it starts.
	object func() ([]byte, int64, error)
	shape  layout
	places map[string]int
	record record
}

func newJSONReader(in io.Reader, head []byte) *jsonReader {
	r := &jsonReader{shape: layout{inJSON: true}, places: map[string]int{}}
	head = bytes.TrimSpace(head)
	firstLine, _, _ := bytes.Cut(head, []byte("\n"))
	var first json.RawMessage
	spread := json.NewDecoder(bytes.NewReader(head)).Decode(&first) == nil && len(first) > len(firstLine)
	if inArray := head[0] == '['; inArray || spread {
		r.object = objectsOfDocument(in, inArray)
	} else {
		r.object = objectsOfLines(in)
	}
	return r
}

func objectsOfLines(in io.Reader) func() ([]byte, int64, error) {
	lines, line := scanLines(bufio.NewReader(in)), int64(0)
	return func() ([]byte, int64, error) {
		for lines.Scan() {
			line++
			if object := bytes.Trim(lines.Bytes(), " \t\r,\ufeff"); len(object) > 0 {
				return object, line, nil
			}
		}
		return nil, line, endOfLines(lines)
	}
}

// objectsOfDocument reads an array, or objects that each take several lines. There is no going on after an error in them.
func objectsOfDocument(in io.Reader, inArray bool) func() ([]byte, int64, error) {
	seen, line := &recorder{in: in}, int64(1)
	decoder, opened := json.NewDecoder(seen), false
	var object json.RawMessage
	read := func() error {
		for inArray && (!opened || !decoder.More()) {
			bracket, err := decoder.Token()
			if opened && errors.Is(err, io.EOF) {
				return io.ErrUnexpectedEOF
			} else if err != nil {
				return err
			}
			if opened = !opened; opened && bracket != json.Delim('[') {
				return errors.New("more follows the array")
			}
		}
		if err := decoder.Decode(&object); !inArray || !errors.Is(err, io.EOF) {
			return err
		}
		return io.ErrUnexpectedEOF
	}
	return func() ([]byte, int64, error) {
		if err := read(); errors.Is(err, io.EOF) {
			return nil, line, err
		} else if err != nil {
			return nil, line, fmt.Errorf("the JSON is malformed after line %d: %w", line, err)
		}
		line += int64(bytes.Count(seen.take(decoder.InputOffset()), []byte("\n")))
		return object, line - int64(bytes.Count(object, []byte("\n"))), nil
	}
}

func (j *jsonReader) layout() *layout { return &j.shape }

func (j *jsonReader) next() (_ *record, err error) {
	r := &j.record
	if r.raw, r.line, err = j.object(); err != nil {
		return nil, err
	}
	clear(r.cells)
	r.fault = ""
	switch {
	case !utf8.Valid(r.raw):
		r.fault = errNotUTF8.Error()
	case r.raw[0] != '{':
		r.fault = "the line is not a JSON object"
	default:
		if err := j.members(r); err != nil {
			r.fault = "the line is not a JSON object: " + err.Error()
		}
	}
	if len(j.shape.fields) > maxKeys {
		return nil, fmt.Errorf("its objects have more than %d different keys", maxKeys)
	}
	return r, nil
}

func (j *jsonReader) members(r *record) error {
	decoder := json.NewDecoder(bytes.NewReader(r.raw))
	var value json.RawMessage
	_, err := decoder.Token()
	for err == nil && decoder.More() {
		var key json.Token
		if key, err = decoder.Token(); err == nil {
			err = decoder.Decode(&value)
		}
		if err == nil {
			err = j.set(r, key.(string), value)
		}
	}
	if err == nil {
		_, err = decoder.Token()
	}
	if err == nil && decoder.InputOffset() < int64(len(r.raw)) {
		return errors.New("more follows it")
	}
	return err
}

func (j *jsonReader) set(r *record, key string, value []byte) error {
	place, known := j.places[key]
	if !known {
		place, j.places[key] = len(j.shape.fields), len(j.shape.fields)
		j.shape.fields, r.cells = append(j.shape.fields, namedField(key)), append(r.cells, cell{})
	}
	c := &r.cells[place]
	if c.form != absent {
		return fmt.Errorf("it has the key %q twice", key)
	}
	switch value[0] {
	case 'n':
		c.form = null
	case '{', '[':
		*c = cell{string(value), document}
	case '"':
		*c = cell{string(value[1 : len(value)-1]), text}
		if slices.Contains(value, '\\') {
			// encoding/json would replace half of a surrogate pair unseen.
			unquoted, err := schema.ParseDocument(string(value))
			if err != nil {
				return err
			}
			c.text = unquoted.Text
		}
	default:
		*c = cell{string(value), literal}
	}
	return nil
}
