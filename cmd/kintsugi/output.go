package main

import (
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"kintsugi/backends/storage"
	"kintsugi/client"
	"kintsugi/config"
)

// outputFlags say where the rows of kintsugi query go.
type outputFlags struct {
	format     client.Format
	location   string
	partitions client.Partitions
	store      storage.Store
}

func (f *outputFlags) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.VarP(&f.format, "format", "f", "table, csv, raw-csv, json, jsonl, parquet or arrow")
	flags.StringVarP(&f.location, "output", "o", "", "write this `FILE`, on disk or at s3://, by default in the format that its name ends in")
	flags.StringSliceVar(&f.partitions.Keys, "partition-by", nil, "take --output for a folder, and write Parquet files in subfolders by these `COLUMNS`")
	flags.StringVar(&f.partitions.OnExisting, "on-existing", client.FailIfExisting, "the `ACTION` for a subfolder that has files: fail, append or replace")
}

// settle checks the flags, and takes the S3 server from a topology.
func (f *outputFlags) settle(cmd *cobra.Command, topologyPath string) (err error) {
	partitioned, formatGiven := cmd.Flags().Changed("partition-by"), cmd.Flags().Changed("format")
	switch {
	case partitioned && (f.location == "" || len(f.partitions.Keys) == 0 || formatGiven && f.format != client.Parquet):
		return errors.New("--partition-by writes Parquet files below a folder; give it columns, --output FOLDER, and no other format")
	case !partitioned && cmd.Flags().Changed("on-existing"):
		return errors.New("--on-existing goes with --partition-by")
	case !slices.Contains([]string{client.FailIfExisting, client.Append, client.Replace}, f.partitions.OnExisting):
		return fmt.Errorf("--on-existing is %q; give fail, append or replace", f.partitions.OnExisting)
	case strings.Contains(f.location, "://") && !config.OnS3(f.location):
		return errors.New("--output must be a path, or start with s3://")
	case !partitioned && !formatGiven && f.location != "":
		if f.format, err = client.FormatOf(f.location); err != nil {
			return err
		}
	}
	var server *config.S3
	if config.OnS3(f.location) {
		if topologyPath != "" {
			topology, err := config.Load(topologyPath)
			if err != nil {
				return err
			}
			server = topology.S3
		}
		if server == nil {
			return fmt.Errorf("%s lies on S3; give --topology, and name the server and its keys there under s3", f.location)
		}
	}
	f.store, err = storage.Open(server)
	return err
}

func (f *outputFlags) write(cmd *cobra.Command, db *sql.DB, statements string) error {
	switch ctx := cmd.Context(); {
	case f.partitions.Keys != nil:
		return client.SavePartitioned(ctx, f.store, f.location, db, statements, f.partitions)
	case config.OnS3(f.location):
		return client.Upload(ctx, f.store, f.location, db, statements, f.format)
	case f.location != "":
		return client.Save(ctx, f.location, db, statements, f.format)
	default:
		return client.Print(ctx, cmd.OutOrStdout(), db, statements, f.format)
	}
}
