package main

import (
	"context"
	"errors"
	"flag"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"
)

var (
	chaosFaults = flag.Int("faults", 30, "how many faults the chaos test makes")
	chaosSeed   = flag.Uint64("seed", 1, "the seed of the chaos test")
)

// crowd is clients that ask without a pause, and check every answer.
type crowd struct {
	right, refused atomic.Int64
	stop           func()
}

func newCrowd(t testing.TB, r *running, questions []question, clients int) *crowd {
	ctx, cancel := context.WithCancel(t.Context())
	var asking sync.WaitGroup
	c := &crowd{stop: func() {
		cancel()
		asking.Wait()
	}}
	for seed := range uint64(clients) {
		db, random := r.connect(t), rand.New(rand.NewPCG(*chaosSeed, seed))
		asking.Go(func() {
			defer func() { _ = db.Close() }()
			for ctx.Err() == nil {
				q := questions[random.IntN(len(questions))]
				switch got, err := ask(db, q.sql); {
				case errors.As(err, new(*mysql.MySQLError)):
					if c.refused.Add(1) <= 10 {
						t.Log(err)
					}
				case err != nil || got != q.answer:
					t.Errorf("%s\ngot %.200q, %v\nwant %.200q", q.sql, got, err, q.answer)
					return
				default:
					c.right.Add(1)
				}
			}
		})
	}
	t.Cleanup(c.stop)
	return c
}

// proceeds waits for so many more replies.
func (c *crowd) proceeds(t testing.TB, replies int64) {
	t.Helper()
	goal := c.right.Load() + c.refused.Load() + replies
	until(t, func() string {
		if c.right.Load()+c.refused.Load() < goal && !t.Failed() {
			return "the clients hang"
		}
		return ""
	})
}

// chaos makes one fault at a time, so that every shard always has a server.
func chaos(t *testing.T, pairs [2]pair) {
	const servers, clients = 5, 4
	r := run(t, replicatedCluster(t, pairs, shopTables+uncached+"faults: {shard_timeout: 2s}"))
	questions := mixedQuestions(t, r)
	r.awaitMetric(t, servers, "kintsugi_server_up")
	crowd := newCrowd(t, r, questions, clients)
	random := rand.New(rand.NewPCG(*chaosSeed, 1000))
	made := map[string]int{}
	for fault := 0; fault < *chaosFaults && !t.Failed(); fault++ {
		// Each primary is first killed and paused once. After that most faults are cuts, which take far less time.
		p, dice, target := pairs[fault%2], 4*(fault/2), primary
		if fault >= 4 {
			p, dice, target = pairs[random.IntN(2)], random.IntN(100), random.IntN(4)/3
		}
		switch {
		case dice < 4:
			made["killed"]++
			p.servers[target].Stop()
			crowd.proceeds(t, 10*clients)
			p.servers[target].Start(t)
		case dice < 10:
			made["paused"]++
			p.proxies[target].Pause(true)
			crowd.proceeds(t, 10*clients)
			p.proxies[target].Pause(false)
		case dice < 25:
			made["all connections cut"]++
			p.proxies[target].CutAll()
		default:
			made["cut in an answer"]++
			select {
			case <-p.proxies[primary].CutAnswerTo("orders", random.IntN(1<<random.IntN(16))):
			case <-time.After(5 * time.Second): // The pool has let that connection rest.
			}
		}
		crowd.proceeds(t, 2*clients)
		r.awaitMetric(t, servers, "kintsugi_server_up")
	}
	crowd.stop()
	right, refused := crowd.right.Load(), crowd.refused.Load()
	retries, onReplicas := r.metric(t, "kintsugi_retries_total"), r.metric(t, "kintsugi_shard_stages_total", `server="replica"`)
	t.Logf("seed %d, %v: %d right answers, %d errors, %.0f retries, %.0f stages on replicas", *chaosSeed, made, right, refused, retries, onReplicas)
	if refused*100 > right+refused || retries == 0 || onReplicas == 0 {
		t.Error("want 99% right answers, some of them retried and some from replicas")
	}
	r.leavesNothing(t)
	terminate(t, r.Process)
}

func (r *running) leavesNothing(t testing.TB) {
	t.Helper()
	r.awaitMetric(t, 0, "kintsugi_server_connections", `state="lent"`)
	for _, name := range []string{"kintsugi_heavy_running", "kintsugi_heavy_waiting", "kintsugi_held_bytes", "kintsugi_spilled_bytes"} {
		r.awaitMetric(t, 0, name)
	}
}
