package postgres

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"math"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"kintsugi/backends"
	"kintsugi/schema"
)

// epochDays is the day from which PostgreSQL counts: 2000-01-01.
const epochDays = 10957

var allBinary = []int16{pgtype.BinaryFormatCode}

type rows struct {
	session *session
	source  *pgconn.ResultReader
	targets []backends.Target
	oids    []uint32
	digits  []byte
	ended   bool
	failure error
}

func (s *session) Query(sql string, types []schema.Type) (backends.Rows, error) {
	if err := s.enter(); err != nil {
		return nil, err
	}
	r := &rows{session: s, source: s.link.ExecParams(context.Background(), sql, nil, nil, nil, allBinary)}
	for _, field := range r.source.FieldDescriptions() {
		r.oids = append(r.oids, field.DataTypeOID)
	}
	var err error
	if r.targets, err = backends.Targets(types, len(r.oids)); err != nil {
		if failure := r.end(); failure != nil {
			return nil, failure
		}
		return nil, err
	}
	return r, nil
}

func (r *rows) Close() { _ = r.end() }

// end reads what is left, and frees the session.
func (r *rows) end() error {
	if !r.ended {
		_, err := r.source.Close()
		r.ended, r.failure = true, r.session.leave(r.session.translate(err))
	}
	return r.failure
}

func (r *rows) Scan(batch *backends.Builder) (size int, err error) {
	if !r.source.NextRow() {
		if err := r.end(); err != nil {
			return 0, err
		}
		return 0, io.EOF
	}
	for i, raw := range r.source.Values() {
		var v schema.Value
		if raw != nil {
			if v, err = r.decode(raw, r.oids[i], r.targets[i]); err != nil {
				return 0, err
			}
		}
		size += 8 + len(raw)
		batch.Append(i, v)
	}
	return size, nil
}

func (r *rows) decode(raw []byte, oid uint32, target backends.Target) (schema.Value, error) {
	switch oid {
	case pgtype.BoolOID, pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID:
		return target.Fit(schema.IntValue(integer(raw)))
	case pgtype.Float4OID:
		return target.Fit(schema.FloatValue(float64(math.Float32frombits(uint32(integer(raw))))))
	case pgtype.Float8OID:
		return target.Fit(schema.FloatValue(math.Float64frombits(uint64(integer(raw)))))
	case pgtype.NumericOID:
		var finite bool
		if r.digits, finite = appendNumeric(r.digits[:0], raw); !finite {
			return schema.Value{}, schema.ErrOutOfRange.Errorf("DECIMAL value is out of range: MySQL has no NaN and no infinity")
		}
		return target.Number(r.digits)
	case pgtype.DateOID:
		return target.Fit(schema.DateValue(integer(raw) + epochDays))
	case pgtype.TimestampOID, pgtype.TimestamptzOID:
		const epoch = epochDays * schema.MicrosPerDay
		return target.Fit(schema.DateTimeValue(min(integer(raw), math.MaxInt64-epoch) + epoch))
	case pgtype.VarcharOID:
		// JSON has this type only where it comes from an adopted column: see rewrite.StoredColumn.
		if target.Kind == schema.KindJSON {
			return schema.ParseJSON(string(raw))
		}
		fallthrough
	case pgtype.TextOID, pgtype.BPCharOID, pgtype.NameOID, pgtype.UnknownOID, pgtype.ByteaOID:
		return target.Fit(schema.TextValue(backends.Borrow(raw)))
	}
	return schema.Value{}, fmt.Errorf("PostgreSQL sent a value of the unexpected type %d; has a table been altered?", oid)
}

// integer reads a signed big-endian number of any width.
func integer(raw []byte) (n int64) {
	switch len(raw) {
	case 8:
		return int64(binary.BigEndian.Uint64(raw))
	case 4:
		return int64(int32(binary.BigEndian.Uint32(raw)))
	case 2:
		return int64(int16(binary.BigEndian.Uint16(raw)))
	case 1:
		return int64(raw[0])
	}
	return 0
}

// appendNumeric spells a numeric, which comes as a count of digits in base 10000,
// the place of the first, a sign, a scale for display, and then those digits.
func appendNumeric(text, raw []byte) (_ []byte, finite bool) {
	const positive, negative = 0x0000, 0x4000
	first, groups := int(integer(raw[2:4])), raw[8:]
	switch binary.BigEndian.Uint16(raw[4:]) {
	case negative:
		text = append(text, '-')
	case positive:
	default:
		return text, false
	}
	for place := max(first, 0); place >= min(first-len(groups)/2+1, 0); place-- {
		var group uint16
		if at := 2 * (first - place); at >= 0 && at < len(groups) {
			group = binary.BigEndian.Uint16(groups[at:])
		}
		if place == -1 {
			text = append(text, '.')
		}
		text = append(text, '0'+byte(group/1000), '0'+byte(group/100%10), '0'+byte(group/10%10), '0'+byte(group%10))
	}
	return text, true
}
