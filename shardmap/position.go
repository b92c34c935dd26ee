package shardmap

import "fmt"

// Position is a place in a topology file. The zero position is nowhere.
type Position struct {
	File         string
	Line, Column int
}

// Errorf makes an error that starts with the position.
func (p Position) Errorf(format string, args ...any) error {
	if p == (Position{}) {
		return fmt.Errorf(format, args...)
	}
	return fmt.Errorf("%s:%d:%d: %w", p.File, p.Line, p.Column, fmt.Errorf(format, args...))
}
