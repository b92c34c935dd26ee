package endpoint

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"io"
	"net"

	"github.com/dolthub/vitess/go/mysql"
)

const (
	// A packet starts with three bytes of length and a sequence number.
	headerSize = 4
	// maxPacket is max_allowed_packet.
	maxPacket = 64 << 20
	// maxLogin bounds what a client may send at once before it has logged in.
	maxLogin = 128 << 10
	// standIn is what the listener gets to parse in place of a statement to prepare.
	standIn = "SELECT 1"
)

// link lies between a client and the listener, and makes up for four of the listener's habits:
//
//   - It parses a statement to prepare with a grammar of its own, which lacks ROLLUP and much else.
//   - It reports a failure after the first row by hanging up.
//   - It does not tell its handler that a cursor is wanted.
//   - It reads a command of any size into memory.
//
// To see the packets, the link does TLS itself. Only the listener's goroutine reads and writes.
type link struct {
	net.Conn
	socket *socket
	tls    *tls.Config
	// in is nil until TLS is settled, because it would swallow the start of the TLS handshake.
	in       *bufio.Reader
	loggedIn bool

	// message is the client's last message, with its headers, as far as the listener has yet to read it.
	message bytes.Buffer
	// longData counts the bytes of parameters that were sent ahead.
	longData int
	// toPrepare is the real text behind standIn.
	toPrepare   string
	wantsCursor bool

	// While holding is set, the listener's reply collects in held until it reads again.
	holding bool
	held    []byte
	// hidden counts the client's packets that the listener has not seen, by which its sequence numbers lag.
	hidden uint8
	// failure replaces the held reply.
	failure *mysql.SQLError
}

func packetLength(packet []byte) int {
	return int(binary.LittleEndian.Uint32(packet) & mysql.MaxPacketSize)
}

func packet(sequence uint8, body string) []byte {
	return append(binary.LittleEndian.AppendUint32(nil, uint32(len(body))|uint32(sequence)<<24), body...)
}

func errorPacket(sequence uint8, failure *mysql.SQLError) []byte {
	head := binary.LittleEndian.AppendUint16([]byte{mysql.ErrPacket}, uint16(failure.Num))
	return packet(sequence, string(head)+"#"+failure.State+failure.Message)
}

func (l *link) Read(p []byte) (int, error) {
	if l.message.Len() == 0 {
		if err := l.flush(); err != nil {
			return 0, err
		}
		if err := l.nextMessage(); err != nil {
			return 0, err
		}
	}
	return l.message.Read(p)
}

func (l *link) nextMessage() error {
	if l.in == nil {
		return l.readHandshake()
	}
	packets, err := l.readMessage(l.in)
	if err != nil {
		return err
	}
	message := l.message.Bytes()
	if !l.loggedIn {
		message[headerSize-1] -= l.hidden
		return nil
	}
	l.holding, l.hidden = false, 0
	if len(message) == headerSize {
		return errors.New("an empty command")
	}
	switch command := message[headerSize:]; command[0] {
	case mysql.ComPrepare:
		l.toPrepare = string(joinPackets(message)[1:])
		l.holding, l.hidden = true, uint8(packets-1)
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

// readHandshake reads the client's first message. If that asks for TLS, the listener gets the one after it.
func (l *link) readHandshake() error {
	// tlsFlag is CLIENT_SSL, as it lies in the second byte of the capabilities.
	const tlsFlagAt, tlsFlag = headerSize + 1, mysql.CapabilityClientSSL >> 8
	asksForTLS := func() bool { return l.message.Len() > tlsFlagAt && l.message.Bytes()[tlsFlagAt]&tlsFlag != 0 }
	_, err := l.readMessage(l.Conn)
	if err == nil && asksForTLS() {
		l.Conn, l.hidden = tls.Server(l.socket, l.tls), 1
		if _, err = l.readMessage(l.Conn); err == nil {
			l.message.Bytes()[headerSize-1] -= l.hidden
		}
		if asksForTLS() {
			l.message.Bytes()[tlsFlagAt] &^= tlsFlag
		}
	}
	l.in = bufio.NewReader(l.Conn)
	return err
}

// readMessage reads packets up to one that is not full. Its memory grows only as the bytes arrive.
func (l *link) readMessage(from io.Reader) (packets int, err error) {
	if l.message.Reset(); l.message.Cap() > maxLogin {
		l.message = bytes.Buffer{}
	}
	room := maxLogin
	if l.loggedIn {
		room = maxPacket - l.longData
	}
	for length := mysql.MaxPacketSize; length == mysql.MaxPacketSize && err == nil; packets++ {
		var header [headerSize]byte
		if _, err = io.ReadFull(from, header[:]); err != nil {
			break
		}
		length = packetLength(header[:])
		if room -= length; room < 0 {
			_, err = l.Conn.Write(errorPacket(header[headerSize-1]+1, wireError(errPacketTooLarge)))
			err = errors.Join(errPacketTooLarge, err)
			break
		}
		l.message.Write(header[:])
		_, err = io.CopyN(&l.message, from, int64(length))
	}
	if err != nil {
		l.message.Reset()
	}
	return packets, err
}

func joinPackets(message []byte) (body []byte) {
	for len(message) > 0 {
		end := headerSize + packetLength(message)
		body, message = append(body, message[headerSize:end]...), message[end:]
	}
	return body
}

// failWith sends an error in place of the rest of the listener's reply. The listener's own buffer must be empty.
func (l *link) failWith(failure *mysql.SQLError) { l.holding, l.failure = true, failure }

func (l *link) Write(p []byte) (int, error) {
	if !l.holding {
		return l.Conn.Write(p)
	}
	l.held = append(l.held, p...)
	return len(p), nil
}

func (l *link) flush() error {
	reply, failure := l.held, l.failure
	l.held, l.failure = nil, nil
	if len(reply) == 0 {
		return nil
	}
	if failure != nil {
		reply = errorPacket(reply[headerSize-1], failure)
	}
	for at := 0; at < len(reply); at += headerSize + packetLength(reply[at:]) {
		reply[at+headerSize-1] += l.hidden
	}
	_, err := l.Conn.Write(reply)
	return err
}

func (l *link) Close() error { return errors.Join(l.flush(), l.Conn.Close()) }
