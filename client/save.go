package client

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"kintsugi/backends/parquet"
	"kintsugi/backends/storage"
	"kintsugi/config"
)

var extensions = map[string]Format{
	".csv": CSV, ".json": JSON, ".jsonl": JSONLines, ".ndjson": JSONLines, ".parquet": Parquet, ".arrow": Arrow, ".feather": Arrow, ".txt": Table,
}

// FormatOf is the format that a file's name stands for.
func FormatOf(path string) (Format, error) {
	format, known := extensions[strings.ToLower(filepath.Ext(path))]
	if !known {
		return "", fmt.Errorf("the name %s does not show a format; end it in .csv, .json, .jsonl, .parquet or .arrow, or give --format", path)
	}
	return format, nil
}

// Save is Print to a file, which is made or replaced only once it is whole.
func Save(ctx context.Context, path string, db *sql.DB, statements string, format Format) error {
	mode := os.FileMode(0o666)
	if info, err := os.Lstat(path); err == nil {
		if mode = info.Mode(); !mode.IsRegular() {
			return fmt.Errorf("%s is not a plain file; name one, or redirect standard output", path)
		}
	}
	draft, err := filepath.Abs(filepath.Join(filepath.Dir(path), ".kintsugi-"+rand.Text()))
	if err != nil {
		return err
	}
	file, err := os.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, errors.Unwrap(err))
	}
	defer func() { _ = os.Remove(draft) }()
	if format == Parquet {
		err = withBatches(ctx, db, statements, func(batches *batcher) error { return parquet.Write(ctx, draft, batches) })
	} else {
		err = Print(ctx, file, db, statements, format)
	}
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	return os.Rename(draft, path)
}

// Upload is Save to a file on S3.
func Upload(ctx context.Context, store storage.Store, name string, db *sql.DB, statements string, format Format) error {
	if strings.HasSuffix(name, "/") || !strings.Contains(strings.TrimPrefix(name, config.S3Scheme), "/") {
		return fmt.Errorf("%s names no file; add a name, or give --partition-by", name)
	}
	drafts, err := os.MkdirTemp("", "kintsugi-output-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(drafts) }()
	draft := filepath.Join(drafts, "draft")
	if err := Save(ctx, draft, db, statements, format); err != nil {
		return err
	}
	return store.Put(ctx, name, draft)
}
