package mysql

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"strconv"

	mysqldriver "github.com/go-sql-driver/mysql"

	"kintsugi/backends"
	"kintsugi/schema"
)

// From MySQL's client/server protocol.
const (
	headerSize, fullPacket  = 4, 1<<24 - 1
	comQuery                = 3
	typeFloat, typeDouble   = 4, 5
	markOK, markNull        = 0x00, 0xfb
	markEnd, markError      = 0xfe, 0xff
	endOfColumnsSize        = 5
	typeFromEnd, errorStart = 6, 9
)

var errMalformed = errors.New("a malformed packet")

// packetRows reads a result off the socket, since the driver would allocate for nearly every cell.
// The driver is idle meanwhile. It cannot be done on a connection that the driver encrypts.
type packetRows struct {
	session *session
	in      *bufio.Reader
	targets []backends.Target
	// wireTypes has each column's type in the protocol.
	wireTypes []byte
	// long holds a message that the reader's buffer cannot.
	long           []byte
	started, ended bool
	// warned says that the result ended with warnings.
	warned bool
}

func (s *session) queryPackets(sql string, types []schema.Type) (backends.Rows, error) {
	r := &packetRows{session: s, in: s.plain}
	command := binary.LittleEndian.AppendUint32(make([]byte, 0, headerSize+1+len(sql)), uint32(1+len(sql)))
	_, err := s.socket.Write(append(append(command, comQuery), sql...))
	if err == nil {
		err = r.readColumns()
	}
	if err != nil {
		return nil, s.translate(err)
	}
	if r.targets, err = backends.Targets(types, len(r.wireTypes)); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// message reads one that is not empty, and is valid until the next. An error packet becomes an error.
func (r *packetRows) message() (body []byte, err error) {
	r.long = r.long[:0]
	for length := fullPacket; length == fullPacket && err == nil; {
		if body, err = r.in.Peek(headerSize); err != nil {
			break
		}
		length = int(binary.LittleEndian.Uint32(body) & fullPacket)
		_, _ = r.in.Discard(headerSize) // What was peeked at is there.
		if len(r.long) == 0 && length <= r.in.Size() {
			body, err = r.in.Peek(length)
			_, _ = r.in.Discard(len(body))
			break
		}
		body = slices.Grow(r.long, length)[:len(r.long)+length]
		_, err = io.ReadFull(r.in, body[len(r.long):])
		r.long = body
	}
	switch {
	case errors.Is(err, io.EOF):
		err = io.ErrUnexpectedEOF
	case err != nil:
	case len(body) == 0 || body[0] == markError && len(body) < errorStart:
		err = errMalformed
	case body[0] == markError:
		err = &mysqldriver.MySQLError{Number: binary.LittleEndian.Uint16(body[1:]), SQLState: [5]byte(body[4:]), Message: string(body[errorStart:])}
	}
	r.ended = r.ended || err != nil
	return body, err
}

// counted splits off a number of variable width. The rest is nil where that is cut short.
func counted(body []byte) (n uint64, rest []byte) {
	if body[0] < markNull {
		return uint64(body[0]), body[1:]
	}
	width := [...]int{0, 2, 3, 8, 0}[body[0]-markNull]
	if width == 0 || len(body) <= width {
		return 0, nil
	}
	var number [8]byte
	copy(number[:width], body[1:])
	return binary.LittleEndian.Uint64(number[:]), body[1+width:]
}

func (r *packetRows) readColumns() error {
	body, err := r.message()
	if err != nil {
		return err
	}
	count, rest := counted(body)
	if r.ended = body[0] == markOK; rest == nil {
		return errMalformed
	}
	for range count {
		if body, err = r.message(); err != nil {
			return err
		}
		if len(body) < typeFromEnd {
			return errMalformed
		}
		r.wireTypes = append(r.wireTypes, body[len(body)-typeFromEnd])
	}
	return nil
}

// row returns io.EOF after the last.
func (r *packetRows) row() ([]byte, error) {
	for !r.ended {
		body, err := r.message()
		if err != nil {
			return nil, r.session.translate(err)
		}
		first := !r.started
		if r.started = true; body[0] != markEnd || len(body) >= fullPacket {
			return body, nil
		}
		// Without CLIENT_DEPRECATE_EOF, such a packet also follows the columns.
		r.ended = !first || len(body) != endOfColumnsSize
		r.warned = hasWarnings(body)
	}
	return nil, io.EOF
}

// hasWarnings reads the packet that ends a result. It is an EOF packet, or an OK packet with a count and an id of one byte each.
func hasWarnings(end []byte) bool {
	const inEOF, inOK = 1, 5
	at := inOK
	if len(end) == endOfColumnsSize {
		at = inEOF
	}
	return len(end) < at+2 || binary.LittleEndian.Uint16(end[at:]) > 0
}

func (r *packetRows) Close() {
	for !r.ended {
		_, _ = r.row() // A lost connection is noted in the session.
	}
}

func (r *packetRows) Scan(batch *backends.Builder) (int, error) {
	body, err := r.row()
	if err != nil {
		return 0, err
	}
	size := len(body) + 8*len(r.targets)
	for i, target := range r.targets {
		if len(body) == 0 {
			return 0, r.session.translate(errMalformed)
		}
		if body[0] == markNull {
			batch.Append(i, schema.Value{})
			body = body[1:]
			continue
		}
		length, rest := counted(body)
		if rest == nil || length > uint64(len(rest)) {
			return 0, r.session.translate(errMalformed)
		}
		v, err := r.session.decodeTyped(rest[:length], r.wireTypes[i], target)
		if err != nil {
			return 0, err
		}
		batch.Append(i, v)
		body = rest[length:]
	}
	return size, nil
}

func (s *session) decodeTyped(text []byte, wireType byte, target backends.Target) (schema.Value, error) {
	const safeDigits = 9
	switch {
	case wireType == typeFloat || wireType == typeDouble:
		f, err := strconv.ParseFloat(backends.Borrow(text), 32<<(wireType-typeFloat))
		if err != nil {
			return schema.Value{}, errMalformed
		}
		return target.Fit(schema.FloatValue(f))
	case target.Kind == schema.KindText:
		return schema.TextValue(backends.Borrow(text)), nil
	case target.Kind == schema.KindInt && len(text) <= safeDigits:
		if n := digits(text); n >= 0 {
			return schema.IntValue(int64(n)), nil
		}
	}
	return s.decode(text, target)
}
