package main

import (
	"time"

	"github.com/spf13/cobra"

	"kintsugi/bench"
)

func benchCommand() *cobra.Command {
	var options bench.Options
	runs := func(parts ...bench.Part) func(*cobra.Command, []string) error {
		return func(cmd *cobra.Command, _ []string) error {
			return bench.Run(cmd.Context(), cmd.OutOrStdout(), options, parts...)
		}
	}
	cmd := &cobra.Command{
		Use:   "bench",
		Short: "Measure the router beside one server, and compare their answers",
		Long: "Measure the router beside one server of the same engine, and compare their answers. Without a command, it takes every measurement.\n" +
			"Without --server, the shards are embedded and the baseline is one plain DuckDB. On a server it makes and drops databases of its own.",
		Example: `  kintsugi bench tpch --scale 0.01
  kintsugi bench --server 'postgres://app:${PW}@127.0.0.1/postgres'`,
		Args: cobra.NoArgs,
		RunE: runs(bench.Parts...),
	}
	for _, part := range bench.Parts {
		cmd.AddCommand(&cobra.Command{Use: part.Name, Short: part.Title, Args: cobra.NoArgs, RunE: runs(part)})
	}
	flags := cmd.PersistentFlags()
	flags.StringArrayVar(&options.Servers, "server", nil, "the `URL` of a MySQL or PostgreSQL server; repeat it to deal the shards to several")
	flags.StringArrayVar(&options.Sources, "source", nil, "for cdc, wildcard and mirror, the `URL` of a server whose log can be followed; repeat it to measure several")
	flags.IntVar(&options.Shards, "shards", 4, "the `NUMBER` of shards")
	flags.Float64Var(&options.Scale, "scale", 0.1, "the scale `FACTOR`; at 1, each fact table has six million rows")
	flags.IntVar(&options.Runs, "runs", 3, "the `NUMBER` of timings of each query")
	flags.DurationVar(&options.Timeout, "timeout", 2*time.Minute, "the longest `TIME` that one query may take")
	return cmd
}
