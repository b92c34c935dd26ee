package shardmap

import (
	"errors"
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"kintsugi/schema"
)

// boundsFor reads a range's bounds as values of the key's family. None is rounded to the key's
// own type, so a bound means what it says, and the same for every table that has it.
func (p Placement) boundsFor(table string, key schema.Type) ([]schema.Value, error) {
	values := make([]schema.Value, len(p.Bounds))
	for i, text := range p.Bounds {
		var at Position
		if i < len(p.BoundsAt) {
			at = p.BoundsAt[i]
		}
		var err error
		if values[i], err = parseBound(text, key); err != nil {
			return nil, at.Errorf("table %s: bound %q does not suit column %s, which is %s; %w", table, text, p.Key, key, err)
		}
		if i > 0 && schema.Compare(values[i-1], values[i], key.Collation) >= 0 {
			return nil, at.Errorf("table %s: bound %q is not above %q; list the bounds in ascending order", table, text, p.Bounds[i-1])
		}
	}
	return values, nil
}

var (
	plainNumber = regexp.MustCompile(`^([+-]?\d+)(?:\.(\d+))?$`)
	// MySQL would also take 01/02/24, as 2001-02-24, which few who write it mean.
	yearFirst = regexp.MustCompile(`^\d{4}(\d{4}|[-/.]\d\d?[-/.]\d\d?)($|[ T])`)
)

func parseBound(text string, key schema.Type) (schema.Value, error) {
	trimmed := strings.TrimSpace(text)
	switch key.Kind() {
	case schema.KindText:
		return schema.TextValue(text), nil
	case schema.KindBytes:
		return schema.BytesValue(text), nil
	case schema.KindFloat:
		f, err := strconv.ParseFloat(trimmed, 64)
		if err != nil || strings.Trim(trimmed, "+-.0123456789eE") != "" {
			return schema.Value{}, errors.New("write a number, such as 1234.5")
		}
		return schema.FloatValue(f), nil
	case schema.KindDate, schema.KindDateTime:
		return parseDateBound(trimmed, key)
	case schema.KindTime:
		v, info, ok := schema.ParseTime(trimmed)
		if !ok || info.Leftover || info.Clamped || info.HasDate || !strings.Contains(trimmed, ":") {
			return schema.Value{}, errors.New("write a time, such as 18:30:00")
		}
		return v, nil
	}
	return parseExactBound(trimmed, key)
}

func parseDateBound(text string, key schema.Type) (schema.Value, error) {
	if key.Base == schema.Timestamp {
		text = strings.TrimSuffix(text, "Z")
	}
	v, info, ok := schema.ParseDateTime(text)
	if !ok || info.Leftover || !yearFirst.MatchString(text) || info.Zoned && key.Base != schema.Timestamp {
		return schema.Value{}, errors.New("write a date with its year first, such as 2024-01-31 or 2024-01-31 18:30:00")
	}
	return v, nil
}

// parseExactBound refuses more digits after the point than the key has: 1.000 may mean a thousand.
func parseExactBound(text string, key schema.Type) (schema.Value, error) {
	parts := plainNumber.FindStringSubmatch(text)
	if parts == nil || len(parts[2]) > key.Scale || len(text) > schema.MaxPrecision {
		return schema.Value{}, errors.New("write plain digits, with no separators and no more after the point than the column has")
	}
	unscaled, _ := new(big.Int).SetString(parts[1]+parts[2], 10)
	if parts[2] == "" && unscaled.IsInt64() {
		return schema.IntValue(unscaled.Int64()), nil
	}
	return schema.BigDecimalValue(unscaled, len(parts[2]))
}
