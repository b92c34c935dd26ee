package main

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"kintsugi/client"
	"kintsugi/shardmap"
)

const (
	passwordVariable = client.PasswordVariable
	// maxScript is the router's max_allowed_packet.
	maxScript = 64 << 20
)

func queryCommand() *cobra.Command {
	var login client.Login
	var path string
	host, port, _ := net.SplitHostPort(shardmap.DefaultListen)
	format := client.Table
	cmd := &cobra.Command{
		Use:   "query [SQL]",
		Short: "Run SQL on a router, by default the demo's",
		Long: "Run SQL on a router, by default the demo's. Without an argument, the SQL is read from standard input.\n" +
			"Put -- before SQL that opens with a dash. The password is taken from $" + passwordVariable + ", or from the topology.",
		Example: `  kintsugi query "SELECT channel, SUM(amount) FROM sales GROUP BY channel"
  kintsugi query --topology topology.yaml --format csv < report.sql > report.csv`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 1 {
				return errors.New("the SQL must be one argument; put it in quotes")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			statements, err := readSQL(cmd, args)
			if err != nil {
				return err
			}
			login.Address, login.Password = net.JoinHostPort(host, port), os.Getenv(passwordVariable)
			if path != "" {
				topology, err := shardmap.Load(path)
				if err != nil {
					return err
				}
				login = client.LoginTo(topology)
			}
			db, err := client.Connect(cmd.Context(), login)
			if errors.Is(err, client.ErrNoServer) {
				return fmt.Errorf("%w; start kintsugi demo or kintsugi serve, or give --host and --port", err)
			} else if err != nil {
				return err
			}
			return errors.Join(client.Print(cmd.Context(), cmd.OutOrStdout(), db, statements, format), db.Close())
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&host, "host", host, "the router's `HOST`")
	flags.StringVarP(&port, "port", "P", port, "the router's `PORT`")
	flags.StringVarP(&login.User, "user", "u", "root", "the account's `NAME`")
	flags.StringVarP(&login.Database, "database", "D", "", "the database's `NAME` (default: the only one)")
	flags.StringVar(&path, "topology", "", "connect to the router of this `FILE`, as its first admin")
	flags.VarP(&format, "format", "f", "table, csv, raw-csv or json")
	for _, name := range []string{"host", "port", "user", "database"} {
		cmd.MarkFlagsMutuallyExclusive("topology", name)
	}
	return cmd
}

func readSQL(cmd *cobra.Command, args []string) (string, error) {
	if len(args) == 1 {
		return args[0], nil
	}
	errNoSQL := errors.New(`there is no SQL to run; give it as an argument, such as "SHOW TABLES", or on standard input`)
	if info, err := os.Stdin.Stat(); err == nil && info.Mode()&os.ModeCharDevice != 0 {
		return "", errNoSQL
	}
	decoded := transform.NewReader(cmd.InOrStdin(), unicode.BOMOverride(transform.Nop))
	script, err := io.ReadAll(io.LimitReader(decoded, maxScript+1))
	switch {
	case err != nil:
		return "", fmt.Errorf("reading standard input: %w", err)
	case len(script) > maxScript:
		return "", fmt.Errorf("the SQL is longer than %d MB; split it, or use the mysql client", maxScript>>20)
	case strings.TrimSpace(string(script)) == "":
		return "", errNoSQL
	}
	return string(script), nil
}
