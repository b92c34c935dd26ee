package client

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"kintsugi/backends/parquet"
	"kintsugi/backends/storage"
	"kintsugi/config"
)

// What becomes of a partition that has files already.
const (
	FailIfExisting = "fail"
	Append         = "append"
	Replace        = "replace"
)

// Partitions says how rows are divided among folders.
type Partitions struct {
	// Keys names the columns whose values name the folders, from the outside in.
	Keys       []string
	OnExisting string
}

// draftFile is a whole file that is yet to be put in its place.
type draftFile struct{ from, name string }

// SavePartitioned writes Parquet files in folders such as year=2024 below a root. No file appears until all rows have arrived.
func SavePartitioned(ctx context.Context, store storage.Store, root string, db *sql.DB, statements string, partitions Partitions) (err error) {
	// On disk the drafts lie hidden within the root, and so on its file system.
	parent := ""
	if config.OnS3(root) {
		root = strings.TrimRight(root, "/")
	} else if root, err = filepath.Abs(root); err == nil {
		parent, err = root, os.MkdirAll(root, 0o777) //nolint:gosec // The user's umask decides.
	}
	if err != nil {
		return err
	}
	// A place that cannot be reached fails before the query runs.
	existing, err := store.List(ctx, root, "")
	if err != nil {
		return err
	}
	drafts, err := os.MkdirTemp(parent, ".kintsugi-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(drafts) }()
	var rows *partitioner
	err = withBatches(ctx, db, statements, func(batches *batcher) (err error) {
		if rows, err = newPartitioner(batches, partitions.Keys); err != nil {
			return err
		}
		if err := rows.checkLayout(root, existing); err != nil {
			return err
		}
		return parquet.WriteParts(ctx, drafts, rows)
	})
	if err != nil {
		return err
	}
	files, err := rows.draftFiles(drafts, root, partitions.OnExisting == Append)
	if err != nil {
		return err
	}
	return publish(ctx, store, files, existing, partitions.OnExisting)
}

// draftFiles names the files. Only those that are appended get new names, so that others replace their forerunners in one step.
func (p *partitioner) draftFiles(drafts, root string, appended bool) (files []draftFile, err error) {
	stem := "part"
	if appended {
		stem += "-" + strings.ToLower(rand.Text()[:12])
	}
	// A disk may take folders that differ in letter case for one.
	counts := map[string]int{}
	for number, folder := range p.folders {
		from := filepath.Join(drafts, fmt.Sprintf("%s=%d", partitionColumn, number))
		entries, err := os.ReadDir(from)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			name := fmt.Sprintf("%s/%s/%s-%d.parquet", root, folder, stem, counts[strings.ToLower(folder)])
			files = append(files, draftFile{filepath.Join(from, entry.Name()), name})
			counts[strings.ToLower(folder)]++
		}
	}
	return files, nil
}

func publish(ctx context.Context, store storage.Store, files []draftFile, existing []storage.Object, onExisting string) error {
	folders, names := map[string]bool{}, map[string]bool{}
	for _, file := range files {
		folders[path.Dir(file.name)], names[file.name] = true, true
	}
	older := slices.DeleteFunc(existing, func(o storage.Object) bool { return onExisting == Append || !folders[path.Dir(o.Name)] })
	if len(older) > 0 && onExisting == FailIfExisting {
		return fmt.Errorf("%s exists, and nothing was written; give --on-existing append or replace", older[0].Name)
	}
	const unfinished = "%w\nSome partitions are new and some are not; run this again with --on-existing replace"
	for i, file := range files {
		err := store.Put(ctx, file.name, file.from)
		if err != nil && len(older) > 0 {
			return fmt.Errorf(unfinished, err)
		}
		if err != nil {
			return withdraw(context.WithoutCancel(ctx), store, files[:i], err)
		}
	}
	for _, old := range older {
		if names[old.Name] {
			continue
		}
		if err := store.Remove(ctx, old.Name); err != nil {
			return fmt.Errorf(unfinished, err)
		}
	}
	return nil
}

// withdraw removes the files that were put before a failure.
func withdraw(ctx context.Context, store storage.Store, files []draftFile, failure error) error {
	for i, file := range files {
		if err := store.Remove(ctx, file.name); err != nil {
			return errors.Join(failure, fmt.Errorf("%d new files were written and could not be removed, among them %w", len(files)-i, err))
		}
	}
	return fmt.Errorf("%w\nThe files written before that were removed", failure)
}
