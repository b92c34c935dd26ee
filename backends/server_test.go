package backends_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"kintsugi/backends"
	"kintsugi/schema"
	"kintsugi/testenv"
)

// sharingOneServer makes shards whose table t has one row: the shard's number.
func sharingOneServer(t *testing.T, engine schema.Engine, count int, option string) (pools []*backends.Pool) {
	servers := &backends.Servers{Silence: time.Minute, Wait: time.Minute}
	for number := range count {
		database := testenv.ShardServer(t, engine).NewDatabase(t)
		database.Exec(t, fmt.Sprintf("CREATE TABLE t AS SELECT %d AS n", number))
		backend, err := openServer(engine, withOption(database.URL, option))
		must(t, err)
		t.Cleanup(func() { must(t, backend.Close()) })
		pools = append(pools, backend.(*backends.Pool))
		servers.Add(pools[number])
	}
	return pools
}

func connectionsOf(pools []*backends.Pool) (lent, idle int) {
	for _, pool := range pools {
		usage := pool.Usage()
		lent, idle = lent+usage.Lent, idle+usage.Idle
	}
	return lent, idle
}

// Each borrower takes some shards in any order, and often more than the server has connections.
func TestShardsShareTheirServersConnections(t *testing.T) {
	const shards, size, clients = 5, 2, 6
	for _, engine := range servers {
		t.Run(engine.String(), func(t *testing.T) {
			pools := sharingOneServer(t, engine, shards, fmt.Sprint("pool_size=", size))
			var held atomic.Int32
			borrow := func(ctx context.Context, numbers []int) error {
				for _, number := range numbers {
					conn, err := pools[number].Connect(ctx)
					if err != nil {
						return err
					}
					defer conn.Release()
					defer held.Add(-1)
					if now := held.Add(1); now >= size+shards {
						return fmt.Errorf("%d connections are lent", now)
					}
					rows, err := (&shard{t: t, Conn: conn}).query("SELECT n FROM t", bigint)
					if err != nil || rows[0][0].Int() != int64(number) {
						return fmt.Errorf("shard %d gave %v, %w", number, rows, err)
					}
				}
				return nil
			}
			group, ctx := errgroup.WithContext(t.Context())
			for client := range uint64(clients) {
				random := rand.New(rand.NewPCG(client, 0))
				group.Go(func() error {
					for range 10 {
						if err := borrow(backends.Borrowing(ctx), random.Perm(shards)[random.IntN(shards):]); err != nil {
							return err
						}
					}
					return nil
				})
			}
			must(t, group.Wait())
			if lent, idle := connectionsOf(pools); lent != 0 || idle > size+shards {
				t.Errorf("%d connections are still lent, and %d are kept", lent, idle)
			}
		})
	}
}

func TestLookupsPassAStatementOverManyShards(t *testing.T) {
	pools := sharingOneServer(t, schema.MySQL, 6, "pool_size=5")
	connect := func(ctx context.Context, pool *backends.Pool) error {
		conn, err := pool.Connect(ctx)
		if err == nil {
			t.Cleanup(conn.Release)
		}
		return err
	}
	wide := backends.Borrowing(t.Context())
	for _, pool := range pools {
		must(t, connect(wide, pool))
	}
	must(t, connect(t.Context(), pools[0]))

	// Now the server has lent all that it may to readers.
	brief, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	wantError(t, connect(brief, pools[1]), schema.ErrInterrupted.Number)
	must(t, connect(backends.BeyondLimits(t.Context()), pools[1]))
	writer, err := pools[1].ConnectWriter(t.Context())
	must(t, err)
	writer.Release()
}
