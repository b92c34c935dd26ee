package config

import (
	"strings"
	"testing"
	"time"
)

func operationOf(text string) (Operation, error) {
	topology, err := Parse("t.yaml", []byte("database: shop\nshards: [{name: s1, url: \"embedded:\"}]\n"+text), ".")
	if err != nil {
		return Operation{}, err
	}
	return topology.Operation, nil
}

func TestOperation(t *testing.T) {
	got, err := operationOf(`limits: {memory: 1.5 GiB, spill: 2gb, running: 3, queued: 0, statement_timeout: 90 S, drain_timeout: Off}
faults: {max_replica_lag: off, hedge_after: 250ms}
log: {format: JSON}`)
	want := Operation{
		Limits{Memory: 3 << 29, Spill: 2e9, Running: 3, QueueTimeout: 5 * time.Minute, StatementTimeout: 90 * time.Second},
		Faults{ShardTimeout: 10 * time.Second, HedgeAfter: 250 * time.Millisecond},
		Log{JSON: true, SlowQuery: 10 * time.Second},
	}
	if got != want || err != nil {
		t.Errorf("got %+v, %v", got, err)
	}
	for text, want := range map[string]string{
		"limits: {memory: 512}":           "t.yaml:3:18: limits: memory must be a size with its unit",
		`limits: {memory: "1,5GB"}`:       "must be a size",
		"limits: {running: 0}":            "from 1 to a million",
		"limits: {statement_timeout: 30}": "must be a time with its unit",
		"faults: {shard_timeout: off}":    "must be a time with its unit",
		"faults: {hedge: 1s}":             `unknown key "hedge"`,
		"log: {format: xml}":              "text or json",
	} {
		if _, err := operationOf(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}
