package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"kintsugi/backends/mysql"
	"kintsugi/config"
	"kintsugi/verify"
)

// errDifferent gives exit status 2, which tells a finding from a failure.
var errDifferent = errors.New("the router's answers are not all MySQL's")

func verifyCommand() *cobra.Command {
	login := loginFlags{oneStatement: true}
	var options verify.Options
	var url string
	var strict bool
	cmd := &cobra.Command{
		Use:   "verify --mysql URL FILE...",
		Short: "Run your queries on a router and on a MySQL server, and report the differences",
		Long: "Run the queries of some files on a router and on a MySQL server with the same rows, and report the differences.\n" +
			"It only reads. A FILE of - is standard input. The exit status is 2 if an answer differs, and 1 if a query could not be run.",
		Example: `  kintsugi verify --topology topology.yaml --mysql 'mysql://bi:${PW}@db1/shop' reports/*.sql`,
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case url == "":
				return errors.New("name the server to compare with: --mysql 'mysql://user:password@host:port/database'")
			case len(args) == 0:
				return errors.New("name a file of queries, or - for standard input")
			case options.Timeout <= 0:
				return errors.New("--timeout must be above 0, such as 30s")
			}
			files, err := readQueryFiles(cmd.InOrStdin(), args)
			if err != nil {
				return err
			}
			options.MySQL, err = connectToMySQL(cmd.Context(), url)
			if err != nil {
				return err
			}
			defer func() { _ = options.MySQL.Close() }()
			options.Router, err = login.connect(cmd.Context())
			if err != nil {
				return err
			}
			defer func() { _ = options.Router.Close() }()
			summary, err := verify.Run(cmd.Context(), cmd.OutOrStdout(), options, files)
			if err != nil {
				return err
			}
			return outcomeOf(summary.Counts, strict)
		},
	}
	login.addTo(cmd)
	flags := cmd.Flags()
	flags.StringVar(&url, "mysql", "", "the `URL` of the MySQL server to compare with; ${NAME} in it is read from the environment")
	flags.DurationVar(&options.Timeout, "timeout", 5*time.Minute, "the longest `TIME` that one query may take on one server")
	flags.BoolVar(&strict, "strict", false, "also exit with status 2 for a statement that is open, refused or skipped")
	return cmd
}

func outcomeOf(counts map[verify.Verdict]int, strict bool) error {
	unproven := counts[verify.Open] + counts[verify.Refused] + counts[verify.Skipped]
	switch {
	case counts[verify.Different] > 0:
		return errDifferent
	case counts[verify.Failed] > 0:
		return errors.New("some statements could not be run; see those marked FAILED")
	case counts[verify.Same]+counts[verify.Open] == 0:
		return errors.New("no rows were compared; give a file with a query that the servers answer")
	case strict && unproven > 0:
		return fmt.Errorf("%w, as far as --strict can tell: statements that are open, refused or skipped: %d", errDifferent, unproven)
	}
	return nil
}

func connectToMySQL(ctx context.Context, url string) (*sql.DB, error) {
	const greetingTimeout = 30 * time.Second
	server, err := config.ServerOfFlag("--mysql", "mysql", url)
	if err != nil {
		return nil, err
	}
	db, err := mysql.OpenDirect(server.URL, false)
	if err != nil {
		return nil, fmt.Errorf("--mysql: %w", err)
	}
	ctx, cancel := context.WithTimeout(ctx, greetingTimeout)
	defer cancel()
	if err := mysql.Reach(ctx, db); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot log in to the server of --mysql: %w", err), db.Close())
	}
	return db, nil
}

func readQueryFiles(standardInput io.Reader, names []string) ([]verify.File, error) {
	files := make([]verify.File, len(names))
	for i, name := range names {
		text, err := readQueryFile(standardInput, name)
		if err != nil {
			return nil, err
		}
		number := 0
		for line := range strings.Lines(text) {
			number++
			if !utf8.ValidString(line) || strings.ContainsRune(line, 0) {
				return nil, fmt.Errorf("%s:%d: this is not UTF-8 text; save the file as UTF-8", name, number)
			}
		}
		files[i] = verify.File{Name: name, Text: text}
	}
	return files, nil
}

func readQueryFile(standardInput io.Reader, name string) (string, error) {
	if name == "-" {
		return readScript(standardInput, "standard input")
	}
	file, err := os.Open(name)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	return readScript(file, name)
}
