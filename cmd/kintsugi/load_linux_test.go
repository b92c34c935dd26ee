package main

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"os"
	"strconv"
	"testing"

	"kintsugi/testenv"
)

// BenchmarkLargeLoad reports the router's peak resident memory while it takes a generated CSV file of LOAD_MB, by default 5,000.
func BenchmarkLargeLoad(b *testing.B) {
	const limit, rowBytes = 1e9, 200
	megabytes, err := strconv.Atoi(cmp.Or(os.Getenv("LOAD_MB"), "5000"))
	if err != nil {
		b.Fatal(err)
	}
	c, rows := testenv.NewCluster(b, "pppp", ""), megabytes*1e6/rowBytes
	router := kintsugi(b, "serve", "--topology", c.Path)
	healthy(b, router, c.HTTP)
	idle := peakMemory(b, router.Process.Pid)
	for b.Loop() {
		succeeds(b, query(b, c, "DROP TABLE IF EXISTS t; CREATE TABLE t (id BIGINT PRIMARY KEY, day DATE, amount DECIMAL(10,2), note VARCHAR(200))"))
		in, out := io.Pipe()
		go func() {
			file := bufio.NewWriter(out)
			_, err := file.WriteString("id,day,amount,note\n")
			for id := 0; id < rows && err == nil; id++ {
				_, err = fmt.Fprintf(file, "%010d,2024-01-31,1234.50,%0169d\n", id, id)
			}
			_ = out.CloseWithError(file.Flush())
		}()
		load := loading(b, c, "t", "-")
		load.Stdin = in
		succeeds(b, load)
	}
	peak := peakMemory(b, router.Process.Pid)
	answers(b, query(b, c, "SELECT COUNT(*) AS n FROM t"), fmt.Sprintf("n\n%d\n", rows))
	b.ReportMetric(idle/1e6, "idle-MB")
	b.ReportMetric(peak/1e6, "peak-MB")
	if peak >= limit {
		b.Errorf("the router took %.0f MB, and may take %.0f", peak/1e6, limit/1e6)
	}
}
