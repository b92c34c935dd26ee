package main

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"github.com/spf13/cobra"

	"kintsugi/config"
	"kintsugi/console"
	"kintsugi/monitor"
	"kintsugi/router"
	"kintsugi/router/endpoint"
)

func serveCommand() *cobra.Command {
	var path string
	var verbose bool
	cmd := &cobra.Command{
		Use:   "serve --topology FILE",
		Short: "Run the router until SIGTERM or Ctrl-C",
		Args:  noFileArgument,
		RunE: func(cmd *cobra.Command, _ []string) error {
			hangUps := make(chan os.Signal, 1)
			signal.Notify(hangUps, syscall.SIGHUP)
			topology, err := config.Load(path)
			if err != nil {
				return err
			}
			setLog(topology.Log, verbose)
			r, err := router.Open(cmd.Context(), topology)
			if err != nil {
				return err
			}
			var reloading sync.WaitGroup
			err = serve(cmd.Context(), topology, r, func(server *endpoint.Server) {
				reloading.Go(func() { reloadOn(cmd.Context(), hangUps, path, server, r) })
				slog.Info("serving", "mysql", server.Addr(), "http", server.HTTPAddr(),
					"database", topology.Database, "shards", len(topology.Shards), "version", version)
			})
			reloading.Wait()
			return errors.Join(err, r.Close())
		},
	}
	cmd.Flags().StringVar(&path, "topology", defaultTopology, "the topology `FILE`")
	cmd.Flags().BoolVarP(&verbose, "verbose", "v", false, "log debugging events too")
	return cmd
}

func setLog(settings config.Log, verbose bool) {
	options := &slog.HandlerOptions{}
	if verbose {
		options.Level = slog.LevelDebug
	}
	var handler slog.Handler = slog.NewTextHandler(os.Stderr, options)
	if settings.JSON {
		handler = slog.NewJSONHandler(os.Stderr, options)
	}
	slog.SetDefault(slog.New(handler))
}

// reloadOn reads the topology file again at each signal, until the context ends.
func reloadOn(ctx context.Context, signals <-chan os.Signal, path string, server *endpoint.Server, r *router.Router) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-signals:
		}
		topology, err := config.Load(path)
		if err == nil {
			err = server.Reload(topology)
		}
		if err != nil {
			slog.Error("not reloaded; the earlier settings stay in force", "error", err)
			continue
		}
		if err := errors.Join(r.ReloadPipelines(topology), r.ReloadShards(ctx, topology)); err != nil {
			slog.Error("reloaded only in part", "error", err)
		} else {
			slog.Info("reloaded", "accounts", len(topology.Users), "pipelines", len(topology.Pipelines))
		}
	}
}

// serve takes clients until the context ends. When it returns, the router is no longer in use.
func serve(ctx context.Context, topology *config.Topology, r *router.Router, ready func(*endpoint.Server)) error {
	server, err := endpoint.Start(ctx, topology, r)
	if err != nil {
		return err
	}
	monitor.Attach(server, r)
	defer console.Attach(server, r, version).Close()
	defer r.StartPipelines(ctx)()
	ready(server)
	<-ctx.Done()
	slog.Info("stopping")
	patience, cancel := context.WithTimeout(context.WithoutCancel(ctx), topology.Limits.DrainTimeout)
	defer cancel()
	if !server.Drain(patience) {
		slog.Warn("failing the statements and transactions that are left", "drain_timeout", topology.Limits.DrainTimeout)
	}
	return server.Close()
}
