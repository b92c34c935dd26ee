package bench

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
)

// contender is one way to answer a query.
type contender struct {
	name string
	db   *sql.DB
	// setting, where set, runs before the query and is not timed.
	setting string
}

// outcome is what a contender answered, and its median time.
type outcome struct {
	answer []row
	time   time.Duration
}

// contest has the contenders take turns, so that a change in the machine's load meets all of them alike.
func (l *lab) contest(ctx context.Context, query string, contenders ...contender) ([]outcome, error) {
	outcomes, times := make([]outcome, len(contenders)), make([][]time.Duration, len(contenders))
	for run := range 1 + l.Runs {
		for i, c := range contenders {
			if c.setting != "" {
				if err := execAll(ctx, c.db, c.setting); err != nil {
					return nil, err
				}
			}
			took, err := l.timed(ctx, func(ctx context.Context) (err error) {
				if run == 0 {
					outcomes[i].answer, err = fetch(ctx, c.db, query)
				} else {
					_, err = drain(ctx, c.db, query)
				}
				return err
			})
			if err != nil {
				return nil, fmt.Errorf("%s: %w", c.name, err)
			}
			times[i] = append(times[i], took)
		}
	}
	for i := range outcomes {
		outcomes[i].time = median(times[i][1:])
	}
	return outcomes, nil
}

func (l *lab) timed(ctx context.Context, work func(context.Context) error) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, l.Timeout)
	defer cancel()
	start := time.Now()
	err := work(ctx)
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		err = fmt.Errorf("no answer within %s; raise --timeout", l.Timeout)
	}
	return time.Since(start), err
}

func median(times []time.Duration) time.Duration {
	sorted := slices.Sorted(slices.Values(times))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// ratios holds one for each query.
type ratios struct {
	names  []string
	values []float64
}

func (r *ratios) add(name string, a, b time.Duration) string {
	r.names, r.values = append(r.names, name), append(r.values, a.Seconds()/b.Seconds())
	return fmt.Sprintf("%.2f", a.Seconds()/b.Seconds())
}

// summary gives the geometric mean, and the ratio that worst picks.
func (r *ratios) summary(worst func([]float64) float64) string {
	if len(r.values) == 0 {
		return "No query was answered."
	}
	var logs float64
	for _, value := range r.values {
		logs += math.Log(value)
	}
	at := slices.Index(r.values, worst(r.values))
	return fmt.Sprintf("Geometric mean of %d queries: %.2f. Worst: %.2f (%s).", len(r.values), math.Exp(logs/float64(len(r.values))), r.values[at], r.names[at])
}

func milliseconds(d time.Duration) string { return fmt.Sprintf("%.2f", d.Seconds()*1000) }

// heading starts a Markdown table, which lines up in a terminal too.
func (l *lab) heading(names ...string) {
	l.line(names...)
	l.line(slices.Repeat([]string{strings.Repeat("-", cellWidth-1) + ":"}, len(names))...)
}

const cellWidth = 15

func (l *lab) line(cells ...string) {
	for _, cell := range cells {
		l.printf("| %*s ", cellWidth, cell)
	}
	l.printf("|\n")
}

// failed reports a query's failure, after which the run goes on unless it was interrupted.
func (l *lab) failed(ctx context.Context, name string, err error) error {
	if ctx.Err() == nil {
		l.faults++
		l.line(name, "FAILED: "+strings.Join(strings.Fields(err.Error()), " "))
	}
	return ctx.Err()
}

func (l *lab) judge(v verdict) string {
	if v.wrong {
		l.faults++
	}
	return v.text
}
