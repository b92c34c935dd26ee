package rewrite

import (
	"slices"

	"kintsugi/algebra"
	"kintsugi/schema"
)

// Dialect is all that differs between the servers that can be a shard: their SQL, what they compute exactly
// as MySQL 9.6 does, and how they store a table. Other packages ask it, and never test an engine's name.
type Dialect struct {
	// Name is unique. EXPLAIN and the console show it.
	Name string
	// Engine is the family: the protocol, the syntax, and the column of the functions' forms.
	Engine schema.Engine

	// Embedded says that the engine runs in the router's process, and that nobody else uses its data.
	Embedded bool
	// TransactionalDDL says that CREATE, ALTER and DROP commit or roll back with their transaction.
	TransactionalDDL bool
	// HasJSON says that the server has MySQL's JSON type. Elsewhere a document is stored as text.
	HasJSON bool
	// HoldsOddDates says that an adopted table may hold dates such as 0000-00-00.
	HoldsOddDates bool
	// IgnoresColumnCase says that a column's name may be written in any letter case.
	IgnoresColumnCase bool
	// NamesDuplicates says that the error for a broken unique key shows the key's values as MySQL does.
	NamesDuplicates bool
	// TakesHints says that a statement can name the index to use, and the table from which its joins start.
	TakesHints bool
	// SamplesPages says that the server can sample a table without reading all of it.
	SamplesPages bool
	// AnalyzesTemporary says that the optimizer knows nothing of a temporary table until it is analyzed.
	AnalyzesTemporary bool
	// SnapshotMissesReplacement says that a table looks empty to a snapshot once it was truncated or swapped. See ListReplaced.
	SnapshotMissesReplacement bool
	// FeedsMirrors says that a mirror can follow the server's log. CountsGTIDsByDomain says that its GTIDs are MariaDB's.
	FeedsMirrors, CountsGTIDsByDomain bool

	Costs Costs
	// MostInline bounds the bytes of received rows that are written into a statement. More go into a temporary table.
	MostInline int
	// MostListed bounds the keys of a reduction that are sent as a list.
	MostListed int

	Locks   Locks
	Queries Queries
	Session Session

	// collates reports whether the server compares text under a collation as MySQL does.
	collates func(schema.Collation) bool
	// byteCollation is the server's name for schema.BytewiseText, in the MySQL family. Text is held in it where collates is false.
	byteCollation string
	// exactCall, where set, narrows the family's forms to the calls that this server computes exactly.
	exactCall func(*Dialect, *algebra.Call) bool
	// exactWindow, where set, does the same for window functions.
	exactWindow func(algebra.WindowCall) bool
	// sortsByPrefix says that the server sorts and groups a long string by its first bytes only.
	sortsByPrefix bool
	// cutsTimesInJSON says that a TIME of a day or more changes on its way into a document.
	cutsTimesInJSON bool
	// rowConstructor opens a row of VALUES.
	rowConstructor string
	// raise is an expression that fails, with an error that quotes the text in the place of %s.
	raise  string
	guards guards
}

func (d *Dialect) String() string { return d.Name }

// Collates reports whether the server's own = and < on text of a collation agree with MySQL's.
// Where they do not, the router's tables keep each text's weight in a hidden column.
func (d *Dialect) Collates(c schema.Collation) bool { return d.collates(c) }

// KeepsCollation reports whether a text or a document carries its way of comparing with it, as in MySQL.
// Any other is held by its bytes, so the server's groups of it are those of equal spelling.
func (d *Dialect) KeepsCollation(t schema.Type) bool {
	if t.Kind() == schema.KindJSON {
		return d.HasJSON
	}
	return d.Engine == schema.MySQL && d.Collates(t.Collation)
}

// Costs are an engine's times for one unit of work, in microseconds. Only their rough proportions matter.
type Costs struct {
	RoundTrip               float64
	SendRow, SendCell       float64
	ReceiveRow, ReceiveCell float64
	Join, Group             float64
	// Probe is what an engine that joins by nested loops takes to look up a further table for one joined row.
	Probe float64
}

// Queries asks a server about itself. Each is empty where the server cannot say.
type Queries struct {
	// ChangeCounter gives a label and a text that moves with every change on the server, DDL included.
	ChangeCounter string
	// MayCreate is a condition that holds where the account may create tables.
	MayCreate string
	// OtherSchemas names the schemas of the database that are not on the search path, and have a table that the account may read.
	OtherSchemas string
	// LogPosition gives the identity of a primary, a space, and its place in its log. It gives '' where the log has no positions.
	LogPosition string
	// LogEnd is like LogPosition, and also covers the commits that are not yet on disk.
	LogEnd string
	// HasApplied gives 'true' or 'false' on a replica, for an identity %[1]s and a place %[2]s, and NULL on any other server.
	HasApplied string
}

// Session is how the servers of the MySQL family differ on a connection.
type Session struct {
	// Settings pins all that a server's configuration could change in an answer.
	Settings string
	// Isolation names the variable that holds the isolation level.
	Isolation string
	// ListsDefaultsAsSQL says that the catalog gives a column's default as an expression, with a text in quotes.
	ListsDefaultsAsSQL bool
}

func everyCollation(schema.Collation) bool { return true }

func onlyBytewise(c schema.Collation) bool { return c == schema.BytewiseText }

// Dialects lists every dialect, in the order in which plans print them.
var Dialects = [...]*Dialect{MySQL, MySQL8, MariaDB, Postgres, DuckDB}

// Number is the dialect's place in Dialects.
func (d *Dialect) Number() int { return slices.Index(Dialects[:], d) }

// Newest is the dialect of an engine's newest version. It stands in for a server that has not been reached yet.
func Newest(engine schema.Engine) *Dialect {
	return [...]*Dialect{schema.MySQL: MySQL, schema.Postgres: Postgres, schema.DuckDB: DuckDB}[engine]
}
