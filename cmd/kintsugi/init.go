package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"kintsugi/audit"
	"kintsugi/client"
	"kintsugi/schema"
)

func initCommand() *cobra.Command {
	var path, database string
	cmd := &cobra.Command{
		Use:   "init URL...",
		Short: "Write a topology for existing databases",
		Long: "Write a topology for existing databases. It reads every row, to find a placement that fits each table, and changes nothing.\n" +
			"Give the URLs in the order in which the application numbers its shards.\n" +
			"A MySQL URL that ends like /shop_{0..3} reads those databases of one server as one shard.",
		Example: `  kintsugi init 'mysql://bi:${PW}@db1/shop' 'postgres://bi:${PW}@db2/shop'`,
		Args: func(_ *cobra.Command, urls []string) error {
			if len(urls) == 0 {
				return errors.New("give the URL of each database, such as mysql://user:password@host:3306/database")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, urls []string) error {
			if _, err := os.Lstat(path); path != "-" && !errors.Is(err, fs.ErrNotExist) {
				return fmt.Errorf("%s exists; move it away, or name another file with --output", path)
			}
			draft, err := audit.NewDraft(cmd.Context(), urls, database)
			if err != nil {
				return err
			}
			if path == "-" {
				_, err = io.WriteString(cmd.OutOrStdout(), draft.Text)
				return err
			}
			if err := writeNew(path, draft.Text); err != nil {
				return err
			}
			_, err = io.WriteString(cmd.OutOrStdout(), client.Visible(summarize(draft, path)))
			return err
		},
	}
	cmd.Flags().StringVarP(&path, "output", "o", defaultTopology, "the `FILE` to write, or - for standard output")
	cmd.Flags().StringVar(&database, "database", "", "the `NAME` that clients see (default: the first database's, without its number)")
	return cmd
}

func writeNew(path, text string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}

func summarize(draft *audit.Draft, path string) string {
	var out strings.Builder
	for _, p := range draft.Proposals {
		name := schema.Qualify(p.Database, p.Table)
		if p.Placement == nil {
			fmt.Fprintf(&out, "%-24s not listed\n", name)
		} else {
			fmt.Fprintf(&out, "%-24s %s\n", name, p.Placement)
		}
		if p.Doubt != "" {
			fmt.Fprintf(&out, "  CHECK: %s\n", p.Doubt)
		}
	}
	fmt.Fprintf(&out, "\nWrote %s. ", path)
	if len(draft.Variables) > 0 {
		fmt.Fprintf(&out, "It holds no password: export %s. ", strings.Join(draft.Variables, ", "))
	}
	out.WriteString("Read it and correct any wrong guess, then run:\n\n")
	fmt.Fprintf(&out, "  kintsugi check --confirm --topology %s\n  kintsugi serve --topology %[1]s\n", path)
	return out.String()
}
