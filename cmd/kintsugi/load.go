package main

import (
	"database/sql"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"kintsugi/client"
	"kintsugi/config"
	"kintsugi/ingest/load"
	"kintsugi/router"
)

func loadCommand() *cobra.Command {
	var login loginFlags
	var options load.Options
	cmd := &cobra.Command{
		Use:   "load TABLE FILE...",
		Short: "Load CSV, TSV, Excel, JSON, Parquet or Arrow files: all of their rows, or none",
		Long: "Load CSV, TSV, Excel, JSON, Parquet or Arrow files: all of their rows, or none.\n" +
			"A TABLE may be written with its database, as in marts.sales.\n" +
			"A FILE may be packed with gzip, bzip2 or zip, a glob, or - for standard input.\n" +
			"With a topology, by default " + defaultTopology + ", it goes through that router if it is running, and otherwise opens the shards itself.\n" +
			"With none, it goes through the router at --host and --port, and takes the password from $" + passwordVariable + ".",
		Example: `  kintsugi load sales 'exports/sales-*.csv.gz'
  kintsugi load --create --rejects bad.jsonl events events.parquet`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) < 2 {
				return errors.New("give the table, and then its files, or - for standard input")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			options.Table, options.Files, options.Stdin = args[0], args[1:], cmd.InOrStdin()
			if _, err := os.Stat(defaultTopology); err == nil && login.topology == "" && !slices.ContainsFunc(addressFlags, cmd.Flags().Changed) {
				login.topology = defaultTopology
			}
			if login.topology != "" {
				return loadByTopology(cmd, login.topology, options)
			}
			db, err := login.connect(cmd.Context())
			if err != nil {
				return err
			}
			defer func() { _ = db.Close() }()
			return loadThrough(cmd, db, options)
		},
	}
	login.addTo(cmd)
	addLoadFlags(cmd, &options)
	return cmd
}

func addLoadFlags(cmd *cobra.Command, options *load.Options) {
	flags := cmd.Flags()
	flags.BoolVar(&options.Create, "create", false, "make the table if there is none, with columns inferred from the files")
	flags.StringSliceVar(&options.Text, "text", nil, "the `NAMES` of the columns that --create leaves as text")
	flags.StringArrayVar(&options.Sheets, "sheet", nil, "the `NAME` of a workbook's sheet, or a pattern; may be repeated")
	flags.StringArrayVar(&options.Members, "member", nil, "the `NAME` of a file in a zip archive, or a pattern; may be repeated")
	flags.StringVar(&options.Rejects, "rejects", "", "write bad rows to this `FILE`, as JSON Lines, and load the others")
	flags.StringVar(&options.OnDuplicate, "on-duplicate", "fail", "the `ACTION` for a row whose key is taken: fail, skip or replace")
	flags.StringSliceVar(&options.Columns, "columns", nil, "the `NAMES` of the fields of a file without a header; - leaves one out")
	flags.BoolVar(&options.IgnoreExtra, "ignore-extra", false, "leave out the fields that match no column")
	flags.IntVar(&options.Skip, "skip", 0, "pass over this `NUMBER` of lines at the start of each CSV file or sheet")
	flags.IntVar(&options.Header, "header", 0, "the `NUMBER` of the line that names the columns (default: as the lines show)")
	flags.StringVar(&options.NonData, "non-data", "", "the `ACTION` for rows that look like totals, units or remarks: skip or load")
	flags.StringVar(&options.Delimiter, "delimiter", "", "the `CHARACTER` between fields, or tab (default: comma, tab, semicolon or bar, as the header shows)")
	flags.StringVar(&options.Backslash, "backslash", "", "the `MEANING` of a backslash: text, or escape as mysql and COPY write it")
	flags.BoolVar(&options.Quotes, "quotes", false, "take quotation marks to enclose a field, also between tabs")
	flags.BoolVar(&options.NoQuotes, "no-quotes", false, "take quotation marks for text")
	flags.StringVar(&options.Encoding, "encoding", "", "the text's `ENCODING`, such as windows-1252 (default: UTF-8, or as a byte-order mark says)")
	flags.StringArrayVar(&options.Null, "null", nil, "a `WORD` that stands for NULL; may be repeated")
	flags.StringVar(&options.Empty, "empty", "", "the `MEANING` of an empty field in a text column: null or text (default: text if it is quoted)")
	flags.StringVar(&options.Decimal, "decimal", "", "the decimal `MARK`: point or comma (default: as the values show)")
	flags.StringVar(&options.Dates, "dates", "", "the `ORDER` within dates: dmy, mdy or ymd (default: as the values show)")
	flags.StringVar(&options.TimeZone, "time-zone", "", "the `ZONE` of the files' times, such as Europe/Lisbon (default: UTC)")
	flags.BoolVar(&options.Round, "round", false, "round the numbers and times that have more digits than their columns")
	flags.StringVar(&options.Apostrophe, "apostrophe", "", "the `ACTION` for an apostrophe before =, +, - or @: keep or drop")
	flags.StringVar(&options.JSONStrings, "json-strings", "", "the `READING` of a JSON string that holds a document: text or parse")
}

