package config

import (
	"cmp"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// Limits bounds the work that the router takes on. A zero leaves the choice to the router, or sets no bound.
type Limits struct {
	// Memory and Spill are in bytes.
	Memory, Spill int64
	// Running counts the heavy statements that may run at once, and Queued those that may wait.
	Running, Queued                              int
	QueueTimeout, StatementTimeout, DrainTimeout time.Duration
}

// Faults says when a server is given up on, and when a replica may stand in. A zero turns the last two off.
type Faults struct {
	ShardTimeout, MaxReplicaLag, HedgeAfter time.Duration
}

// Log says what is logged, and how. A zero SlowQuery logs none.
type Log struct {
	JSON      bool
	SlowQuery time.Duration
}

// Operation is how the router runs, whatever its shards and tables are.
type Operation struct {
	Limits Limits
	Faults Faults
	Log    Log
}

var defaultOperation = Operation{
	Limits{Queued: 1000, QueueTimeout: 5 * time.Minute, DrainTimeout: 25 * time.Second},
	Faults{ShardTimeout: 10 * time.Second, MaxReplicaLag: 10 * time.Second},
	Log{SlowQuery: 10 * time.Second},
}

const leastMemory = 64 << 20

func readOperation(top map[string]*node) (Operation, error) {
	o := defaultOperation
	err := cmp.Or(
		readSection("limits", top["limits"],
			size("memory", &o.Limits.Memory, leastMemory), size("spill", &o.Limits.Spill, 1<<20),
			number("running", &o.Limits.Running, 1), number("queued", &o.Limits.Queued, 0),
			span("queue_timeout", &o.Limits.QueueTimeout), spanOrOff("statement_timeout", &o.Limits.StatementTimeout),
			spanOrOff("drain_timeout", &o.Limits.DrainTimeout)),
		readSection("faults", top["faults"],
			span("shard_timeout", &o.Faults.ShardTimeout), spanOrOff("max_replica_lag", &o.Faults.MaxReplicaLag),
			spanOrOff("hedge_after", &o.Faults.HedgeAfter)),
		readSection("log", top["log"],
			setting{"format", "text or json", func(text string) bool {
				o.Log.JSON = strings.EqualFold(text, "json")
				return o.Log.JSON || strings.EqualFold(text, "text")
			}},
			spanOrOff("slow_query", &o.Log.SlowQuery)))
	return o, err
}

// setting is a key of a section. Take stores its value, and reports whether that has the right form.
type setting struct {
	key, form string
	take      func(text string) bool
}

func readSection(name string, n *node, settings ...setting) error {
	if n == nil || n.shape == empty {
		return nil
	}
	keys := make([]string, len(settings))
	for i, s := range settings {
		keys[i] = s.key
	}
	fields, err := n.fields(name, keys...)
	if err != nil {
		return err
	}
	for _, s := range settings {
		if value := fields[s.key]; value != nil {
			text, err := value.word(name + ": " + s.key)
			if err != nil {
				return err
			}
			if !s.take(text) {
				return value.Errorf("%s: %s must be %s", name, s.key, s.form)
			}
		}
	}
	return nil
}

func size(key string, into *int64, least uint64) setting {
	return setting{key, "a size with its unit, such as 512MiB or 8GB, of at least " + humanize.IBytes(least), func(text string) bool {
		bytes, err := humanize.ParseBytes(text)
		*into = int64(bytes)
		// The parser drops a comma, which would make 15GB of 1,5GB.
		return err == nil && bytes >= least && bytes <= math.MaxInt64/4 && !strings.Contains(text, ",")
	}}
}

func number(key string, into *int, least int) setting {
	const most = 1_000_000
	return setting{key, "a whole number from " + strconv.Itoa(least) + " to a million", func(text string) bool {
		n, err := strconv.Atoi(text)
		*into = n
		return err == nil && n >= least && n <= most
	}}
}

func span(key string, into *time.Duration) setting {
	const longest = 365 * 24 * time.Hour
	return setting{key, "a time with its unit, such as 250ms, 30s or 5m, from a millisecond to a year", func(text string) bool {
		d, err := time.ParseDuration(strings.ToLower(strings.ReplaceAll(text, " ", "")))
		*into = d
		return err == nil && d >= time.Millisecond && d <= longest
	}}
}

func spanOrOff(key string, into *time.Duration) setting {
	s := span(key, into)
	return setting{key, s.form + ", or off", func(text string) bool { return s.take(text) || strings.EqualFold(text, "off") }}
}
