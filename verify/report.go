package verify

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"kintsugi/client"
)

// Verdict is what has become of one statement.
type Verdict string

// The verdicts. Those in capitals fail a run.
const (
	Same      Verdict = "same"
	Different Verdict = "DIFFERENT"
	// Open is for rows that differ, where the query may have more than one right answer.
	Open Verdict = "open"
	// Refused is for the same error from both servers.
	Refused Verdict = "refused"
	Skipped Verdict = "skipped"
	// Failed is for a server that gave no answer.
	Failed Verdict = "FAILED"
)

// Summary counts the statements of a run.
type Summary struct {
	Counts map[Verdict]int
	// total adds up the queries that both servers have answered.
	total timing
}

type timing struct {
	rows          int
	router, mysql time.Duration
}

type finding struct {
	verdict           Verdict
	statement, detail string
	// timing is nil unless both servers have answered.
	timing *timing
}

// report writes each finding as it comes, and keeps the first failure to do so.
type report struct {
	out     io.Writer
	summary Summary
	err     error
}

func (r *report) printf(format string, args ...any) {
	if r.err == nil {
		_, r.err = io.WriteString(r.out, client.Visible(fmt.Sprintf(format, args...)))
	}
}

const lineFormat = "%-9s %9s %10s %10s  %s\n"

// introduce points out the settings that would explain many differences at once.
func (r *report) introduce(ours, theirs traits) {
	r.printf("Comparing with MySQL %s.\n", theirs.version)
	if ours.utcOffset != theirs.utcOffset {
		r.printf("Its time zone is %s from UTC, and the router's %s. To compare in one, open the file with SET time_zone.\n",
			theirs.utcOffset, ours.utcOffset)
	}
	modes := func(t traits) []string { return slices.Sorted(strings.SplitSeq(t.sqlMode, ",")) }
	if !slices.Equal(modes(ours), modes(theirs)) {
		r.printf("Its sql_mode is '%s', and the router's '%s'. To compare in one, open the file with SET sql_mode.\n",
			theirs.sqlMode, ours.sqlMode)
	}
	r.printf("\n"+lineFormat, "", "rows", "router ms", "MySQL ms", "statement")
}

func (r *report) add(place string, f *finding) {
	const shownCharacters = 60
	r.summary.Counts[f.verdict]++
	var rows, router, mysql string
	if t := f.timing; t != nil {
		rows, router, mysql = fmt.Sprint(t.rows), milliseconds(t.router), milliseconds(t.mysql)
		r.summary.total.router += t.router
		r.summary.total.mysql += t.mysql
	}
	opening := strings.Join(strings.Fields(fmt.Sprintf("%.1000s", f.statement)), " ")
	r.printf(lineFormat, f.verdict, rows, router, mysql, fmt.Sprintf("%s  %.*s", place, shownCharacters, opening))
	for line := range strings.Lines(f.detail) {
		r.printf("    %s\n", strings.TrimSuffix(line, "\n"))
	}
}

func (r *report) end() {
	var counts []string
	for _, verdict := range []Verdict{Same, Different, Open, Refused, Skipped, Failed} {
		counts = append(counts, fmt.Sprintf("%s: %d", strings.ToLower(string(verdict)), r.summary.Counts[verdict]))
	}
	r.printf("\n%s\n", strings.Join(counts, ", "))
	total := r.summary.total
	r.printf("The queries that both answered took %s ms on the router, and %s ms on MySQL.\n",
		milliseconds(total.router), milliseconds(total.mysql))
}

func milliseconds(d time.Duration) string { return fmt.Sprintf("%.1f", d.Seconds()*1000) }
