package endpoint

import (
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/dolthub/vitess/go/mysql"
	"github.com/dolthub/vitess/go/sqltypes"
	querypb "github.com/dolthub/vitess/go/vt/proto/query"

	"kintsugi/algebra"
	"kintsugi/router/session"
	"kintsugi/schema"
)

const microsDigits = 6

// parameters types the values that a client bound. The listener has turned each into text.
func parameters(data *mysql.PrepareData, options session.Options) ([]*algebra.Const, error) {
	params := make([]*algebra.Const, len(data.ParamsType))
	for i, declared := range data.ParamsType {
		bound := data.BindVars["v"+strconv.Itoa(i+1)]
		if bound.GetType() == sqltypes.Null {
			params[i] = session.NullParameter()
			continue
		}
		params[i] = parameter(querypb.Type(declared), string(bound.Value), options)
		if params[i] == nil {
			return nil, schema.ErrArguments.Errorf("Incorrect arguments to EXECUTE: parameter %d is not a valid %s", i+1,
				querypb.Type(declared))
		}
	}
	return params, nil
}

// parameter returns nil for a value that its type does not have.
func parameter(declared querypb.Type, value string, options session.Options) *algebra.Const {
	switch {
	case sqltypes.IsIntegral(declared):
		if n, err := strconv.ParseInt(value, 10, 64); err == nil && declared != sqltypes.Uint64 {
			return algebra.IntConst(n)
		}
		n, err := strconv.ParseUint(value, 10, 64)
		return when(err == nil, algebra.NewConst(schema.UintValue(n), schema.Type{Base: schema.BigInt, Unsigned: true}))
	case sqltypes.IsFloat(declared):
		f, err := strconv.ParseFloat(value, 64)
		return when(err == nil && !math.IsNaN(f) && !math.IsInf(f, 0),
			algebra.NewConst(schema.FloatValue(f), schema.Type{Base: schema.Double}))
	case declared == sqltypes.Decimal:
		return decimalParameter(value)
	case declared == sqltypes.Date || declared == sqltypes.Datetime || declared == sqltypes.Timestamp:
		return dateParameter(value, declared == sqltypes.Date)
	case declared == sqltypes.Time:
		return timeParameter(value)
	}
	// The listener calls the BLOB types Text. Some drivers send bytes as a string.
	decoded := options.Client.ToUTF8(value)
	if declared == sqltypes.Text || declared == sqltypes.Bit || !utf8.ValidString(decoded) {
		return session.BytesParameter(value)
	}
	return algebra.TextConst(decoded, options.Collation)
}

func decimalParameter(value string) *algebra.Const {
	whole, fraction, _ := strings.Cut(value, ".")
	if len(value) > 2*schema.MaxPrecision || len(fraction) > schema.MaxScale {
		return nil
	}
	unscaled, ok := new(big.Int).SetString(whole+fraction, 10)
	if !ok {
		return nil
	}
	v, err := schema.BigDecimalValue(unscaled, len(fraction))
	digits := len(strings.TrimLeft(whole, "+-0")) + len(fraction)
	return when(err == nil, algebra.NewConst(v, schema.DecimalType(digits, len(fraction))))
}

// clockParts reads the numbers of a temporal parameter. The listener pads none of them,
// so that its "1:2:3.4" has four microseconds.
func clockParts(value string) (parts [7]int) {
	fields := strings.FieldsFunc(value, func(r rune) bool { return r < '0' || r > '9' })
	for i := range min(len(fields), len(parts)) {
		parts[i], _ = strconv.Atoi(fields[i])
	}
	return parts
}

func dateParameter(value string, dateOnly bool) *algebra.Const {
	p := clockParts(value)
	at := time.Date(p[0], time.Month(p[1]), p[2], p[3], p[4], p[5], p[6]*1000, time.UTC)
	normalized := [...]int{at.Year(), int(at.Month()), at.Day(), at.Hour(), at.Minute(), at.Second(), at.Nanosecond() / 1000}
	if at.Year() > 9999 || p != normalized {
		return nil
	}
	if dateOnly {
		return algebra.NewConst(schema.DateValue(at.Truncate(24*time.Hour).UnixMicro()/schema.MicrosPerDay), schema.Type{Base: schema.Date})
	}
	return algebra.NewConst(schema.DateTimeValue(at.UnixMicro()), schema.Type{Base: schema.DateTime, Scale: microsDigits})
}

func timeParameter(value string) *algebra.Const {
	const maxHours = 838
	p := clockParts(value)
	if p[0] > maxHours || p[1] >= 60 || p[2] >= 60 || p[3] >= 1e6 {
		return nil
	}
	micros := int64((p[0]*60+p[1])*60+p[2])*1e6 + int64(p[3])
	if strings.HasPrefix(value, "-") {
		micros = -micros
	}
	return algebra.NewConst(schema.TimeValue(micros), schema.Type{Base: schema.Time, Scale: microsDigits})
}
