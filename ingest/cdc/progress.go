package cdc

import (
	"crypto/rand"
	"encoding/json"
	"slices"
	"strings"

	"kintsugi/algebra"
	"kintsugi/catalog"
	"kintsugi/config"
	"kintsugi/ingest/cdc/mapping"
	"kintsugi/ingest/cdc/source"
	"kintsugi/schema"
)

// progressFormat numbers the stored form of progress.
// Format 1 lacks some fields, whose zero values are right for it.
const progressFormat = 2

// progress is all that a pipeline stores, as JSON.
type progress struct {
	Format int `json:"format"`
	// ID keeps the pipeline's slot apart from that of another warehouse's pipeline of the same name.
	ID         string `json:"id"`
	Engine     string `json:"engine"`
	Generation int    `json:"generation"`
	// Started says that Position is a place in the source's log.
	Started  bool   `json:"started"`
	Position string `json:"position"`
	// AsOf is in microseconds, or 0.
	AsOf int64 `json:"as_of"`
	// Stopped says that the pipeline has met a failure that lasts, and has not caught up since.
	Stopped bool    `json:"stopped,omitempty"`
	Feeds   []*feed `json:"feeds"`
	// PassedOver is never changed in place.
	PassedOver []passedOver `json:"passed_over,omitempty"`
	// Served is the serial number of the orders whose copies have been begun.
	Served int64 `json:"served,omitempty"`
	// Enlisted says that the source may hold a slot or a publication for the mirrors of its shard.
	Enlisted bool `json:"enlisted,omitempty"`
}

// phase is how far a mapping has come. They follow each other in this order.
type phase string

const (
	// waiting lets the log reach the present, since what lies before may be in a shape that the mapping cannot read.
	waiting phase = "waiting"
	// stale waits too, with rows that the log cannot bring up to date. It leads to emptying, and waiting straight to copying.
	stale      phase = "stale"
	emptying   phase = "emptying"
	copying    phase = "copying"
	catchingUp phase = "catching up"
	published  phase = "published"
)

// feed is the progress of one mapping.
type feed struct {
	From  string        `json:"from"`
	To    string        `json:"to"`
	Shape mapping.Shape `json:"shape"`
	Phase phase         `json:"phase"`
	// At is when the copy began, in microseconds. First and Again are as in mapping.Mode.
	At     int64         `json:"at,omitempty"`
	First  bool          `json:"first,omitempty"`
	Again  bool          `json:"again,omitempty"`
	Cursor source.Cursor `json:"cursor,omitempty"`
	// Outdated marks a published feed that the log cannot take past the position. Its rows are right up to there.
	Outdated bool `json:"outdated,omitempty"`
	// Fingerprint is that of the source's table, and Layout that of the router's.
	Fingerprint source.Fingerprint `json:"fingerprint,omitempty"`
	Layout      string             `json:"layout,omitempty"`
	// Derived is set for a mapping that a wildcard stands for.
	Derived *derivation `json:"derived,omitempty"`
	// Only limits the emptying and the copy to the rows that are being repaired.
	Only mapping.KeySet `json:"only,omitempty"`
	// Rejects has the rows that are set aside, under the mapping's Admission.
	Rejects   mapping.Rejects `json:"rejects,omitempty"`
	Admission string          `json:"admission,omitempty"`

	mapping *mapping.Mapping
}

func (f *feed) mode() mapping.Mode {
	if f.Phase == published {
		return mapping.Mode{}
	}
	return mapping.Mode{At: f.At, First: f.First, Again: f.Again, RemovalsOnly: f.Phase == waiting, Only: f.Only}
}

// follows reports whether the log matters to the feed. It does not while the table has none of its rows, or none that will stay.
func (f *feed) follows() bool { return f.Phase != stale && (f.Phase != waiting || f.Again) }

// discard has the feed's rows removed and copied anew.
func (f *feed) discard() {
	if f.Phase == published {
		f.Outdated = true
		return
	}
	f.Phase, f.Again, f.Cursor, f.Only = stale, false, nil, nil
}

