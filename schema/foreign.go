package schema

// Foreign describes a PostgreSQL column of a type that MySQL lacks. Its values read as their text,
// so a query may do with them only what gives the same result on that text.
type Foreign struct {
	// Type is the type as PostgreSQL names it.
	Type  string       `json:"type"`
	Level TextFidelity `json:"level"`
}

// TextFidelity says how far a value's text behaves as the value does.
type TextFidelity uint8

// The levels. Each includes those before it.
const (
	// TextShows is for types whose equal values may be spelled differently: 1 day is 24:00:00.
	TextShows TextFidelity = iota
	// TextEquates is for types that spell each value in one way, and sort in another: 9.0.0.1 comes before 10.0.0.1.
	TextEquates
	TextSorts
)
