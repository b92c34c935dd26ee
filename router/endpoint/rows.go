package endpoint

import (
	"context"
	"encoding/binary"
	"math"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/dolthub/vitess/go/mysql"
	"github.com/dolthub/vitess/go/sqltypes"
	querypb "github.com/dolthub/vitess/go/vt/proto/query"

	"kintsugi/backends"
	"kintsugi/router/session"
	"kintsugi/schema"
)

type wireColumn struct {
	schema.Type
	kind schema.Kind
	wire querypb.Type
	// recode is the character set to convert to, unless UTF-8 will do.
	recode session.Encoding
}

func (c *wireColumn) appendText(out []byte, v schema.Value) []byte {
	switch {
	case c.recode != session.Unconverted:
		return append(out, c.recode.FromUTF8(schema.Format(v, c.Type))...)
	case v.Kind() == schema.KindText: // The commonest kinds are spared the copying of their type.
		return append(out, v.Text()...)
	case v.Kind() == schema.KindInt && c.Base != schema.Year && !c.Display.ZeroFill:
		return strconv.AppendInt(out, v.Int(), 10)
	}
	return schema.AppendFormat(out, v, c.Type)
}

// appendCounted puts a value's text behind its length.
func (c *wireColumn) appendCounted(out []byte, v schema.Value) []byte {
	const oneByte = 251
	start := len(out) + 1
	out = c.appendText(append(out, 0), v)
	length := len(out) - start
	if length < oneByte {
		out[start-1] = byte(length)
		return out
	}
	mark, width := byte(0xfc), 2
	if length >= 1<<24 {
		mark, width = 0xfe, 8
	} else if length >= 1<<16 {
		mark, width = 0xfd, 3
	}
	out[start-1] = mark
	var bytes [8]byte
	binary.LittleEndian.PutUint64(bytes[:], uint64(length))
	return slices.Insert(out, start, bytes[:width]...)
}

func (c *wireColumn) appendBinary(out []byte, v schema.Value) []byte {
	switch c.wire {
	case sqltypes.Int8, sqltypes.Uint8:
		return append(out, byte(v.Int()))
	case sqltypes.Int16, sqltypes.Uint16, sqltypes.Year:
		return binary.LittleEndian.AppendUint16(out, uint16(v.Int()))
	case sqltypes.Int24, sqltypes.Uint24, sqltypes.Int32, sqltypes.Uint32:
		return binary.LittleEndian.AppendUint32(out, uint32(v.Int()))
	case sqltypes.Int64, sqltypes.Uint64:
		return binary.LittleEndian.AppendUint64(out, uint64(v.Int()))
	case sqltypes.Float32:
		return binary.LittleEndian.AppendUint32(out, math.Float32bits(float32(v.Float())))
	case sqltypes.Float64:
		return binary.LittleEndian.AppendUint64(out, math.Float64bits(v.Float()))
	case sqltypes.Date, sqltypes.Datetime, sqltypes.Timestamp:
		return appendBinaryInstant(out, v)
	case sqltypes.Time:
		return appendBinaryTime(out, v.Int())
	}
	return c.appendCounted(out, v)
}

// appendBinaryInstant leaves out the trailing parts that are zero, as MySQL does.
func appendBinaryInstant(out []byte, v schema.Value) []byte {
	if v.IsZeroDate() {
		return append(out, 0)
	}
	start := len(out)
	year, month, day := v.DateParts()
	out = append(binary.LittleEndian.AppendUint16(append(out, 0), uint16(year)), byte(month), byte(day))
	if micros := (v.Int()%schema.MicrosPerDay + schema.MicrosPerDay) % schema.MicrosPerDay; v.Kind() == schema.KindDateTime && micros != 0 {
		out = appendBinaryClock(out, micros)
	}
	out[start] = byte(len(out) - start - 1)
	return out
}

func appendBinaryTime(out []byte, micros int64) []byte {
	start := len(out)
	if out = append(out, 0); micros != 0 {
		size := max(micros, -micros)
		out = binary.LittleEndian.AppendUint32(append(out, when[byte](micros < 0, 1)), uint32(size/schema.MicrosPerDay))
		out = appendBinaryClock(out, size%schema.MicrosPerDay)
	}
	out[start] = byte(len(out) - start - 1)
	return out
}

func appendBinaryClock(out []byte, micros int64) []byte {
	seconds := micros / 1e6
	if out = append(out, byte(seconds/3600), byte(seconds/60%60), byte(seconds%60)); micros%1e6 == 0 {
		return out
	}
	return binary.LittleEndian.AppendUint32(out, uint32(micros%1e6))
}

// packetWriter puts rows straight into the link's outbox. The listener writes the packets before and after them.
type packetWriter struct {
	conn    *mysql.Conn
	link    *link
	out     *reply
	fields  []*querypb.Field
	columns []wireColumn
}

func (w *packetWriter) write(ctx context.Context, batch arrow.RecordBatch) error {
	if err := w.finish(); err != nil {
		return err
	}
	l, cells := w.link, backends.ColumnsOf(batch)
	for row := range int(batch.NumRows()) {
		l.begin()
		if w.out.binary {
			l.out = w.appendBinaryRow(l.out, cells, row)
		} else {
			l.out = w.appendTextRow(l.out, cells, row)
		}
		l.end()
		if len(l.out) < sendSize {
			continue
		}
		if err := l.flush(); err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return nil
}

// finish sends the columns, unless they have gone.
func (w *packetWriter) finish() error {
	if w.out.started {
		return nil
	}
	if err := w.out.deliver(&sqltypes.Result{Fields: w.fields}); err != nil {
		return err
	}
	return w.conn.FlushBuffer()
}

func (w *packetWriter) appendTextRow(out []byte, cells []backends.Column, row int) []byte {
	for i := range w.columns {
		column := &w.columns[i]
		if v := cells[i].Value(row, column.kind); v.IsNull() {
			out = append(out, mysql.NullValue)
		} else {
			out = column.appendCounted(out, v)
		}
	}
	return out
}

func (w *packetWriter) appendBinaryRow(out []byte, cells []backends.Column, row int) []byte {
	const firstBit = 2
	nulls := len(out) + 1
	out = append(out, make([]byte, 1+(len(w.columns)+firstBit+7)/8)...)
	for i := range w.columns {
		column := &w.columns[i]
		if v := cells[i].Value(row, column.kind); v.IsNull() {
			out[nulls+(i+firstBit)/8] |= 1 << ((i + firstBit) % 8)
		} else {
			out = column.appendBinary(out, v)
		}
	}
	return out
}
