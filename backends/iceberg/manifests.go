package iceberg

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/apache/iceberg-go"
	"golang.org/x/sync/errgroup"

	"kintsugi/algebra/props"
	"kintsugi/backends/storage"
	"kintsugi/schema"
)

const manifestsAtOnce = 8

// The field ids of a file of position deletes.
const (
	DeletedPathID     = 2147483546
	DeletedPositionID = 2147483545
)

// File is a file of rows, or of deletes.
type File struct {
	storage.Object
	// Path is its name as the metadata spells it, and as position deletes do.
	Path           string
	Rows, Sequence int64
	// Partition is equal for the files of one partition of one spec. It is "" where the spec partitions nothing.
	Partition string
	// Identities has the partition's values that are those of a column, and Bounds what the manifest says of each. Both go by field id.
	Identities map[int]schema.Value
	Bounds     map[int]props.Bounds
	// EqualityIDs is set for a file of equality deletes.
	EqualityIDs []int
	// Unsupported says why the file cannot be read, if that is so.
	Unsupported error

	content iceberg.ManifestEntryContent
	// onlyFor is the one file that some position deletes are for, where the manifest says so.
	onlyFor string
	buckets []bucket
}

// Deletes reports whether the file holds deletes.
func (f *File) Deletes() bool { return f.content != iceberg.EntryContentData }

// DeletesFrom reports whether a file of deletes applies to one of rows.
func (f *File) DeletesFrom(data *File) bool {
	if f.content == iceberg.EntryContentEqDeletes {
		return f.Sequence > data.Sequence && (f.Partition == "" || f.Partition == data.Partition)
	}
	return f.Sequence >= data.Sequence && f.Partition == data.Partition && (f.onlyFor == "" || f.onlyFor == data.Path)
}

type manifestReader struct {
	*Table
	metadata *metadata
	snapshot *Snapshot
}

// readAll finds the snapshot's files. A manifest never changes, so it reads only those that the known snapshot lacks.
func (r *manifestReader) readAll(ctx context.Context, list string, known *Snapshot) error {
	manifests, err := r.readList(ctx, list)
	if err != nil {
		return err
	}
	sameColumns := known != nil && slices.EqualFunc(known.Columns, r.snapshot.Columns, func(a, b Column) bool { return a.Shape() == b.Shape() })
	files := make([][]*File, len(manifests))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(manifestsAtOnce)
	for i, manifest := range manifests {
		if sameColumns && known.manifests[manifest.FilePath()] != nil {
			files[i] = known.manifests[manifest.FilePath()]
			continue
		}
		group.Go(func() (err error) {
			files[i], err = r.read(ctx, manifest)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	s := r.snapshot
	s.manifests = map[string][]*File{}
	for i, manifest := range manifests {
		s.manifests[manifest.FilePath()] = files[i]
		for _, file := range files[i] {
			if file.Deletes() {
				s.Deletes = append(s.Deletes, file)
			} else {
				s.Data = append(s.Data, file)
			}
		}
	}
	return nil
}

func (r *manifestReader) readList(ctx context.Context, written string) ([]iceberg.ManifestFile, error) {
	name, err := r.locate(r.metadata, written)
	if err != nil {
		return nil, err
	}
	file, err := r.store.Stat(ctx, name)
	if err != nil {
		return nil, err
	}
	content, err := r.readWhole(ctx, file)
	if err != nil {
		return nil, err
	}
	manifests, err := iceberg.ReadManifestList(bytes.NewReader(content))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return manifests, nil
}

func (r *manifestReader) read(ctx context.Context, manifest iceberg.ManifestFile) (files []*File, err error) {
	name, err := r.locate(r.metadata, manifest.FilePath())
	if err != nil {
		return nil, err
	}
	// The statement's own guard against a panic does not reach this goroutine.
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("%s: it cannot be read: %v", name, fault)
		}
	}()
	if len(manifest.KeyMetadata()) > 0 {
		return nil, fmt.Errorf("%s: it is encrypted, which is not supported", name)
	}
	content, err := r.readWhole(ctx, storage.Object{Name: name, Size: manifest.Length()})
	if err != nil {
		return nil, err
	}
	entries, err := iceberg.ReadManifest(manifest, bytes.NewReader(content), true)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	spec, err := r.specOf(manifest, content)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	for _, entry := range entries {
		file, err := r.fileOf(entry, spec)
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	return files, nil
}

// specOf asks the manifest itself where the metadata, as in version 1, need not list the specs.
func (r *manifestReader) specOf(manifest iceberg.ManifestFile, content []byte) (*iceberg.PartitionSpec, error) {
	for i := range r.metadata.Specs {
		if spec := &r.metadata.Specs[i]; spec.ID() == int(manifest.PartitionSpecID()) {
			return spec, nil
		}
	}
	in, err := iceberg.NewManifestReader(manifest, bytes.NewReader(content))
	if err != nil {
		return nil, err
	}
	defer func() { _ = in.Close() }()
	return in.PartitionSpec()
}

func (r *manifestReader) fileOf(entry iceberg.ManifestEntry, spec *iceberg.PartitionSpec) (*File, error) {
	d := entry.DataFile()
	name, err := r.locate(r.metadata, d.FilePath())
	if err != nil {
		return nil, err
	}
	f := &File{
		Object: storage.Object{Name: name, Size: d.FileSizeBytes()}, Path: d.FilePath(), Rows: d.Count(), Sequence: max(entry.SequenceNum(), 0),
		Identities: map[int]schema.Value{}, Bounds: map[int]props.Bounds{}, content: d.ContentType(),
	}
	switch f.content {
	case iceberg.EntryContentData:
		f.addColumnBounds(d, r.snapshot.Columns[:r.snapshot.Visible])
	case iceberg.EntryContentEqDeletes:
		f.EqualityIDs = d.EqualityFieldIDs()
	case iceberg.EntryContentPosDeletes:
		if only := d.ReferencedDataFile(); only != nil {
			f.onlyFor = *only
		} else if lowest := d.LowerBoundValues()[DeletedPathID]; bytes.Equal(lowest, d.UpperBoundValues()[DeletedPathID]) {
			f.onlyFor = string(lowest)
		}
	}
	f.addPartition(d.Partition(), spec, r.snapshot)
	if reason := r.unsupported(d); reason != "" {
		f.Unsupported = fmt.Errorf("%s: %s", name, reason)
	}
	return f, nil
}

func (r *manifestReader) unsupported(d iceberg.DataFile) string {
	isNoColumn := func(id int) bool {
		at := r.snapshot.Ordinal(id)
		return at < 0 || r.snapshot.Columns[at].Type == "JSON"
	}
	switch ids := d.EqualityFieldIDs(); {
	case d.FileFormat() == iceberg.PuffinFile:
		return "deletion vectors are not supported; compact the table, or have its writer copy on write"
	case d.FileFormat() != iceberg.ParquetFile:
		return fmt.Sprintf("files in the format %s are not supported; rewrite them as Parquet", d.FileFormat())
	case len(d.KeyMetadata()) > 0:
		return "it is encrypted, which is not supported"
	case d.ContentType() == iceberg.EntryContentEqDeletes && (len(ids) == 0 || slices.ContainsFunc(ids, isNoColumn)):
		return "equality deletes by a nested field, or by one of a type that cannot be read, are not supported; compact the table"
	}
	return ""
}
