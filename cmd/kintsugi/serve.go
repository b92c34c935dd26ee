package main

import (
	"context"
	"errors"
	"log/slog"

	"github.com/spf13/cobra"

	"kintsugi/router"
	"kintsugi/router/endpoint"
	"kintsugi/shardmap"
)

func serveCommand() *cobra.Command {
	var path string
	var verbose bool
	cmd := &cobra.Command{
		Use:   "serve --topology FILE",
		Short: "Run the router until SIGTERM or Ctrl-C",
		Args:  noFileArgument,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if verbose {
				slog.SetLogLoggerLevel(slog.LevelDebug)
			}
			topology, err := shardmap.Load(path)
			if err != nil {
				return err
			}
			r, err := router.Open(cmd.Context(), topology)
			if err != nil {
				return err
			}
			err = serve(cmd.Context(), topology, r, func(server *endpoint.Server) {
				slog.Info("serving", "mysql", server.Addr(), "http", server.HTTPAddr(),
					"database", topology.Database, "shards", len(topology.Shards), "version", version)
			})
			return errors.Join(err, r.Close())
		},
	}
	cmd.Flags().StringVar(&path, "topology", defaultTopology, "the topology `FILE`")
	cmd.Flags().BoolVarP(&verbose, "verbose", "v", false, "log debugging events too")
	return cmd
}

// serve takes clients until the context ends. When it returns, the router is no longer in use.
func serve(ctx context.Context, topology *shardmap.Topology, r *router.Router, ready func(*endpoint.Server)) error {
	server, err := endpoint.Start(ctx, topology, r)
	if err != nil {
		return err
	}
	defer r.StartPipelines(ctx)()
	ready(server)
	<-ctx.Done()
	slog.Info("stopping")
	return server.Close()
}
