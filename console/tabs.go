package console

import (
	"crypto/rand"
	"crypto/sha256"
	"database/sql"
	"sync"
	"sync/atomic"
	"time"

	"kintsugi/config"
	"kintsugi/router/session"
)

const (
	// tabsPerAccount bounds the connections that forgotten tabs hold. The oldest gives way.
	tabsPerAccount = 8
	// tabTimeout signs out a tab whose page has been closed for so long.
	tabTimeout = 15 * time.Minute
)

// tab is one sign-in.
type tab struct {
	key     [sha256.Size]byte
	account config.User
	began   time.Time
	expiry  *time.Timer
	db      *sql.DB

	editor connection
	// run and download are the latest. Each is nil before the first.
	run      atomic.Pointer[run]
	download atomic.Pointer[download]
}

// tabs go by the hashes of their tokens, so that the time of a look-up says nothing of a token.
type tabs struct {
	mu     sync.Mutex
	byKey  map[[sha256.Size]byte]*tab
	ending sync.WaitGroup
	closed bool
}

func (all *tabs) add(account config.User, db *sql.DB, sessions *session.Shared) (token string) {
	token = rand.Text()
	t := &tab{key: sha256.Sum256([]byte(token)), account: account, began: time.Now(), db: db}
	t.editor.db, t.editor.sessions = db, sessions
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.closed {
		_ = db.Close()
		return token
	}
	if all.byKey == nil {
		all.byKey = map[[sha256.Size]byte]*tab{}
	}
	all.byKey[t.key], t.expiry = t, time.AfterFunc(tabTimeout, func() { all.end(t) })
	oldest, count := t, 0
	for _, other := range all.byKey {
		if other.account.Name == account.Name {
			if count++; other.began.Before(oldest.began) {
				oldest = other
			}
		}
	}
	if count > tabsPerAccount {
		all.remove(oldest)
	}
	return token
}

func (all *tabs) find(token string) *tab {
	all.mu.Lock()
	defer all.mu.Unlock()
	t := all.byKey[sha256.Sum256([]byte(token))]
	if t != nil {
		t.expiry.Reset(tabTimeout)
	}
	return t
}

// redeem finds the download that has a ticket, the first time that it is asked.
func (all *tabs) redeem(ticket string) (*tab, *download) {
	key := sha256.Sum256([]byte(ticket))
	all.mu.Lock()
	defer all.mu.Unlock()
	for _, t := range all.byKey {
		if d := t.download.Load(); d != nil && d.ticket == key && time.Now().Before(d.expires) && !d.taken.Swap(true) {
			return t, d
		}
	}
	return nil, nil
}

func (all *tabs) end(t *tab) {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.remove(t)
}

// remove stops the tab's statement, and closes its connection. The caller holds the mutex.
func (all *tabs) remove(t *tab) {
	if all.byKey[t.key] == nil {
		return
	}
	delete(all.byKey, t.key)
	t.expiry.Stop()
	all.ending.Go(func() {
		t.editor.close()
		_ = t.db.Close()
	})
}

func (all *tabs) close() {
	all.mu.Lock()
	all.closed = true
	for _, t := range all.byKey {
		all.remove(t)
	}
	all.mu.Unlock()
	all.ending.Wait()
}
