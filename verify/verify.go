// Package verify runs a user's queries on the router and on a MySQL server, and reports how the answers differ.
// The tests hold the router against MySQL by the same comparison.
package verify

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"kintsugi/router/parse"
)

// File is a file of statements.
type File struct{ Name, Text string }

// Options names the two servers. Their connections must take one statement at a time, so that none can ride on another.
type Options struct {
	Router, MySQL *sql.DB
	// Timeout bounds each query on each server.
	Timeout time.Duration
}

// Run compares the answers to the queries of some files, each file in sessions of its own, and writes a report.
func Run(ctx context.Context, out io.Writer, options Options, files []File) (Summary, error) {
	// A session that is closed must not come back with its file's settings.
	options.Router.SetMaxIdleConns(0)
	options.MySQL.SetMaxIdleConns(0)
	r := &report{out: out, summary: Summary{Counts: map[Verdict]int{}}}
	for i, file := range files {
		v := &verifier{
			router: &session{name: "the router", db: options.Router, timeout: options.Timeout},
			mysql:  &session{name: "MySQL", db: options.MySQL, timeout: options.Timeout},
			report: r,
		}
		if err := v.run(ctx, file, i == 0); err != nil {
			return r.summary, err
		}
	}
	r.end()
	return r.summary, r.err
}

// verifier runs one file.
type verifier struct {
	router, mysql *session
	report        *report
	// mode is MySQL's. A statement is read as that server will read it.
	mode parse.Mode
}

func (v *verifier) run(ctx context.Context, file File, introduces bool) error {
	defer v.router.close()
	defer v.mysql.close()
	theirs, err := v.readMode(ctx)
	if err != nil {
		return err
	}
	ours, err := v.router.traits(ctx)
	if err != nil {
		return err
	}
	if introduces {
		v.report.introduce(ours, theirs)
	}
	for script := parse.NewScript(file.Text); v.report.err == nil; {
		statement, line, err := script.Next(v.mode)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return fmt.Errorf("%s: %w", file.Name, err)
		}
		f, err := v.examine(ctx, statement)
		if err := cmp.Or(ctx.Err(), err); err != nil {
			return fmt.Errorf("%s:%d: %w", file.Name, line, err)
		}
		if f != nil {
			v.report.add(fmt.Sprintf("%s:%d", file.Name, line), f)
		}
	}
	return v.report.err
}

func (v *verifier) readMode(ctx context.Context) (traits, error) {
	theirs, err := v.mysql.traits(ctx)
	v.mode = parse.ModeOf(theirs.sqlMode)
	return theirs, err
}

// examine returns no finding for a setting that has been made.
func (v *verifier) examine(ctx context.Context, statement string) (*finding, error) {
	// What is not run is shown by its keywords alone, since it may hold a password.
	keywords := parse.FirstWords(statement, 2)
	outline, err := parse.OutlineOf(statement, v.mode)
	if err != nil {
		return &finding{verdict: Skipped, statement: keywords, detail: "it cannot be read; check its parentheses and signs"}, nil
	}
	role, reason := roleOf(outline)
	switch role {
	case skipped:
		return &finding{verdict: Skipped, statement: keywords, detail: reason}, nil
	case routerSetting:
		if got := v.router.set(ctx, statement); got.Err != nil {
			return &finding{verdict: Failed, statement: statement, detail: got.outcome()}, nil
		}
		return nil, nil
	case setting:
		return v.set(ctx, statement)
	}
	return v.compare(ctx, statement, outline)
}

func (v *verifier) set(ctx context.Context, statement string) (*finding, error) {
	want := v.mysql.set(ctx, statement)
	got := v.router.set(ctx, statement)
	if _, err := v.readMode(ctx); err != nil || want.Err == nil && got.Err == nil {
		return nil, err
	}
	f := v.judge(got, want, (&Expectation{Answer: want}).compare(got))
	f.statement = statement
	return f, nil
}

func (v *verifier) compare(ctx context.Context, query string, outline *parse.Outline) (*finding, error) {
	asked := false
	want := Expect(query, v.mode, func(query string) *Answer {
		if asked && outline.Has(":=") {
			return &Answer{Err: errors.New("another run would assign its variables again")}
		}
		asked = true
		return v.mysql.ask(ctx, query)
	})
	want.likeness.anyListOrder = slices.ContainsFunc(outline.Calls, isUnorderedList)
	got := v.router.ask(ctx, query)
	f := v.judge(got, want.Answer, v.compareAndExplain(ctx, query, want, got))
	f.statement = query
	if err := errors.Join(want.close(), got.close()); err != nil {
		return nil, fmt.Errorf("cannot keep its rows in a temporary file; set TMPDIR to a folder with room: %w", err)
	}
	return f, nil
}

func (v *verifier) judge(got, want *Answer, c comparison) *finding {
	if failure := cmp.Or(v.router.failure(got), v.mysql.failure(want)); failure != "" {
		return &finding{verdict: Failed, detail: failure}
	}
	f := &finding{verdict: Same, detail: c.fault}
	switch {
	case c.undecided:
		f.verdict = Open
	case c.fault != "":
		f.verdict = Different
	case got.Err != nil:
		f.verdict, f.detail = Refused, "both servers refuse it: "+want.outcome()
	case c.allowed != "":
		f.detail = "but for " + c.allowed
	}
	if got.Err == nil && want.Err == nil {
		f.timing = &timing{rows: want.rows.count, router: got.took, mysql: want.took}
	}
	return f
}

// compareAndExplain looks for a reason why rows that differ may both be right: in the query, in its views, and in a second run.
func (v *verifier) compareAndExplain(ctx context.Context, query string, want *Expectation, got *Answer) comparison {
	c := want.compare(got)
	if !c.ofRows {
		return c
	}
	cause := whyOpen(want.outline)
	if cause == "" {
		views := v.mysql.viewsOf(ctx, want.outline)
		c, cause = want.compareWithViews(got, views, c), whyOpen(views)
	}
	if c.fault != "" && cause == "" && want.changes(query) {
		cause = "MySQL's own answer has changed between two runs"
	}
	if c.fault != "" && cause != "" {
		c.fault, c.undecided = cause+"\n"+c.fault, true
	}
	return c
}

// compareWithViews compares again if the query's views leave more freedom than its own text.
func (e *Expectation) compareWithViews(got *Answer, views *parse.Outline, before comparison) comparison {
	spellings := picksSpelling(views) && !e.likeness.anySpelling
	lists := slices.ContainsFunc(views.Calls, isUnorderedList) && !e.likeness.anyListOrder
	if !spellings && !lists {
		return before
	}
	e.likeness.anySpelling = e.likeness.anySpelling || spellings
	e.likeness.anyListOrder = e.likeness.anyListOrder || lists
	return e.compare(got)
}

// changes reports whether MySQL now gives other rows than before, as it does while its tables are being written to.
func (e *Expectation) changes(query string) bool {
	again := e.ask(query)
	changed := again.Err == nil && e.compare(again).fault != ""
	e.err = errors.Join(e.err, again.close())
	return changed
}
