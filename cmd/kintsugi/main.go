// Command kintsugi makes a set of MySQL, PostgreSQL and embedded shards look like one MySQL server.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"kintsugi/client"
	"kintsugi/router/activity"
)

const defaultTopology = "topology.yaml"

// version is set by the Makefile.
var version = "unknown"

// hidePasswords serves an error that repeats an argument, as one does for a URL in the place of a file or behind a mistyped flag.
func hidePasswords(text string) string {
	for _, argument := range os.Args[1:] {
		text = strings.ReplaceAll(text, argument, activity.WithoutPasswords(argument))
	}
	return text
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second signal ends the process at once.
	context.AfterFunc(ctx, stop)
	if err := rootCommand().ExecuteContext(ctx); err != nil {
		fmt.Fprintln(os.Stderr, "kintsugi:", client.Visible(hidePasswords(err.Error())))
		if errors.Is(err, errDifferent) {
			os.Exit(2)
		}
		os.Exit(1)
	}
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "kintsugi",
		Short:         "One MySQL server in front of MySQL, PostgreSQL and embedded shards",
		Version:       version,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	root.AddCommand(serveCommand(), demoCommand(), queryCommand(), initCommand(), checkCommand(), loadCommand(), benchCommand())
	root.AddCommand(adviseCommand(), reshardCommand(), verifyCommand(), healthCommand(), passwordCommand(), versionCommand())
	return root
}

// noFileArgument meets the likeliest slip: a topology given without its flag.
func noFileArgument(_ *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("unexpected argument %q; name a topology with --topology FILE", args[0])
	}
	return nil
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprintf(cmd.OutOrStdout(), "kintsugi %s (%s, %s/%s)\n", version, runtime.Version(), runtime.GOOS, runtime.GOARCH)
			return err
		},
	}
}
