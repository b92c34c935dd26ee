package main

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"kintsugi/audit"
	"kintsugi/client"
	"kintsugi/config"
)

func checkCommand() *cobra.Command {
	var path string
	var confirm bool
	cmd := &cobra.Command{
		Use:   "check --topology FILE",
		Short: "Test the shards' reachability, privileges, schemas and rows against a topology",
		Long: "Test the shards' reachability, privileges, schemas and rows against a topology. The exit status is 1 if it finds an error.\n" +
			"It goes through the topology's router if that is running, and otherwise opens the shards itself.",
		Args: noFileArgument,
		RunE: func(cmd *cobra.Command, _ []string) error {
			topology, err := config.Load(path)
			if err != nil {
				return err
			}
			ctx := cmd.Context()
			findings, err := checkThroughRouter(ctx, topology)
			if err != nil && ctx.Err() == nil {
				if !errors.Is(err, client.ErrNoServer) {
					cmd.PrintErrln("Not checking through the server at", topology.Listen+":", client.Visible(err.Error()))
				}
				findings, err = audit.CheckAlone(ctx, topology)
			}
			if err != nil {
				return err
			}
			if err := printFindings(cmd.OutOrStdout(), findings); err != nil {
				if confirm {
					return fmt.Errorf("%w; no guess was confirmed", err)
				}
				return err
			}
			return settleGuesses(cmd.OutOrStdout(), topology, path, confirm)
		},
	}
	cmd.Flags().StringVar(&path, "topology", defaultTopology, "the topology `FILE`")
	cmd.Flags().BoolVar(&confirm, "confirm", false,
		"if there is no error, declare the placements that init guessed, so that routers rely on them")
	return cmd
}

// settleGuesses confirms the guesses of a topology that has passed, or says how to.
func settleGuesses(out io.Writer, topology *config.Topology, path string, confirm bool) error {
	guesses := len(topology.Guesses())
	if guesses == 0 {
		return nil
	}
	note := "Guessed placements: %d. Until kintsugi check --confirm declares them in %s, queries are slower, and some are refused.\n"
	if confirm {
		if err := topology.Confirm(path); err != nil {
			return err
		}
		note = "Confirmed placements: %d. Start the router with %s, or send it SIGHUP.\n"
	}
	_, err := fmt.Fprintf(out, note, guesses, path)
	return err
}

func checkThroughRouter(ctx context.Context, topology *config.Topology) (findings []audit.Finding, err error) {
	db, err := client.Connect(ctx, client.LoginTo(topology))
	if err != nil {
		return nil, err
	}
	defer func() { _ = db.Close() }()
	rows, err := db.QueryContext(ctx, "CALL kintsugi_check('"+topology.Fingerprint()+"')")
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		var f audit.Finding
		if err := rows.Scan(&f.Level, &f.Subject, &f.Message); err != nil {
			return nil, err
		}
		findings = append(findings, f)
	}
	return findings, rows.Err()
}

func printFindings(out io.Writer, findings []audit.Finding) error {
	counts := map[audit.Level]int{}
	for _, f := range findings {
		counts[f.Level]++
		if _, err := fmt.Fprintf(out, "%-8s %s\n", f.Level, client.Visible(f.Subject+": "+f.Message)); err != nil {
			return err
		}
	}
	summary := fmt.Sprintf("errors: %d, warnings: %d", counts[audit.Error], counts[audit.Warning])
	if counts[audit.Error] > 0 {
		return errors.New(summary)
	}
	_, err := fmt.Fprintln(out, summary)
	return err
}
