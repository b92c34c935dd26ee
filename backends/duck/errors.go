package duck

import (
	"crypto/rand"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"kintsugi/backends"
	"kintsugi/schema"
)

// envelope marks an error that passes through DuckDB as text. No user's data can imitate it.
var envelope = "kintsugi-" + rand.Text()

const envelopeFormat = " %d %s %x %x ."

// seal packs an error of a Go callback, for translate to unpack.
func seal(err error) string {
	code := schema.ErrUnknown
	var failure *schema.Error
	if errors.As(err, &failure) {
		code = failure.Code
	}
	return envelope + fmt.Sprintf(envelopeFormat, code.Number, code.State, err.Error(), schema.Redact(err))
}

// codes gives MySQL's number for a message. The first match counts.
var codes = []struct {
	pattern *regexp.Regexp
	code    schema.Code
}{
	{regexp.MustCompile(`^INTERRUPT`), schema.ErrInterrupted},
	{regexp.MustCompile(`^(Constraint|TransactionContext).*([Dd]uplicate key|contains duplicates)`), schema.ErrDuplicate},
	{regexp.MustCompile(`^Constraint.*NOT NULL`), schema.ErrNotNull},
	{regexp.MustCompile(`^TransactionContext.*[Cc]onflict`), schema.ErrDeadlock},
	{regexp.MustCompile(`^Catalog Error: Table .*does not exist`), schema.ErrNoSuchTable},
	{regexp.MustCompile(`^Catalog Error: Table .*already exists`), schema.ErrTableExists},
	{regexp.MustCompile(`^Invalid Input Error: More than one row returned by a subquery`), schema.ErrSubqueryRows},
	{regexp.MustCompile(`^Out of Range|^(Conversion|Invalid Input).*(out of range|[Oo]verflow|to DECIMAL|cast decimal value)`), schema.ErrOutOfRange},
}

// noRoom finds a lack of memory or of room to spill, which a commit reports under its own name.
var noRoom = regexp.MustCompile(`^(Out of Memory|TransactionContext Error: Failed to commit: (failed to (offload|allocate|pin)|could not allocate))`)

// wideDecimal finds, in an overflow, the mark of DuckDB's widest decimal.
var wideDecimal = regexp.MustCompile(`DECIMAL\(38|HUGEINT|INT128|aggregate state`)

func translate(message string) error {
	if _, sealed, found := strings.Cut(message, envelope); found {
		var failure schema.Error
		if _, err := fmt.Sscanf(sealed, envelopeFormat, &failure.Code.Number, &failure.Code.State, &failure.Message, &failure.Redacted); err == nil {
			return &failure
		}
	}
	if noRoom.MatchString(message) {
		return outOfRoom(message)
	}
	// The lines after the first quote the statement, and advise on settings that users cannot reach.
	message, _, _ = strings.Cut(message, "\n")
	for _, known := range codes {
		switch {
		case !known.pattern.MatchString(message):
		case known.code == schema.ErrOutOfRange && wideDecimal.MatchString(message):
			return schema.ErrTooManyDigits
		default:
			return backends.EngineError(known.code, message)
		}
	}
	return backends.EngineError(schema.ErrUnknown, message)
}

func outOfRoom(message string) error {
	if strings.Contains(message, "failed to offload") {
		return schema.ErrOutOfMemory.Errorf(
			"the router's spill files have reached their limit; narrow the query, or raise limits: spill in the topology")
	}
	message, _, _ = strings.Cut(message, "\n")
	cause := backends.EngineError(schema.ErrOutOfMemory, message)
	return schema.ErrOutOfMemory.Errorf("%v; narrow the query, or raise limits: memory in the topology", cause)
}
