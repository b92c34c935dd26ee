package cdc

import (
	"crypto/rand"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"kintsugi/ingest/cdc/mapping"
	"kintsugi/ingest/cdc/source"
)

// progressFormat numbers the stored form of progress.
const progressFormat = 1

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
	AsOf  int64   `json:"as_of"`
	Feeds []*feed `json:"feeds"`
}

// phase is how far a mapping has come. They follow each other in this order.
type phase string

const (
	// waiting lets the log reach the present, since what lies before may be in a shape that the mapping cannot read.
	waiting    phase = "waiting"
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

	mapping *mapping.Mapping
}

func (f *feed) mode() mapping.Mode {
	if f.Phase == published {
		return mapping.Mode{}
	}
	return mapping.Mode{At: f.At, First: f.First, Again: f.Again, RemovalsOnly: f.Phase == waiting}
}

// follows reports whether the log matters to the feed. It does not while none of its rows is in the table.
func (f *feed) follows() bool { return f.Phase != waiting || f.Again }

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
	return p, nil
}

func (p *progress) encode() []byte {
	stored, _ := json.Marshal(p) // Progress always encodes.
	return stored
}

func (p *progress) feedOf(m *mapping.Mapping) *feed {
	at := slices.IndexFunc(p.Feeds, func(f *feed) bool { return f.From == m.From.Name && f.To == m.To })
	if at < 0 {
		return nil
	}
	return p.Feeds[at]
}

func (p *progress) has(phases ...phase) bool {
	return slices.ContainsFunc(p.Feeds, func(f *feed) bool { return slices.Contains(phases, f.Phase) })
}

// move takes every feed of one phase to another.
func (p *progress) move(from, to phase) {
	for _, f := range p.Feeds {
		if f.Phase == from {
			f.Phase = to
		}
	}
}

// reconcile settles what is left to do for each mapping, from what it was when its progress was stored.
func (p *progress) reconcile(mappings []*mapping.Mapping) error {
	now := time.Now().UnixMicro()
	feeds := make([]*feed, len(mappings))
	for i, m := range mappings {
		old := p.feedOf(m)
		f := &feed{From: m.From.Name, To: m.To, Shape: m.Shape(), Phase: waiting, At: now, First: true, mapping: m}
		feeds[i] = f
		if old == nil || old.Shape.Target != f.Shape.Target || !old.follows() {
			continue
		}
		if at := slices.IndexFunc(old.Shape.Implicit, m.Defaults); at >= 0 {
			return source.Stopf(`source table %s no longer has column %s, which filled that of table %s; give it an expression under columns, even just "NULL", or drop it`,
				f.From, old.Shape.Implicit[at], f.To)
		}
		if f.First = old.First && old.Phase != published; old.Phase != published {
			f.At = old.At
		}
		switch {
		case !p.Started || old.Phase == emptying:
			f.Phase = emptying
		case old.Shape.Source != f.Shape.Source:
			return source.Stopf("source table %s has been replaced, or has been out of the log for a while; %s", f.From, source.CopyAgain)
		case old.Shape.Key != f.Shape.Key:
			return source.Stopf("the key of table %s is computed otherwise than when it was filled; put that back, or %s", f.To, source.CopyAgain)
		case old.Shape.Values != f.Shape.Values:
			f.Again = true
		default:
			f.Phase, f.At, f.First, f.Again, f.Cursor = old.Phase, old.At, old.First, old.Again, old.Cursor
		}
	}
	p.Feeds = feeds
	return nil
}
