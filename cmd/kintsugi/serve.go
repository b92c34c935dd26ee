package main

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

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
			hangUps := make(chan os.Signal, 1)
			signal.Notify(hangUps, syscall.SIGHUP)
			topology, err := shardmap.Load(path)
			if err != nil {
				return err
			}
			r, err := router.Open(cmd.Context(), topology)
			if err != nil {
				return err
			}
			err = serve(cmd.Context(), topology, r, func(server *endpoint.Server) {
				go reloadOn(cmd.Context(), hangUps, path, server)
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

// reloadOn reads the topology file again at each signal, until the context ends.
func reloadOn(ctx context.Context, signals <-chan os.Signal, path string, server *endpoint.Server) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-signals:
		}
		topology, err := shardmap.Load(path)
		if err == nil {
			err = server.Reload(topology)
		}
		if err != nil {
			slog.Error("not reloaded; the earlier settings stay in force", "error", err)
		} else {
			slog.Info("reloaded", "accounts", len(topology.Users))
		}
	}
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
