// Package monitor serves a router's metrics and its readiness over HTTP. Neither holds any user's text, so neither asks for an account.
package monitor

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"kintsugi/backends"
	"kintsugi/router"
	"kintsugi/router/endpoint"
)

// Attach adds /metrics and /readyz to a server's HTTP address.
func Attach(server *endpoint.Server, r *router.Router) {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), gauges{server, r})
	registry.MustRegister(r.Journal().Collectors()...)
	server.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	server.Handle("GET /readyz", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		ready, why := readiness(server, r)
		if w.Header().Set("Content-Type", "text/plain; charset=utf-8"); !ready {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		_, _ = fmt.Fprintln(w, why)
	}))
}

// readiness holds while any shard can be read: taking every router out for one shard would fail the queries that do not need it.
func readiness(server *endpoint.Server, r *router.Router) (ready bool, why string) {
	var lost []string
	status := r.Status()
	shards := status.Shards
	for _, shard := range shards {
		if !shard.Readable() {
			lost = append(lost, shard.Name)
		}
	}
	switch {
	case server.Draining():
		return false, "draining"
	case len(lost) == len(shards):
		return false, "no shard can be read"
	}
	why = "ready"
	if len(lost) > 0 {
		why += ", without " + strings.Join(lost, ", ")
	}
	if status.StuckWrites > 0 {
		why += ", but a table is in doubt until an admin settles a write; kintsugi check names it"
	}
	return true, why
}

// gauges reads the router's state when it is scraped, and costs nothing in between.
type gauges struct {
	server *endpoint.Server
	router *router.Router
}

// Describe names none, since replicas come and go.
func (gauges) Describe(chan<- *prometheus.Desc) {}

func (g gauges) Collect(out chan<- prometheus.Metric) {
	gauge := func(name, help string, labels prometheus.Labels, value float64) {
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc("kintsugi_"+name, help, nil, labels), prometheus.GaugeValue, value)
	}
	status := g.router.Status()
	gauge("client_connections", "Clients that are logged in.", nil, float64(g.server.Sessions().Count()))
	gauge("heavy_running", "Heavy statements that run.", nil, float64(status.Queue.Running))
	gauge("heavy_waiting", "Heavy statements that wait for their turn.", nil, float64(status.Queue.Waiting))
	gauge("heavy_places", "How many heavy statements may run at once.", nil, float64(status.Queue.Places))
	gauge("memory_budget_bytes", "The memory budget.", nil, float64(status.Memory))
	gauge("held_bytes", "Rows held between stages, outside DuckDB.", nil, float64(status.Held))
	gauge("stuck_writes", "Writes in doubt that wait for an admin.", nil, float64(status.StuckWrites))
	gauge("spilled_bytes", "Spill files.", nil, float64(status.Spilled))
	gauge("result_cache_bytes", "Answers in the result cache.", nil, float64(status.ResultCache.Bytes))
	counter := func(name, help string, value int64) {
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc("kintsugi_"+name, help, nil, nil), prometheus.CounterValue, float64(value))
	}
	counter("result_cache_hits_total", "Queries that took another's answer.", status.ResultCache.Hits)
	counter("result_cache_misses_total", "Queries that looked for an answer, and had to run.", status.ResultCache.Misses)
	for _, shard := range status.Shards {
		server := func(name string, up bool, usage backends.Usage) {
			gauge("server_up", "Whether a server may serve its shard.", prometheus.Labels{"shard": shard.Name, "server": name}, oneIf(up))
			for state, count := range map[string]int{"lent": usage.Lent, "idle": usage.Idle, "awaited": usage.Waiting} {
				gauge("server_connections", "Connections to a server.", prometheus.Labels{"shard": shard.Name, "server": name, "state": state}, float64(count))
			}
		}
		server("primary", shard.Down == nil, shard.Usage)
		for i, replica := range shard.Replicas {
			name := fmt.Sprint("replica", i+1)
			server(name, replica.LeftOut == nil, replica.Usage)
			gauge("replica_lag_seconds", "Age of the oldest change that a replica is known to lack.", prometheus.Labels{"shard": shard.Name, "server": name}, replica.Lag.Seconds())
		}
	}
	for _, view := range g.router.Views(context.Background()) {
		about := prometheus.NewDesc("kintsugi_view_served_total", "Queries that read a materialized view.", nil, prometheus.Labels{"view": string(view.View)})
		out <- prometheus.MustNewConstMetric(about, prometheus.CounterValue, float64(view.Served))
	}
	for _, mirror := range g.router.Mirrors() {
		table := prometheus.Labels{"table": string(mirror.Table)}
		total := func(name, help string, value float64) {
			out <- prometheus.MustNewConstMetric(prometheus.NewDesc("kintsugi_"+name, help, nil, table), prometheus.CounterValue, value)
		}
		gauge("mirror_usable", "Whether a table's mirror is in step with its shards.", table, oneIf(mirror.Unusable == nil))
		total("mirror_served_total", "Queries that read a mirror.", float64(mirror.Served))
		total("mirror_passed_over_total", "Queries that were to read a mirror, and could not.", float64(mirror.PassedOver))
		total("mirror_wait_seconds_total", "Time that queries waited for a mirror.", mirror.Waited.Seconds())
	}
	for _, pipeline := range g.router.Pipelines() {
		gauge("pipeline_state", "1 for what a pipeline is doing.", prometheus.Labels{"pipeline": pipeline.Name, "state": string(pipeline.State)}, 1)
		if lag, known := pipeline.Lag(); known {
			gauge("pipeline_lag_seconds", "How far a pipeline's tables may be behind their source.", prometheus.Labels{"pipeline": pipeline.Name}, lag.Seconds())
		}
	}
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
