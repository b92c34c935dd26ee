package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"kintsugi/client"
	"kintsugi/router/advice"
)

// proposal is a row of CALL kintsugi_advise().
type proposal struct {
	kind                                                advice.Kind
	subject, action, literals                           string
	queries, runs, seconds, expectedSeconds, gain, cost string
}

type adviseFlags struct{ apply, allowLiterals bool }

func adviseCommand() *cobra.Command {
	login := loginFlags{oneStatement: true}
	var flags adviseFlags
	cmd := &cobra.Command{
		Use:   "advise --topology FILE",
		Short: "Propose materialized views, mirrors and placements for the queries that a router has seen",
		Long: "Propose materialized views, mirrors and placements for the queries that a running router has seen since it started.\n" +
			"It needs an admin's account. Writers of a view's tables wait while --apply computes the view.",
		Args: noFileArgument,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if flags.allowLiterals && !flags.apply {
				return errors.New("--allow-literals goes with --apply")
			}
			db, err := login.connect(cmd.Context())
			if err != nil {
				return err
			}
			return errors.Join(advise(cmd.Context(), cmd.OutOrStdout(), db, flags), db.Close())
		},
	}
	login.addTo(cmd)
	cmd.Flags().BoolVar(&flags.apply, "apply", false, "make the proposed views")
	cmd.Flags().BoolVar(&flags.allowLiterals, "allow-literals", false,
		"also make the views that hold a literal from a query, which their readers can then see")
	return cmd
}

func advise(ctx context.Context, out io.Writer, db *sql.DB, flags adviseFlags) error {
	proposals, err := readProposals(ctx, db)
	if err != nil {
		return err
	}
	if len(proposals) == 0 {
		return printLines(out, "Nothing to propose for the queries that the router has seen since it started.")
	}
	var views []proposal
	for _, p := range proposals {
		if err := printProposal(out, p); err != nil {
			return err
		}
		if p.kind == advice.View {
			views = append(views, p)
		}
	}
	if !flags.apply && len(views) > 0 {
		return printLines(out, "To make the views, run this again with --apply.")
	}
	return makeViews(ctx, out, db, views, flags.allowLiterals)
}

func readProposals(ctx context.Context, db *sql.DB) (proposals []proposal, err error) {
	rows, err := db.QueryContext(ctx, "CALL kintsugi_advise()")
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		var p proposal
		err := rows.Scan(&p.kind, &p.subject, &p.action, &p.literals, &p.queries, &p.runs, &p.seconds, &p.expectedSeconds, &p.gain, &p.cost)
		if err != nil {
			return nil, err
		}
		proposals = append(proposals, p)
	}
	return proposals, rows.Err()
}

func printProposal(out io.Writer, p proposal) error {
	return printLines(out,
		string(p.kind)+" "+p.subject,
		"  "+p.action,
		fmt.Sprintf("  seen: queries %s, runs %s, %s s in all; expected %s s", p.queries, p.runs, p.seconds, p.expectedSeconds),
		"  gain: "+p.gain,
		"  cost: "+p.cost,
		"")
}

// makeViews goes on after a view that fails, as each stands alone.
func makeViews(ctx context.Context, out io.Writer, db *sql.DB, views []proposal, allowLiterals bool) error {
	var failures []error
	for _, view := range views {
		outcome := "Made " + view.subject + "."
		if view.literals == "yes" && !allowLiterals {
			outcome = "Left out " + view.subject + ": its readers would see a literal from a query. To make it, add --allow-literals."
		} else if _, err := db.ExecContext(ctx, view.action); err != nil {
			failures = append(failures, fmt.Errorf("making the view %s: %w", view.subject, err))
			continue
		}
		if err := printLines(out, outcome); err != nil {
			return err
		}
	}
	return errors.Join(failures...)
}

// printLines keeps a name with a line break from passing for a line of its own.
func printLines(out io.Writer, lines ...string) error {
	for _, line := range lines {
		if _, err := fmt.Fprintln(out, strings.ReplaceAll(client.Visible(line), "\n", `\x0A`)); err != nil {
			return err
		}
	}
	return nil
}
