package endpoint

import (
	"context"
	"hash/maphash"
	"log/slog"
	"net/netip"
	"sync"
	"time"

	"kintsugi/config"
	"kintsugi/schema"
)

const (
	// One origin may get an account's password wrong freeFailures times at once, and then once in each failureCost.
	freeFailures = 10
	failureCost  = 500 * time.Millisecond
	// longestWait for a turn leaves time to say so within connectTimeout.
	longestWait = 8 * time.Second
	// refusalTime is the least that a refusal takes, so that it hides whether a hash was computed.
	refusalTime = 250 * time.Millisecond
	// failureMemory is how long a failure makes an origin wait behind others for a hash.
	failureMemory = 10 * time.Minute
	loginLimiters = 1 << 14
)

// limiter lets checks of a password run one at a time, and charges only for those that fail.
type limiter struct {
	mu sync.Mutex
	// paid is when the failures so far will have been paid for.
	paid time.Time
}

// run waits until no more than free failures are owed. A check must not wait for a client, since others wait for it.
func (l *limiter) run(ctx context.Context, free int, check func() (bool, error)) (bool, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := sleepUntil(ctx, l.paid.Add(-time.Duration(free)*failureCost)); err != nil {
		return false, err
	}
	passed, err := check()
	if !passed && err == nil {
		l.paid = time.Now().Add(max(time.Until(l.paid), 0) + failureCost)
	}
	return passed, err
}

func sleepUntil(ctx context.Context, moment time.Time) error {
	if wait := time.Until(moment); wait > 0 {
		select {
		case <-ctx.Done():
		case <-time.After(wait):
		}
	}
	return context.Cause(ctx)
}

// throttle slows the guessing of passwords. It delays a login and locks nobody out, and it goes by origin
// and account together, so that a stranger's failures cost nothing to the account's user on another machine.
type throttle struct {
	// A secret hash picks the limiter, so memory is fixed, and no flood of names can push out a record or aim at another's.
	seed     maphash.Seed
	limiters [loginLimiters]limiter
	// firstHashes and repeatedHashes bound the processor time that wrong passwords take.
	// The second is for the origins that have failed lately.
	firstHashes, repeatedHashes limiter
}

func newThrottle() *throttle { return &throttle{seed: maphash.MakeSeed()} }

// Origin tells apart those whose failed logins do not delay each other.
type Origin string

// OriginOf is the origin of a host and port. It takes a /64 of IPv6 for one, since a single machine may have all of it.
func OriginOf(address string) Origin {
	parsed, _ := netip.ParseAddrPort(address) // All addresses that do not parse share one origin.
	host := parsed.Addr().Unmap()
	network, _ := host.Prefix(min(host.BitLen(), 64)) // The length is within the address's.
	return Origin(network.String())
}

// attempt is one login.
type attempt struct {
	throttle *throttle
	limiter  *limiter
	account  *account
}

func (t *throttle) attempt(from Origin, a *account) attempt {
	slot := maphash.Comparable(t.seed, [2]string{string(from), a.Name}) % loginLimiters
	return attempt{t, &t.limiters[slot], a}
}

// check makes a quick comparison in its turn.
func (a attempt) check(ctx context.Context, matches func() bool) (bool, error) {
	return a.limiter.run(ctx, freeFailures-1, func() (bool, error) { return matches(), nil })
}

// checkPassword compares a password itself in its turn. An account's slow hash is computed only until its first login.
func (a attempt) checkPassword(ctx context.Context, password string) (bool, error) {
	compare := func() (bool, error) { return a.account.accepts(password), nil }
	return a.limiter.run(ctx, freeFailures-1, func() (bool, error) {
		switch {
		case a.account.unknown || a.account.cached.Load() != nil:
			return compare()
		case time.Since(a.limiter.paid) < failureMemory:
			return a.throttle.repeatedHashes.run(ctx, 0, compare)
		}
		return a.throttle.firstHashes.run(ctx, 0, compare)
	})
}

// ErrThrottled refuses a login whose turn did not come in time.
var ErrThrottled = schema.ErrHostBlocked.Errorf("Too many failed logins for this account from this host; try again in a few seconds")

// authenticate gives the account with a name, if the client proves its password. Host is for the log and the error.
func (s *Server) authenticate(from Origin, host, name string, withPassword bool, prove proof) (*account, error) {
	ctx, cancel := context.WithTimeout(s.ctx, longestWait)
	defer cancel()
	began := time.Now()
	a := s.access.Load().named(name)
	proved, err := prove(ctx, s.throttle.attempt(from, a))
	if proved && !a.unknown {
		return a, nil
	}
	// An unknown name is not logged: it may be a password, typed in the wrong place.
	slog.Warn("login refused", "user", when(!a.unknown, name), "from", host, "throttled", err != nil)
	if err != nil {
		return nil, ErrThrottled
	}
	_ = sleepUntil(ctx, began.Add(refusalTime)) // The refusal stands even if the wait is cut short.
	usingPassword := "NO"
	if withPassword {
		usingPassword = "YES"
	}
	return nil, schema.ErrAccessDenied.Errorf("Access denied for user '%s'@'%s' (using password: %s)", name, host, usingPassword)
}

// proof reports whether a client knows an account's password. It fails only where the context ends first.
type proof func(context.Context, attempt) (bool, error)

// Authenticate checks a password that has come by another way than the MySQL protocol, under the same throttle.
func (s *Server) Authenticate(from Origin, host, name, password string) (config.User, error) {
	a, err := s.authenticate(from, host, name, password != "", func(ctx context.Context, try attempt) (bool, error) {
		return try.checkPassword(ctx, password)
	})
	if err != nil {
		return config.User{}, err
	}
	return a.User, nil
}
