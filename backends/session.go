package backends

import (
	"net/url"
	"strconv"
	"time"

	"kintsugi/rewrite"
	"kintsugi/schema"
)

// Session is one connection to an engine. Its methods block, and leave cancellation,
// reuse and the state of transactions to the Pool, which is the same for every engine.
type Session interface {
	Dialect() *rewrite.Dialect
	Query(sql string, types []schema.Type) (Rows, error)
	Exec(sql string) error
	Affected() int64
	// Fill runs in a transaction, and does not close the batches.
	Fill(table *schema.Table, rows Batches) error
	Tables(inSchema string) ([]*schema.Table, error)
	// ForWriter has the session read what is committed, and the server end it after a time of silence.
	ForWriter(silence time.Duration) error
	Begin(access Access) error
	// End commits the open transaction, or rolls it back.
	End(commit bool) error
	// Resume keeps a snapshot usable after a statement in it has failed or was cut short.
	Resume() error
	// Broken reports whether the connection is lost.
	Broken() bool
	Close()

	// Interrupt asks the engine to stop the running statement. Any goroutine may call it.
	Interrupt()
	// Sever gives up on an engine that does not answer. Any goroutine may call it.
	Sever()
}

// Rows is the result of a Session's query.
type Rows interface {
	// Scan adds the next row to the batch and says roughly how many bytes it took, or returns io.EOF.
	Scan(batch *Builder) (int, error)
	// Close frees the session, if need be by reading what is left.
	Close()
}

// Options are the settings of a shard's URL that every server engine takes.
type Options struct {
	PoolSize       int
	ConnectTimeout time.Duration
}

// ParseURL reads a shard's URL, and takes the Options out of its query.
func ParseURL(text string) (*url.URL, Options, error) {
	address, err := url.Parse(text)
	if err != nil {
		// The parser's own message would repeat the password.
		return nil, Options{}, schema.ErrUnknown.Errorf("the URL is malformed; percent-encode special characters in the password")
	}
	query := address.Query()
	size, seconds := 20, 5
	for name, setting := range map[string]*int{"pool_size": &size, "connect_timeout": &seconds} {
		if !query.Has(name) {
			continue
		}
		if *setting, err = strconv.Atoi(query.Get(name)); err != nil || *setting < 1 {
			return nil, Options{}, schema.ErrUnknown.Errorf("the URL's %s must be a whole number above 0", name)
		}
		query.Del(name)
	}
	address.RawQuery = query.Encode()
	return address, Options{PoolSize: size, ConnectTimeout: time.Duration(seconds) * time.Second}, nil
}
