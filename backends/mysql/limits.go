package mysql

import (
	"io"

	"kintsugi/backends"
	"kintsugi/schema"
)

// usualPacket is MySQL's default max_allowed_packet, under which answers are defined. A session cannot change its own.
const usualPacket = 64 << 20

// checkLength refuses a statement over which the server would close the connection.
func (s *session) checkLength(sql string) error {
	if s.maxPacket == 0 || len(sql)+1 < s.maxPacket {
		return nil
	}
	return schema.ErrPacketTooLarge.Errorf(
		"a statement of %d bytes is bigger than the server's max_allowed_packet of %d; raise that setting",
		len(sql), s.maxPacket)
}

// FailsLate is as for a backends.Conn.
func (s *session) FailsLate() bool { return 0 < s.maxPacket && s.maxPacket < usualPacket }

// wholeRows is a result from a server with a small max_allowed_packet. That turns a longer
// computed value into NULL, and says so only in a warning.
type wholeRows struct {
	backends.Rows
	session *session
}

func (r wholeRows) Scan(batch *backends.Builder) (int, error) {
	size, err := r.Rows.Scan(batch)
	if err != io.EOF { //nolint:errorlint // A wrapped EOF is a lost connection.
		return size, err
	}
	if packets, counts := r.Rows.(*packetRows); counts && !packets.warned {
		return 0, io.EOF
	}
	r.Close()
	if err := r.session.checkWarnings(); err != nil {
		return 0, err
	}
	return 0, io.EOF
}

func (s *session) checkWarnings() error {
	const overflowed = 1301
	types := []schema.Type{{Base: schema.LongText}, {Base: schema.BigInt}, {Base: schema.LongText}}
	warnings, err := s.query("SHOW WARNINGS", types)
	if err != nil {
		return err
	}
	defer warnings.Close()
	builder := backends.NewBuilder(types)
	for err == nil {
		_, err = warnings.Scan(builder)
	}
	if err != io.EOF { //nolint:errorlint // As above.
		return err
	}
	listed := builder.Flush()
	defer listed.Release()
	// A full list may have had no room for that warning.
	suspect := int(listed.NumRows()) >= s.maxWarnings
	for row := range int(listed.NumRows()) {
		suspect = suspect || backends.Cell(listed.Column(1), row, schema.KindInt).Int() == overflowed
	}
	if suspect {
		return schema.ErrPacketTooLarge.Errorf("a computed value may be longer than the server's max_allowed_packet of %d; "+
			"raise that setting to 64M", s.maxPacket)
	}
	return nil
}
