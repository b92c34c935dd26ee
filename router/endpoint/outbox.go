package endpoint

import (
	"encoding/binary"
	"slices"

	"github.com/dolthub/vitess/go/mysql"
)

// sendSize is how much of a reply is gathered for one write to the socket.
const sendSize = 64 << 10

// outbox gathers a reply. It numbers the packets itself, so that the endpoint may put its own among the listener's.
type outbox struct {
	out []byte
	// numbered is the offset of the first header that has no number yet. It lies past the end in the middle of a packet.
	numbered int
	sequence uint8
	// muted drops the rest of the listener's reply.
	muted bool
}

func (o *outbox) number() {
	for ; o.numbered+headerSize <= len(o.out); o.numbered += headerSize + packetLength(o.out[o.numbered:]) {
		o.out[o.numbered+headerSize-1] = o.sequence
		o.sequence++
	}
}

// begin starts a packet, whose body the caller appends to out. The listener's own buffer must be empty.
func (o *outbox) begin() { o.out = append(o.out, 0, 0, 0, 0) }

// end completes the packet, or the several that a long body takes.
func (o *outbox) end() {
	for at := o.numbered; ; at += headerSize + mysql.MaxPacketSize {
		length := min(len(o.out)-at-headerSize, mysql.MaxPacketSize)
		binary.LittleEndian.PutUint32(o.out[at:], uint32(length))
		if length < mysql.MaxPacketSize {
			break
		}
		o.out = slices.Insert(o.out, at+headerSize+length, 0, 0, 0, 0)
	}
	o.number()
}

func (o *outbox) put(body string) {
	o.begin()
	o.out = append(o.out, body...)
	o.end()
}

func errorBody(failure *mysql.SQLError) string {
	return string(binary.LittleEndian.AppendUint16([]byte{mysql.ErrPacket}, uint16(failure.Num))) + "#" + failure.State + failure.Message
}

// failWith sends an error in place of the rest of the listener's reply.
func (o *outbox) failWith(failure *mysql.SQLError) {
	o.out = o.out[:o.numbered] // A panic may have left half of a row.
	o.put(errorBody(failure))
	o.muted = true
}

func (l *link) Write(p []byte) (int, error) {
	if l.muted {
		return len(p), nil
	}
	l.out = append(l.out, p...)
	if l.number(); len(l.out) < sendSize {
		return len(p), nil
	}
	return len(p), l.flush()
}

// flush sends all but the start of a header.
func (l *link) flush() error {
	ready := min(l.numbered, len(l.out))
	if ready == 0 {
		return nil
	}
	sent := l.out[:ready]
	if l.compression != nil {
		sent = l.compression.frames(sent)
	}
	_, err := l.Conn.Write(sent)
	if l.out, l.numbered = slices.Delete(l.out, 0, ready), l.numbered-ready; cap(l.out) > 4*sendSize {
		l.out = append([]byte(nil), l.out...)
	}
	if err != nil {
		_ = l.socket.Close() // A part of a packet may have gone, so nothing else can follow.
	}
	return err
}
