package main

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"kintsugi/testenv"
)

var sumsBesideKills = flag.Int64("sums", 500, "how many sums one router must give while another, which moves amounts, is killed")

// The reader may refuse while a commit that was cut off is recovered. It must never show half of one.
func TestNoTornSumWhileTheWriterIsKilled(t *testing.T) {
	const rest = "tables: {accounts: {modulo: id}}\nclients: {cache: false}"
	first := testenv.NewCluster(t, "mp", rest)
	reader := run(t, testenv.ClusterOf(t, []string{first.Shards[0].URL, first.Shards[1].URL}, rest))
	reader.exec(t, "CREATE TABLE accounts (id INT PRIMARY KEY, n INT)", "INSERT INTO accounts VALUES (0, 100), (1, 100), (2, 100), (3, 100)")

	var sums, refusals, transfers atomic.Int64
	var over atomic.Bool
	var readers sync.WaitGroup
	defer readers.Wait()
	defer over.Store(true)
	for range 3 {
		readers.Go(func() {
			for !over.Load() {
				switch sum, err := ask(reader.db, "SELECT SUM(n) FROM accounts"); {
				case err != nil:
					refusals.Add(1)
					time.Sleep(10 * time.Millisecond)
				case sum != "400":
					t.Errorf("the sum was %s, not 400", sum)
					return
				default:
					sums.Add(1)
				}
			}
		})
	}
	random, kills := rand.New(rand.NewPCG(1, 0)), 0
	for ; (kills < 2 || sums.Load() < *sumsBesideKills) && !t.Failed(); kills++ {
		writer, before := run(t, first), transfers.Load()
		var writes sync.WaitGroup
		writes.Go(func() {
			for {
				if _, err := ask(writer.db, "UPDATE accounts SET n = n + IF(id % 2, 7, -7)"); err != nil {
					return
				}
				transfers.Add(1)
			}
		})
		until(t, func() string {
			if transfers.Load() == before {
				return "no amount has moved"
			}
			return ""
		})
		time.Sleep(time.Duration(random.Int64N(int64(2 * time.Second))))
		_ = writer.End(syscall.SIGKILL)
		writes.Wait()
	}
	until(t, func() string {
		if sum, err := ask(reader.db, "SELECT SUM(n) FROM accounts"); sum != "400" {
			return fmt.Sprint("the sum is ", sum, err)
		}
		return ""
	})
	t.Logf("%d sums and %d refusals, beside %d transfers and %d kills", sums.Load(), refusals.Load(), transfers.Load(), kills)
}
