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
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if verbose {
				slog.SetLogLoggerLevel(slog.LevelDebug)
			}
			topology, err := shardmap.Load(path)
			if err != nil {
				return err
			}
			ctx := cmd.Context()
			s, err := startService(ctx, topology)
			if err != nil {
				return err
			}
			slog.Info("serving", "mysql", s.server.Addr(), "http", s.server.HTTPAddr(),
				"database", topology.Database, "shards", len(topology.Shards), "version", version)
			<-ctx.Done()
			slog.Info("stopping")
			return s.Close()
		},
	}
	cmd.Flags().StringVar(&path, "topology", "topology.yaml", "the topology `FILE`")
	cmd.Flags().BoolVarP(&verbose, "verbose", "v", false, "log debugging events too")
	return cmd
}

// service is a router with its endpoint.
type service struct {
	router *router.Router
	server *endpoint.Server
}

func startService(ctx context.Context, topology *shardmap.Topology) (*service, error) {
	r, err := router.Open(ctx, topology)
	if err != nil {
		return nil, err
	}
	server, err := endpoint.Start(ctx, topology, r)
	if err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return &service{r, server}, nil
}

// Close ends the clients' statements before the router that they use.
func (s *service) Close() error { return errors.Join(s.server.Close(), s.router.Close()) }
