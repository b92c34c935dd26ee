package endpoint

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"os"
	"time"

	"github.com/dolthub/vitess/go/mysql"

	"kintsugi/schema"
)

const (
	// A packet starts with three bytes of length and a sequence number.
	headerSize = 4
	// maxLogin bounds what a client may send at once before it has logged in.
	maxLogin = 128 << 10
	// standIn is what the listener gets to parse in place of a statement to prepare.
	standIn = "SELECT 1"
)

// link lies between a client and the listener, and makes up for these of the listener's habits:
//
//   - It parses a statement to prepare with a grammar of its own, which lacks ROLLUP and much else.
//   - It reports a failure after the first row by hanging up.
//   - It does not tell its handler that a cursor is wanted.
//   - It reads a command of any size into memory.
//   - It has no compression.
//   - It takes rows a cell at a time, and makes binary ones by parsing their text.
//
// To see the packets, the link does TLS itself. Only the listener's goroutine reads and writes.
type link struct {
	net.Conn
	socket *socket
	tls    *tls.Config
	// in is nil until TLS is settled, because it would swallow the start of the TLS handshake.
	in           *bufio.Reader
	capabilities uint32
	// compression is nil until the first command of a client that has asked for it.
	compression *compression
	// idleTimeout is how long the client may stay silent. It is nil until the client has logged in.
	idleTimeout  func() time.Duration
	maxStatement int

	// message is the client's last message, with its headers, as far as the listener has yet to read it.
	message bytes.Buffer
	// longData counts the bytes of parameters that were sent ahead.
	longData int
	// toPrepare is the real text behind standIn.
	toPrepare   string
	wantsCursor bool

	outbox
}

func packetLength(packet []byte) int {
	return int(binary.LittleEndian.Uint32(packet) & mysql.MaxPacketSize)
}

func packet(sequence uint8, body string) []byte {
	return append(binary.LittleEndian.AppendUint32(nil, uint32(len(body))|uint32(sequence)<<24), body...)
}

func (l *link) encrypted() bool { return l.capabilities&mysql.CapabilityClientSSL != 0 }

func (l *link) Read(p []byte) (int, error) {
	if l.message.Len() == 0 {
		if l.in == nil {
			offerCompression(l.out)
		}
		if err := l.flush(); err != nil {
			return 0, err
		}
		next := l.readCommand
		if l.idleTimeout == nil {
			next = l.readLogin
		}
		if err := next(); err != nil {
			return 0, err
		}
	}
	return l.message.Read(p)
}

func (l *link) readCommand() error {
	l.muted = false
	if l.compression == nil && l.capabilities&capabilityCompress != 0 {
		l.compression = &compression{from: l.in}
		l.in = bufio.NewReader(l.compression)
	}
	timeout := l.idleTimeout()
	err := l.readMessage(l.in, timeout)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		l.restartSequence()
		l.failWith(wireError(schema.ErrIdleTimeout.Errorf(
			"The client was disconnected by the server because of inactivity for %s, and any open transaction "+
				"was rolled back. See wait_timeout, and the topology's transaction_timeout", timeout)))
	}
	if err != nil {
		return err
	}
	message := l.message.Bytes()
	if len(message) == headerSize {
		return errors.New("an empty command")
	}
	switch command := message[headerSize:]; command[0] {
	case mysql.ComPrepare:
		l.toPrepare = string(joinPackets(message)[1:])
		l.message = *bytes.NewBuffer(packet(0, string(rune(mysql.ComPrepare))+standIn))
	case mysql.ComStmtExecute:
		const flagsAt = 5
		l.wantsCursor = len(command) > flagsAt && command[flagsAt] != mysql.NoCursor && command[flagsAt] != mysql.ParameterCountAvailable
		l.longData = 0
	case mysql.ComStmtSendLongData:
		l.longData += len(command)
	}
	return nil
}

// readLogin hides a request for TLS from the listener, and so one packet of the sequence.
func (l *link) readLogin() (err error) {
	if l.in == nil {
		err = l.readHandshake()
	} else {
		err = l.readMessage(l.in, 0)
	}
	if err == nil && l.encrypted() {
		l.message.Bytes()[headerSize-1]--
	}
	return err
}