func loadByTopology(cmd *cobra.Command, path string, options load.Options) error {
	topology, err := config.Load(path)
	if err != nil {
		return err
	}
	ctx := cmd.Context()
	options.Fingerprint = topology.Fingerprint()
	db, err := client.Connect(ctx, client.LoginTo(topology))
	if err == nil {
		defer func() { _ = db.Close() }()
		if err = loadThrough(cmd, db, options); !errors.Is(err, load.ErrOtherRouter) {
			return err
		}
	}
	if !errors.Is(err, client.ErrNoServer) {
		cmd.PrintErrln("Not loading through the server at", topology.Listen+":", client.Visible(err.Error()))
	}
	r, err := router.Open(ctx, topology)
	if err != nil {
		return err
	}
	err = privately(ctx, *topology, r, func(db *sql.DB) error { return loadThrough(cmd, db, options) })
	return errors.Join(err, r.Close())
}

func loadThrough(cmd *cobra.Command, db *sql.DB, options load.Options) error {
	bar := progressbar.NewOptions64(-1, progressbar.OptionSetWriter(cmd.ErrOrStderr()), progressbar.OptionSetDescription(options.Table),
		progressbar.OptionSetVisibility(term.IsTerminal(int(os.Stderr.Fd()))), progressbar.OptionShowBytes(true), progressbar.OptionShowCount(),
		progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionSetSpinnerChangeInterval(0), progressbar.OptionClearOnFinish())
	// A bar that cannot be drawn does not stop a load.
	options.Progress = func(done, total int64) {
		if total > 0 && total != bar.GetMax64() {
			bar.ChangeMax64(total)
		}
		_ = bar.Set64(done)
	}
	options.Note = func(note string) {
		_ = bar.Clear()
		cmd.PrintErrln(client.Visible(note))
	}
	start := time.Now()
	result, err := load.Run(cmd.Context(), db, options)
	_ = bar.Finish()
	if err != nil {
		return err
	}
	return printLoaded(cmd.OutOrStdout(), result, options, time.Since(start))
}

func printLoaded(out io.Writer, result load.Result, options load.Options, took time.Duration) error {
	var text string
	if result.Created != "" {
		text = result.Created + "\n"
	}
	text += fmt.Sprintf("Loaded %s into %s in %.1f s.\n", rowCount(result.Loaded), options.Table, took.Seconds())
	if result.Duplicates > 0 {
		text += fmt.Sprintf("Skipped %s whose keys were taken.\n", rowCount(result.Duplicates))
	}
	if result.Rejected > 0 {
		text += fmt.Sprintf("Set %s aside in %s.\n", rowCount(result.Rejected), options.Rejects)
	}
	_, err := io.WriteString(out, client.Visible(text))
	return err
}

func rowCount(n int64) string {
	if n == 1 {
		return "1 row"
	}
	return fmt.Sprint(n, " rows")
}