func decodeProgress(stored []byte) (*progress, error) {
	if stored == nil {
		return &progress{Format: progressFormat, ID: strings.ToLower(rand.Text()[:8])}, nil
	}
	p := &progress{}
	err := json.Unmarshal(stored, p)
	switch {
	case p.Format > progressFormat:
		return nil, source.Stopf("its stored position has format %d, and this Kintsugi reads format %d; upgrade Kintsugi", p.Format, progressFormat)
	case err != nil || p.Format < 1:
		return nil, source.Stopf("its stored position is damaged; restore the shards from a backup, or give the pipeline a new name")
	}
	p.Format = progressFormat
	return p, nil
}

func (p *progress) encode() []byte {
	stored, _ := json.Marshal(p) // Progress always encodes.
	return stored
}

// clone shares nothing that a session changes.
func (p *progress) clone() *progress {
	copied := *p
	copied.Feeds = algebra.Map(p.Feeds, func(f *feed) *feed { return new(*f) })
	return &copied
}

// derivationOf is the last one that was made for a wildcard's mapping, or nil.
func (p *progress) derivationOf(m config.Mapping) *derivation {
	if f := p.feedOf(m.From.Text, m.To.Text); f != nil {
		return f.Derived
	}
	for _, passed := range p.PassedOver {
		if passed.From == m.From.Text && passed.To == m.To.Text {
			return passed.Derived
		}
	}
	return nil
}

// noteRejects follows the ops that set rows aside, or take them back.
func (p *progress) noteRejects(ops []mapping.Op) (err error) {
	var f *feed
	for i := range ops {
		if m := ops[i].Mapping(); f == nil || f.mapping != m {
			f = p.feedOf(m.From.Name, m.To)
		}
		if f.Rejects, err = f.Rejects.After(&ops[i]); err != nil {
			return err
		}
	}
	return nil
}

// feedOf returns nil where there is none.
func (p *progress) feedOf(from, to string) *feed {
	at := slices.IndexFunc(p.Feeds, func(f *feed) bool { return f.From == from && f.To == to })
	if at < 0 {
		return nil
	}
	return p.Feeds[at]
}

func (p *progress) has(phases ...phase) bool {
	return slices.ContainsFunc(p.Feeds, func(f *feed) bool { return slices.Contains(phases, f.Phase) })
}

func (p *progress) isUnfinished() bool { return p.has(waiting, stale, emptying, copying, catchingUp) }

// move takes every feed of one phase to another.
func (p *progress) move(from, to phase) {
	for _, f := range p.Feeds {
		if f.Phase == from {
			f.Phase = to
		}
	}
}

// endCopies is for the moment at which the position has passed the copies that are done.
func (p *progress) endCopies() {
	for _, f := range p.Feeds {
		if f.Phase == catchingUp {
			f.Phase, f.Only = published, nil
		}
	}
}

// beginCopies is for the moment at which the position has reached the present.
func (p *progress) beginCopies() {
	p.move(waiting, copying)
	p.move(stale, emptying)
}

// forgetLog has every table copied again, from a new position.
func (p *progress) forgetLog() { p.Started, p.Position, p.AsOf = false, "", 0 }

// checksKeys reports whether a feed in one of these phases looks out for another source row under its keys.
func (p *progress) checksKeys(phases ...phase) bool {
	return slices.ContainsFunc(p.Feeds, func(f *feed) bool { return f.mapping.MayCollide() && slices.Contains(phases, f.Phase) })
}

// derivedInto is the feed by which a wildcard fills a table, or the mapping's that it is about to take over. It is nil where there is none.
func (p *progress) derivedInto(table schema.Name) *feed {
	to := config.TextOf(table)
	at := slices.IndexFunc(p.Feeds, func(f *feed) bool { return f.To == to && (f.Derived != nil || f.From == table.Base()) })
	if at < 0 {
		return nil
	}
	return p.Feeds[at]
}

// leftBehind is nil unless a wildcard has filled a table, and now passes it over.
func (p *progress) leftBehind(table schema.Name, current *catalog.Catalog) *passedOver {
	at := slices.IndexFunc(p.PassedOver, func(passed passedOver) bool {
		return passed.Target == current.ID(table) && passed.To == config.TextOf(table)
	})
	if at < 0 {
		return nil
	}
	return &p.PassedOver[at]
}