func (l *link) readHandshake() error {
	flags := func() []byte {
		if l.message.Len() < headerSize+4 {
			return make([]byte, 4) // The listener refuses such a message.
		}
		return l.message.Bytes()[headerSize:]
	}
	err := l.readMessage(l.Conn, 0)
	if l.capabilities = binary.LittleEndian.Uint32(flags()); l.encrypted() {
		l.Conn = tls.Server(l.socket, l.tls)
		err = l.readMessage(l.Conn, 0)
		binary.LittleEndian.PutUint32(flags(), binary.LittleEndian.Uint32(flags())&^mysql.CapabilityClientSSL)
	}
	l.in = bufio.NewReader(l.Conn)
	return err
}

// readMessage reads packets up to one that is not full. Its memory grows only as the bytes arrive.
// Without a timeout, the socket's deadline stays as it is.
func (l *link) readMessage(from io.Reader, timeout time.Duration) (err error) {
	if l.message.Reset(); l.message.Cap() > maxLogin {
		l.message = bytes.Buffer{}
	}
	room := maxLogin
	if timeout > 0 {
		room, err = l.maxStatement-l.longData, l.socket.SetReadDeadline(time.Now().Add(timeout))
	}
	for length := mysql.MaxPacketSize; length == mysql.MaxPacketSize && err == nil; {
		if err = l.take(from, headerSize); err != nil {
			break
		}
		header := l.message.Bytes()[l.message.Len()-headerSize:]
		length, l.sequence = packetLength(header), header[headerSize-1]+1
		if room -= length; room < 0 {
			err = l.refuseOversize(from, length)
			break
		}
		err = l.take(from, length)
	}
	if err != nil {
		l.message.Reset()
	} else if l.compression != nil {
		l.sequence = l.compression.sequence // As MySQL does, the reply's packets go on from the number of the last frame.
	}
	return err
}

// restartSequence numbers a packet that answers no command.
func (l *link) restartSequence() {
	l.sequence = 0
	if l.compression != nil {
		l.compression.sequence = 0
	}
}

// take adds so many bytes to the message.
func (l *link) take(from io.Reader, count int) error {
	for count > 0 {
		step := min(count, sendSize)
		l.message.Grow(step)
		part := l.message.AvailableBuffer()[:step]
		if _, err := io.ReadFull(from, part); err != nil {
			return err
		}
		l.message.Write(part)
		count -= step
	}
	return nil
}

// refuseOversize reads the rest of a message for a moment, since a client that is cut off as it writes never sees why.
func (l *link) refuseOversize(from io.Reader, length int) error {
	_ = l.socket.SetReadDeadline(time.Now().Add(connectTimeout))
	for header := make([]byte, headerSize); l.idleTimeout != nil; length, l.sequence = packetLength(header), header[headerSize-1]+1 {
		if _, err := io.CopyN(io.Discard, from, int64(length)); err != nil || length < mysql.MaxPacketSize {
			break
		}
		if _, err := io.ReadFull(from, header); err != nil {
			break
		}
	}
	err := schema.ErrPacketTooLarge.Errorf("Got a packet bigger than 'max_allowed_packet' bytes; keep a statement under %d MB, "+
		"or raise max_statement_mb in the topology", l.maxStatement>>20)
	l.failWith(wireError(err))
	return err
}

// receive reads a message that the listener does not see. It is valid until the next read.
func (l *link) receive(timeout time.Duration) ([]byte, error) {
	if err := l.flush(); err != nil {
		return nil, err
	}
	err := l.readMessage(l.in, timeout)
	return joinPackets(l.message.Next(l.message.Len())), err
}

// joinPackets drops the headers, in place.
func joinPackets(message []byte) []byte {
	body := message[:0]
	for len(message) > 0 {
		end := headerSize + packetLength(message)
		body, message = append(body, message[headerSize:end]...), message[end:]
	}
	return body
}

func (l *link) Close() error { return errors.Join(l.flush(), l.Conn.Close()) }
