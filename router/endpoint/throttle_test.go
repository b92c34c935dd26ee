package endpoint

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"kintsugi/config"
)

// guardedServer has only what a login needs, so that it can run on a fake clock.
func guardedServer(t *testing.T, users ...config.User) *Server {
	s := &Server{ctx: t.Context(), throttle: newThrottle()}
	s.access.Store(must(newAccess(&config.Topology{Users: users}))(t))
	return s
}

func TestFailedLoginsAreThrottled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := guardedServer(t, config.User{Name: "ann", Password: "right"})
		stranger, own := OriginOf("[2001:db8::1]:1"), OriginOf("192.0.2.1:1")
		for s.throttle.attempt(stranger, &account{User: config.User{Name: "ann"}}).limiter ==
			s.throttle.attempt(own, &account{User: config.User{Name: "ann"}}).limiter {
			s.throttle = newThrottle()
		}
		if OriginOf("[2001:db8::2]:2") != stranger || OriginOf("[::ffff:192.0.2.1]:2") != own || OriginOf("192.0.2.2:1") == own {
			t.Error("an origin is an IPv4 address or a /64")
		}

		// One at a time, a user who mistypes is never locked out.
		for range 3 * freeFailures {
			if _, err := s.Authenticate(own, "", "ann", "wrong"); err == nil || errors.Is(err, ErrThrottled) {
				t.Fatalf("a wrong password: %v", err)
			}
		}
		must(s.Authenticate(own, "", "ann", "right"))(t)

		// A goroutine that waits for a mutex stops the fake clock, so the guesses go one after another, without the time of a refusal.
		var guesses atomic.Int64
		var guessing sync.WaitGroup
		minute, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		guessing.Go(func() {
			for minute.Err() == nil {
				_, _ = s.throttle.attempt(stranger, s.access.Load().named("ann")).check(minute, func() bool { return guesses.Add(1) < 0 })
			}
		})
		time.Sleep(30 * time.Second)
		began := time.Now()
		must(s.Authenticate(own, "", "ann", "right"))(t)
		if waited := time.Since(began); waited > 0 {
			t.Errorf("a stranger's failures cost the user %s", waited)
		}
		guessing.Wait()
		if most := freeFailures + int64(time.Minute/failureCost); guesses.Load() > most || guesses.Load() < most-2 {
			t.Errorf("%d guesses in a minute, want %d", guesses.Load(), most)
		}
	})
}

func TestBothPluginsChargeForFailures(t *testing.T) {
	s := serveOn(t, "e", hashedUsers+"  - {name: plain, password: plain}")
	charged := func(name string) bool {
		l := s.throttle.attempt(OriginOf(s.Addr()), s.access.Load().named(name)).limiter
		l.mu.Lock()
		defer l.mu.Unlock()
		defer func() { l.paid = time.Time{} }()
		return !l.paid.IsZero()
	}
	for name, password := range map[string]string{"salted": "sécret", "native": "sécret", "plain": "plain"} {
		for _, plugin := range []string{"caching_sha2_password", "mysql_native_password"} {
			for _, given := range []string{password, "wrong"} {
				_, err := s.admin.as(name, given).stock(t, "mysql", "SELECT 1", "--default-auth="+plugin)
				if wrong := given != password; (err != nil) != wrong || charged(name) != wrong {
					t.Errorf("%s by %s with %q: %v, or the wrong charge", name, plugin, given, err)
				}
			}
		}
	}
	// Another name must not be a way to try an account's password.
	if _, err := s.Authenticate(OriginOf(s.Addr()), "", "nobody", "sécret"); err == nil || !charged("nobody") {
		t.Errorf("an unknown name: %v", err)
	}
}

func TestAStrangerCannotTakeEverySocket(t *testing.T) {
	const most = 5
	l := newSocketListener(nil, nil, config.Clients{MaxConnections: most})
	taken := func(from Origin) (count int) {
		for l.track(&socket{origin: from}) {
			count++
		}
		return count
	}
	got := []int{taken("stranger"), taken("user"), taken("another"), taken("one more")}
	if want := []int{most + spareSockets, spareSockets, most, 0}; !slices.Equal(got, want) {
		t.Errorf("the hosts got %v sockets, want %v", got, want)
	}
}
