package schema

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
)

// Statistics describes a table's rows for the planner. They steer the choice of a plan, and never an answer.
type Statistics struct {
	Rows int64 `json:"rows"`
	// Columns follows the table's columns. Statistics with another number of them are stale.
	Columns []ColumnStatistics `json:"columns"`
}

// ColumnStatistics describes one column.
type ColumnStatistics struct {
	Distinct  float64 `json:"distinct"`
	NullShare float64 `json:"null_share,omitempty"`
	// Width is the mean size of a value, in bytes.
	Width float64    `json:"width"`
	Hot   []HotValue `json:"hot,omitempty"`
	// Sample holds the column of some random rows, the same rows for every column, or nothing for
	// long values. It serves as a histogram on which any condition can be tried.
	Sample []Value `json:"sample,omitempty"`
}

// HotValue is a value that far more rows hold than most.
type HotValue struct {
	Value Value   `json:"value"`
	Share float64 `json:"share"`
}

// MarshalText stores a value as its kind, its scale, its two numbers and its text.
func (v Value) MarshalText() ([]byte, error) {
	raw := binary.AppendVarint(binary.AppendVarint([]byte{byte(v.kind), v.scale}, v.Int()), v.high)
	return base64.RawStdEncoding.AppendEncode(nil, append(raw, v.text...)), nil
}

// UnmarshalText reads what MarshalText wrote.
func (v *Value) UnmarshalText(text []byte) error {
	damaged := errors.New("a stored value is damaged")
	raw, err := base64.RawStdEncoding.AppendDecode(nil, text)
	if err != nil || len(raw) < 2 {
		return damaged
	}
	low, lowSize := binary.Varint(raw[2:])
	high, highSize := binary.Varint(raw[2+max(lowSize, 0):])
	if lowSize <= 0 || highSize <= 0 {
		return damaged
	}
	*v = Value{kind: Kind(raw[0]), scale: raw[1], low: uint64(low), high: high, text: string(raw[2+lowSize+highSize:])}
	return nil
}
