package mysql

import (
	"bytes"
	"context"
	"database/sql/driver"
	"fmt"
	"io"

	"kintsugi/backends"
	"kintsugi/schema"
)

// rows reads the text protocol, which answers in one round trip where a prepared statement takes two.
type rows struct {
	session *session
	source  driver.Rows
	targets []backends.Target
	cells   []driver.Value
}

func (s *session) Query(sql string, types []schema.Type) (backends.Rows, error) {
	if err := s.checkLength(sql); err != nil {
		return nil, err
	}
	rows, err := s.query(sql, types)
	if err == nil && s.FailsLate() {
		return wholeRows{rows, s}, nil
	}
	return rows, err
}

func (s *session) query(sql string, types []schema.Type) (backends.Rows, error) {
	if s.plain != nil && len(sql) < fullPacket-1 {
		return s.queryPackets(sql, types)
	}
	source, err := s.link.QueryContext(context.Background(), sql, nil)
	if err != nil {
		return nil, s.translate(err)
	}
	r := &rows{session: s, source: source, cells: make([]driver.Value, len(types))}
	if r.targets, err = backends.Targets(types, len(source.Columns())); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

func (r *rows) Close() { _ = r.session.translate(r.source.Close()) }

func (r *rows) Scan(batch *backends.Builder) (size int, err error) {
	if err := r.source.Next(r.cells); err == io.EOF { //nolint:errorlint // The driver's end of rows is never wrapped.
		return 0, io.EOF
	} else if err != nil {
		return 0, r.session.translate(err)
	}
	for i, target := range r.targets {
		var v schema.Value
		switch cell := r.cells[i].(type) {
		case nil:
		case int64:
			v, err = target.Fit(schema.IntValue(cell))
		case float64:
			v, err = target.Fit(schema.FloatValue(cell))
		case float32:
			v, err = target.Fit(schema.FloatValue(float64(cell)))
		case []byte:
			size += len(cell)
			v, err = r.session.decode(cell, target)
		default:
			err = fmt.Errorf("the MySQL driver sent a value of type %T", cell)
		}
		if err != nil {
			return 0, err
		}
		batch.Append(i, v)
	}
	return size + 8*len(r.targets), nil
}

func (s *session) decode(text []byte, target backends.Target) (schema.Value, error) {
	switch target.Kind {
	case schema.KindInt, schema.KindUint, schema.KindDecimal, schema.KindFloat:
		return target.Number(text)
	case schema.KindDate, schema.KindDateTime:
		v, ok := parseInstant(text)
		if !ok {
			return schema.Value{}, schema.ErrBadValue.Errorf("Incorrect date value: '%.40s'", text)
		}
		return target.Fit(v)
	case schema.KindTime:
		clock, negative := bytes.CutPrefix(text, []byte("-"))
		micros, ok := parseClock(clock)
		if !ok {
			return schema.Value{}, schema.ErrBadValue.Errorf("Incorrect time value: '%.40s'", text)
		}
		if negative {
			micros = -micros
		}
		return schema.TimeValue(micros), nil
	case schema.KindJSON:
		if s.dialect.HasJSON {
			return schema.TypedJSON(backends.Borrow(text))
		}
	}
	return target.Fit(schema.TextValue(backends.Borrow(text)))
}

// parseInstant reads a date, with or without a time, in the one spelling that a server sends.
func parseInstant(text []byte) (v schema.Value, ok bool) {
	if len(text) < len("2006-01-02") {
		return v, false
	}
	c := schema.Civil{Year: digits(text[:4]), Month: digits(text[5:7]), Day: digits(text[8:10])}
	if min(c.Year, c.Month, c.Day) < 0 || c.Month > 12 || c.Day > 31 {
		return v, false
	}
	var sinceMidnight int64
	if len(text) > len("2006-01-02") {
		sinceMidnight, ok = parseClock(text[11:])
		if !ok {
			return v, false
		}
	}
	if c.Month == 0 || c.Day == 0 || !c.InRange() {
		return schema.DateTimeValue(schema.OddDate(schema.KindDateTime, c).Int() + sinceMidnight), true
	}
	return schema.DateTimeValue(c.Micros() + sinceMidnight), true
}

func parseClock(text []byte) (micros int64, ok bool) {
	clock, fraction, _ := bytes.Cut(text, []byte("."))
	n := len(clock)
	if n < len("15:04:05") || len(fraction) > 6 {
		return 0, false
	}
	hours, minutes, seconds, part := digits(clock[:n-6]), digits(clock[n-5:n-3]), digits(clock[n-2:]), digits(fraction)
	for range 6 - len(fraction) {
		part *= 10
	}
	return int64((hours*60+minutes)*60+seconds)*1e6 + int64(part), min(hours, minutes, seconds, part) >= 0
}

// digits reads a short number. It is -1 for anything else.
func digits(text []byte) (n int) {
	for _, c := range text {
		if c < '0' || c > '9' {
			return -1
		}
		n = n*10 + int(c-'0')
	}
	return n
}
