package reshard

import (
	"context"
	"encoding/json"
	"log/slog"
	"sync"
	"time"

	"kintsugi/catalog"
	"kintsugi/schema"
	"kintsugi/txn"
)

// progress is how far the move of one group has come. It is stored for the next mover, and for Status on any router.
type progress struct {
	Format int `json:"format"`
	// Group is the id of a group, or of the move that takes a table over.
	Group string `json:"group"`
	// Copies goes by the ids of the moves whose destinations have been made.
	Copies map[string]*tableCopy `json:"copies,omitempty"`
	// Cleared has the last key whose old row has been deleted, by clearingOf.
	Cleared map[string][]schema.Value `json:"cleared,omitempty"`
	// State is Copying, Checking or Clearing. Done counts the rows of the last two, and Total estimates those of each.
	State State `json:"state"`
	Done  int64 `json:"done"`
	Total int64 `json:"total"`
	// Pace is the work of a second, in the units of workLeft. It is 0 until that is known.
	Pace float64 `json:"pace,omitempty"`
}

type tableCopy struct {
	// Cursors goes by the names of the sources.
	Cursors map[string]cursor `json:"cursors"`
	Sent    int64             `json:"sent"`
}

// cursor is how far a source has been read, in the order of the table's key.
type cursor struct {
	After []schema.Value `json:"after,omitempty"`
	Done  bool           `json:"done,omitempty"`
}

func decodeProgress(stored []byte) (*progress, error) {
	p := &progress{}
	if stored != nil && (json.Unmarshal(stored, p) != nil || p.Format > storedFormat) {
		return nil, errUnreadable
	}
	return p, nil
}

func (p *progress) sent() (rows int64) {
	for _, copied := range p.Copies {
		rows += copied.Sent
	}
	return rows
}

// rows gives those of the present state that are done, and all of them.
func (p *progress) rows() (done, total int64) {
	if p.State == Copying {
		return p.sent(), max(p.Total, p.sent())
	}
	return p.Done, max(p.Total, p.Done)
}

// rowWork is about how long a row takes in each state, relative to the others.
var rowWork = map[State]float64{Copying: 3, Checking: 1, Clearing: 2}

func (p *progress) workLeft() float64 {
	done, total := p.rows()
	left := rowWork[p.State] * float64(total-done)
	switch p.State {
	case Copying:
		return left + (rowWork[Checking]+rowWork[Clearing])*float64(total)
	case Checking:
		return left + rowWork[Clearing]*float64(total)
	}
	return left
}

// tracker keeps a session's progress. Any number of goroutines may use it.
type tracker struct {
	mover *txn.Mover

	mu sync.Mutex
	progress
	// work is what has been done since the state was entered.
	work               float64
	enteredAt, savedAt time.Time
}

func newTracker(mover *txn.Mover) (*tracker, error) {
	stored, err := decodeProgress(mover.Progress())
	if err != nil {
		return nil, err
	}
	return &tracker{mover: mover, progress: *stored, enteredAt: time.Now()}, nil
}

func (t *tracker) begin(id string, g Group) {
	t.progress = progress{Format: storedFormat, Group: id, State: Copying}
	t.Total, _ = g.size()
}

// resume keeps the stored progress if it is the group's. The check starts afresh.
func (t *tracker) resume(g Group) {
	if t.Group != g[0].move.Group {
		t.begin(g[0].move.Group, g)
	}
	if g[0].move.Phase == catalog.Copying {
		t.enter(Copying)
	}
}

func (t *tracker) enter(state State) {
	if t.State == state {
		return
	}
	if state == Checking {
		t.Total = t.sent()
	}
	slog.Info("moving rows", "state", state)
	t.State, t.Done, t.work, t.enteredAt = state, 0, 0, time.Now()
}

func (t *tracker) hasBegun(c *Change) bool { return t.Copies[c.move.ID] != nil }

func (t *tracker) forget(c *Change) { delete(t.Copies, c.move.ID) }

func (t *tracker) beginCopy(c *Change) {
	if t.Copies == nil {
		t.Copies = map[string]*tableCopy{}
	}
	t.Copies[c.move.ID] = &tableCopy{Cursors: map[string]cursor{}}
}

func (t *tracker) cursor(r *route) cursor {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.Copies[r.move.ID].Cursors[r.flow.From.ShardNames[r.source]]
}

// copied stores a source's cursor.
func (t *tracker) copied(ctx context.Context, r *route, at cursor, sent int) error {
	t.mu.Lock()
	copied := t.Copies[r.move.ID]
	copied.Cursors[r.flow.From.ShardNames[r.source]] = at
	copied.Sent += int64(sent)
	t.noteWork(sent)
	t.mu.Unlock()
	return t.save(ctx)
}

func clearingOf(c *Change, shard int) string { return c.move.ID + " " + c.flow.To.ShardNames[shard] }

func (t *tracker) clearedUpTo(c *Change, shard int) []schema.Value {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.Cleared[clearingOf(c, shard)]
}

func (t *tracker) cleared(ctx context.Context, c *Change, shard int, last []schema.Value, rows int) error {
	t.mu.Lock()
	if t.Cleared == nil {
		t.Cleared = map[string][]schema.Value{}
	}
	t.Cleared[clearingOf(c, shard)] = last
	t.mu.Unlock()
	return t.count(ctx, rows)
}

// sentWhole counts rows of a copy that has no cursors.
func (t *tracker) sentWhole(ctx context.Context, c *Change, rows int) error {
	t.Copies[c.move.ID].Sent += int64(rows)
	return t.count(ctx, rows)
}

// count notes rows that were checked or cleared. That work can be repeated, so it is stored only now and then.
func (t *tracker) count(ctx context.Context, rows int) error {
	const interval = 500 * time.Millisecond
	t.mu.Lock()
	t.Done += int64(rows)
	t.noteWork(rows)
	due := time.Since(t.savedAt) >= interval
	t.mu.Unlock()
	if !due {
		return nil
	}
	return t.save(ctx)
}

func (t *tracker) noteWork(rows int) {
	t.work += rowWork[t.State] * float64(rows)
	if elapsed := time.Since(t.enteredAt); elapsed >= time.Second {
		t.Pace = t.work / elapsed.Seconds()
	}
}

// save holds the mutex throughout, so that an older cursor never overwrites a newer.
func (t *tracker) save(ctx context.Context) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.savedAt = time.Now()
	return t.mover.SaveProgress(ctx, t.encode())
}

func (t *tracker) encode() []byte {
	encoded, _ := json.Marshal(t.progress) // It always encodes.
	return encoded
}
