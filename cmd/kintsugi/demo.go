package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"kintsugi/client"
	"kintsugi/config"
	"kintsugi/demo"
	"kintsugi/router"
	"kintsugi/router/endpoint"
)

type demoOptions struct {
	scale                       float64
	seed                        uint64
	listen, http, dir, topology string
	exit                        bool
}

func demoCommand() *cobra.Command {
	var options demoOptions
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Generate a retail star schema on four embedded shards, and serve it",
		Args:  noFileArgument,
		RunE: func(cmd *cobra.Command, _ []string) error {
			err := options.run(cmd.Context(), cmd.OutOrStdout())
			if errors.Is(err, context.Canceled) {
				return errors.New("interrupted before the demo was ready")
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.Float64Var(&options.scale, "scale", 1, "`MILLIONS` of sales")
	flags.Uint64Var(&options.seed, "seed", 1, "the `NUMBER` that the rows follow from")
	flags.StringVar(&options.listen, "listen", config.DefaultListen, "the loopback `ADDRESS` for MySQL clients")
	flags.StringVar(&options.http, "http", config.DefaultHTTP, "the loopback `ADDRESS` for the console")
	flags.StringVar(&options.dir, "data-dir", "", "keep the shards in this `FOLDER` (default: a temporary one)")
	flags.StringVar(&options.topology, "topology", "", "fill and serve the shards of this `FILE` instead")
	flags.BoolVar(&options.exit, "exit", false, "stop after the three queries")
	for _, name := range []string{"listen", "http", "data-dir"} {
		cmd.MarkFlagsMutuallyExclusive("topology", name)
	}
	return cmd
}

func (o demoOptions) run(ctx context.Context, out io.Writer) (err error) {
	data, err := demo.Retail(o.scale, o.seed)
	if err != nil {
		return err
	}
	if o.topology == "" && o.dir == "" {
		if o.dir, err = os.MkdirTemp("", "kintsugi-demo-"); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, os.RemoveAll(o.dir)) }()
	}
	topology, err := o.readTopology(data)
	if err != nil {
		return err
	}
	if !o.exit {
		if err := checkFree(topology.Listen, topology.HTTP); err != nil {
			return err
		}
	}
	r, err := router.Open(ctx, topology)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, r.Close()) }()
	// No client meets half-filled tables.
	stage := func(db *sql.DB) error { return stageDemo(ctx, out, db, len(topology.Shards), data) }
	if err := privately(ctx, *topology, r, stage); err != nil || o.exit {
		return err
	}
	return serve(ctx, topology, r, func(server *endpoint.Server) { invite(out, topology, server) })
}

func (o demoOptions) readTopology(data *demo.Dataset) (*config.Topology, error) {
	if o.topology != "" {
		return config.Load(o.topology)
	}
	text := fmt.Sprintf("listen: %q\nhttp: %q\ndata_dir: .\ndatabase: retail\nshards:\n", o.listen, o.http)
	for shard := range 4 {
		text += fmt.Sprintf("  - {name: s%d, url: \"embedded:\"}\n", shard+1)
	}
	text += "tables:\n"
	for _, table := range data.Tables {
		text += fmt.Sprintf("  %s: %s\n", table.Name, table.Placement)
	}
	return config.Parse("the demo's topology", []byte(text), o.dir)
}

// checkFree finds a taken port before the rows are generated, not after.
func checkFree(addresses ...string) error {
	for _, address := range addresses {
		listener, err := net.Listen("tcp", address)
		if err != nil {
			return fmt.Errorf("%w; stop what listens there, or give other addresses with --listen and --http", err)
		}
		if err := listener.Close(); err != nil {
			return err
		}
	}
	return nil
}

func stageDemo(ctx context.Context, out io.Writer, db *sql.DB, shards int, data *demo.Dataset) error {
	_, _ = fmt.Fprintf(out, "A retail star schema on %d shards\n", shards)
	if err := data.Fill(ctx, db, out); err != nil {
		return err
	}
	// The queries show how a plan is cut into stages, so the embedded shards stand in for servers.
	db.SetMaxOpenConns(1)
	if _, err := db.ExecContext(ctx, "SET kintsugi_embedded = 'apart'"); err != nil {
		return err
	}
	for i, query := range demo.Queries {
		_, _ = fmt.Fprintf(out, "\n%d. %s\n\n%s\n\n", i+1, query.Title, query.SQL)
		if err := showQuery(ctx, out, db, query.SQL); err != nil {
			return err
		}
	}
	return nil
}

func showQuery(ctx context.Context, out io.Writer, db *sql.DB, query string) error {
	start := time.Now()
	if err := client.Print(ctx, out, db, query, client.Table); err != nil {
		return err
	}
	_, _ = fmt.Fprintf(out, "Answered in %d ms, by these stages:\n\n", time.Since(start).Milliseconds())
	rows, err := db.QueryContext(ctx, "EXPLAIN "+query)
	if err != nil {
		return err
	}
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		var line string
		if err := rows.Scan(&line); err != nil {
			return err
		}
		_, _ = fmt.Fprintln(out, line)
	}
	return rows.Err()
}

func invite(out io.Writer, topology *config.Topology, server *endpoint.Server) {
	login := client.LoginTo(topology)
	host, _, _ := net.SplitHostPort(login.Address)
	_, port, _ := net.SplitHostPort(server.Addr())
	mysql := []string{"mysql", "-h", host, "-P", port, "-u", login.User}
	query := []string{os.Args[0], "query"}
	if net.JoinHostPort(host, port) != config.DefaultListen {
		query = append(query, "--host", host, "--port", port)
	}
	if login.User != "root" {
		query = append(query, "--user", login.User)
	}
	if login.Password != "" {
		mysql, query = append(mysql, "-p"), append([]string{passwordVariable + "=..."}, query...)
	}
	_, _ = fmt.Fprintf(out, "\nServing on %s until Ctrl-C. In another terminal, try:\n\n  %s %q\n  %s %s\n", server.Addr(),
		strings.Join(query, " "), "SELECT channel, SUM(amount) FROM sales GROUP BY channel", strings.Join(mysql, " "), login.Database)
	_, _ = fmt.Fprintf(out, "\nThe console is at http://%s/\n", server.HTTPAddr())
}
