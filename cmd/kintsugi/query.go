package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"kintsugi/client"
)

const (
	passwordVariable = client.PasswordVariable
	// maxScript is the router's max_allowed_packet.
	maxScript = 64 << 20
)

func queryCommand() *cobra.Command {
	var login loginFlags
	output := outputFlags{format: client.Table}
	cmd := &cobra.Command{
		Use:   "query [SQL]",
		Short: "Run SQL on a router, by default the demo's",
		Long: "Run SQL on a router, by default the demo's. Without an argument, the SQL is read from standard input.\n" +
			"Put -- before SQL that opens with a dash. The password is taken from $" + passwordVariable + ", or from the topology.",
		Example: `  kintsugi query "SELECT channel, SUM(amount) FROM sales GROUP BY channel"
  kintsugi query --topology topology.yaml --format csv < report.sql > report.csv
  kintsugi query --output sales.parquet "SELECT * FROM sales"
  kintsugi query --output archive/sales --partition-by year "SELECT *, YEAR(sold) AS year FROM sales"`,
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
			if err := output.settle(cmd, login.topology); err != nil {
				return err
			}
			db, err := login.connect(cmd.Context())
			if err != nil {
				return err
			}
			return errors.Join(output.write(cmd, db, statements), db.Close())
		},
	}
	login.addTo(cmd)
	output.addTo(cmd)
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
	script, err := readScript(cmd.InOrStdin(), "standard input")
	if err == nil && strings.TrimSpace(script) == "" {
		return "", errNoSQL
	}
	return script, err
}

// readScript takes UTF-8, and UTF-16 that opens with a byte order mark.
func readScript(source io.Reader, name string) (string, error) {
	decoded := transform.NewReader(source, unicode.BOMOverride(transform.Nop))
	script, err := io.ReadAll(io.LimitReader(decoded, maxScript+1))
	switch {
	case err != nil:
		return "", fmt.Errorf("reading %s: %w", name, err)
	case len(script) > maxScript:
		return "", fmt.Errorf("the SQL of %s is longer than %d MB; split it", name, maxScript>>20)
	}
	return string(script), nil
}
