package endpoint

import (
	"bytes"
	"errors"
	"io"
	"sync"

	"github.com/dolthub/vitess/go/mysql"
	"github.com/klauspost/compress/zlib"

	"kintsugi/router/session"
)

const (
	// capabilityCompress is CLIENT_COMPRESS, which the listener lacks.
	capabilityCompress = 1 << 5
	// A frame starts like a packet, and then has three bytes for its length before compression, or 0 if it is not compressed.
	frameHeaderSize = headerSize + 3
	// leastCompressed is the size below which MySQL does not compress either.
	leastCompressed = 50
)

// offerCompression changes the listener's greeting, in place.
func offerCompression(greeting []byte) {
	// The protocol's version, the server's, the connection's id and the start of the salt come first.
	const capabilitiesAt = headerSize + 1 + len(session.Version) + 1 + 4 + 8 + 1
	greeting[capabilitiesAt] |= capabilityCompress
}

// compression is the zlib form of the protocol, in which frames carry the stream of packets.
type compression struct {
	from io.Reader
	// unread is the rest of the client's last frame.
	unread []byte
	// sequence numbers the frames of one command and its reply, in both directions.
	sequence uint8
}

func (c *compression) Read(p []byte) (int, error) {
	for len(c.unread) == 0 {
		if err := c.readFrame(); err != nil {
			return 0, err
		}
	}
	n := copy(p, c.unread)
	if c.unread = c.unread[n:]; len(c.unread) == 0 {
		c.unread = nil // An idle connection keeps no large frame.
	}
	return n, nil
}

func (c *compression) readFrame() error {
	var header [frameHeaderSize + 1]byte // The spare byte lets packetLength read the second length.
	if _, err := io.ReadFull(c.from, header[:frameHeaderSize]); err != nil {
		return err
	}
	c.sequence = header[headerSize-1] + 1
	var body bytes.Buffer
	if _, err := io.CopyN(&body, c.from, int64(packetLength(header[:]))); err != nil {
		return err
	}
	length := packetLength(header[headerSize:])
	if length == 0 {
		c.unread = body.Bytes()
		return nil
	}
	inflater, err := zlib.NewReader(&body)
	if err != nil {
		return err
	}
	inflated, err := io.ReadAll(io.LimitReader(inflater, int64(length)+1))
	if err != nil {
		return err
	}
	if len(inflated) != length {
		return errors.New("a compressed frame has another length than it declares")
	}
	c.unread = inflated
	return nil
}

// deflaters are shared, because each takes most of a megabyte.
var deflaters = sync.Pool{New: func() any {
	deflater, _ := zlib.NewWriterLevel(nil, zlib.BestSpeed) // The level is valid.
	return deflater
}}

// frames packs a part of a reply.
func (c *compression) frames(packets []byte) (out []byte) {
	for len(packets) > 0 {
		body := packets[:min(len(packets), mysql.MaxPacketSize)]
		packets = packets[len(body):]
		before := 0
		if deflated := deflate(body); len(deflated) < len(body) {
			body, before = deflated, len(body)
		}
		out = append(appendLength(out, len(body)), c.sequence)
		out = append(appendLength(out, before), body...)
		c.sequence++
	}
	return out
}

func appendLength(out []byte, length int) []byte {
	return append(out, byte(length), byte(length>>8), byte(length>>16))
}

func deflate(body []byte) []byte {
	if len(body) < leastCompressed {
		return body
	}
	deflater := deflaters.Get().(*zlib.Writer)
	defer deflaters.Put(deflater)
	var out bytes.Buffer
	deflater.Reset(&out)
	_, _ = deflater.Write(body) // Neither call can fail on a buffer.
	_ = deflater.Close()
	return out.Bytes()
}
