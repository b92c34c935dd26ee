package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"kintsugi/client"
	"kintsugi/config"
	"kintsugi/ingest/reshard"
	"kintsugi/router"
)

type reshardFlags struct {
	topology                      string
	dryRun, status, pause, cancel bool
	// rate is nil to keep that of a move which has been started.
	rate *uint
}

func reshardCommand() *cobra.Command {
	var flags reshardFlags
	var rate uint
	cmd := &cobra.Command{
		Use:   "reshard --topology FILE",
		Short: "Move rows until they lie as the topology says, while clients go on",
		Long: "Have the router read its topology again, and move rows until they lie as that says. Clients go on reading and writing.\n" +
			"The router does the work, so it goes on if this command is interrupted; run the command again to watch, or to resume.\n" +
			"If no router is running, this command opens the shards itself.",
		Args: noFileArgument,
		RunE: func(cmd *cobra.Command, _ []string) error {
			topology, err := config.Load(flags.topology)
			if err != nil {
				return err
			}
			if cmd.Flags().Changed("rate") {
				flags.rate = &rate
			}
			ctx, out := cmd.Context(), cmd.OutOrStdout()
			login := client.LoginTo(topology)
			login.Database = "" // The default one may have been dropped.
			db, err := client.Connect(ctx, login)
			if errors.Is(err, client.ErrNoServer) {
				return flags.runAlone(ctx, out, topology)
			}
			if err != nil {
				return err
			}
			err = flags.run(ctx, out, db, topology)
			if ctx.Err() != nil {
				err = errors.New("no longer watching; the router goes on. To stop it, run this again with --pause or --cancel")
			}
			return errors.Join(err, db.Close())
		},
	}
	cmd.Flags().StringVar(&flags.topology, "topology", defaultTopology, "the topology `FILE`")
	cmd.Flags().BoolVar(&flags.dryRun, "dry-run", false, "show the plan, and move nothing")
	cmd.Flags().UintVar(&rate, "rate", 0, "copy and delete at most so many `ROWS` a second, or any number for 0 (default: as the move was started)")
	cmd.Flags().BoolVar(&flags.status, "status", false, "show how the move stands")
	cmd.Flags().BoolVar(&flags.pause, "pause", false, "stop the work, and keep what has been copied")
	cmd.Flags().BoolVar(&flags.cancel, "cancel", false, "leave each table where it is served now, and remove its other rows")
	cmd.MarkFlagsMutuallyExclusive("dry-run", "rate", "status", "pause", "cancel")
	return cmd
}

func (f reshardFlags) runAlone(ctx context.Context, out io.Writer, topology *config.Topology) error {
	r, err := router.Open(ctx, topology)
	if err != nil {
		return err
	}
	var moving sync.WaitGroup
	working, stop := context.WithCancel(ctx)
	if !f.dryRun && !f.status && !f.pause {
		moving.Go(func() { r.Reshard(working) })
	}
	err = privately(ctx, *topology, r, func(db *sql.DB) error { return f.run(ctx, out, db, topology) })
	stop()
	moving.Wait()
	if ctx.Err() != nil {
		err = errors.New("interrupted; the move goes on once a router is started, or this command is run again")
	}
	return errors.Join(err, r.Close())
}

func (f reshardFlags) run(ctx context.Context, out io.Writer, db *sql.DB, topology *config.Topology) error {
	action := fmt.Sprintf("'plan', '%s'", topology.Fingerprint())
	switch {
	case f.status:
		action = "'status'"
	case f.pause:
		action = "'pause'"
	case f.cancel:
		action = "'cancel'"
	}
	groups, err := callReshard(ctx, db, action)
	if err != nil {
		return err
	}
	if len(groups) == 0 {
		return printLines(out, "Every table lies as the topology says.")
	}
	if f.cancel {
		return watchMove(ctx, out, db, true)
	}
	for _, g := range groups {
		if err := printLines(out, g.describe()...); err != nil {
			return err
		}
	}
	if f.dryRun || f.status || f.pause {
		return nil
	}
	if action = "'start'"; f.rate != nil {
		action = fmt.Sprint("'start', ", *f.rate)
	}
	if _, err := callReshard(ctx, db, action); err != nil {
		return err
	}
	return watchMove(ctx, out, db, false)
}

// movingGroup is a row of CALL kintsugi_reshard().
type movingGroup struct {
	tables, change, failure string
	state                   reshard.State
	done, total, bytes      int64
	secondsLeft             sql.NullInt64
}

func callReshard(ctx context.Context, db *sql.DB, arguments string) (groups []movingGroup, err error) {
	rows, err := db.QueryContext(ctx, "CALL kintsugi_reshard("+arguments+")")
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		var g movingGroup
		if err := rows.Scan(&g.tables, &g.change, &g.state, &g.done, &g.total, &g.bytes, &g.secondsLeft, &g.failure); err != nil {
			return nil, err
		}
		groups = append(groups, g)
	}
	return groups, rows.Err()
}

func (g movingGroup) describe() []string {
	if g.tables == "" {
		return []string{"Cannot be planned: " + g.failure}
	}
	lines := []string{g.tables, "  " + g.change, fmt.Sprintf("  about %s rows, %s", humanize.Comma(g.total), humanize.IBytes(uint64(g.bytes)))}
	if g.state != reshard.Planned {
		lines = append(lines, "  "+g.progress())
	}
	return lines
}

func (g movingGroup) progress() string {
	text := string(g.state)
	if g.done > 0 {
		text += fmt.Sprintf(", %s of %s rows", humanize.Comma(g.done), humanize.Comma(g.total))
	}
	if g.secondsLeft.Valid {
		text += fmt.Sprintf(", about %v left", time.Duration(g.secondsLeft.Int64)*time.Second)
	}
	if g.failure != "" {
		text += ": " + g.failure
	}
	return text
}

// watchMove prints a line whenever the state changes, and now and then in between, until the move or its cancellation has ended.
func watchMove(ctx context.Context, out io.Writer, db *sql.DB, cancelling bool) error {
	const lookInterval, lineInterval = 200 * time.Millisecond, 5 * time.Second
	var shown movingGroup
	var shownAt time.Time
	for {
		groups, err := callReshard(ctx, db, "'status'")
		if err != nil {
			return fmt.Errorf("%w; the move goes on whenever a router runs, and this command can be run again to watch it", err)
		}
		if len(groups) == 0 {
			return printLines(out, "Done: every table lies as the topology says.")
		}
		g := groups[0]
		switch {
		case cancelling && (g.state == reshard.Planned || g.tables == ""):
			return printLines(out, "Cancelled: no table is moving.")
		case g.state == reshard.Planned:
			return errors.New("the move has been cancelled")
		case g.state == reshard.Paused, g.state == reshard.Failed:
			return fmt.Errorf("%s: %s; run this command again to resume, or with --cancel", g.tables, g.progress())
		case g.tables != shown.tables || g.state != shown.state || g.failure != shown.failure && g.failure != "",
			time.Since(shownAt) >= lineInterval:
			if err := printLines(out, g.tables+": "+g.progress()); err != nil {
				return err
			}
			shown, shownAt = g, time.Now()
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(lookInterval):
		}
	}
}
