// Package iceberg finds the columns and the files of an Iceberg table's current snapshot.
//
// iceberg-go reads the schemas and the manifests. Its scans are not used: they prune text by bytes, and reach any address.
package iceberg

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/iceberg-go"

	"kintsugi/backends/storage"
	"kintsugi/config"
	"kintsugi/schema"
)

const (
	newestFormat = 3
	// mostMetadataBytes bounds a metadata file, a catalog's answer, and a manifest.
	mostMetadataBytes = 256 << 20
)

// Table is one table of the topology.
type Table struct {
	declared config.FileTable
	store    storage.Store
	// catalog is nil for a table that is named by its location.
	catalog *restCatalog
}

// Open reads nothing yet.
func Open(declared config.FileTable, store storage.Store) *Table {
	t := &Table{declared: declared, store: store}
	if declared.Catalog != nil {
		t.catalog = newRESTCatalog(*declared.Catalog)
	}
	return t
}

// Snapshot is a table's state after one commit.
type Snapshot struct {
	// Columns starts with the Visible ones. Dropped ones follow, which an equality delete may still name.
	Columns    []Column
	Visible    int
	Unreadable []schema.UnreadableColumn
	// IDsByName serves the files that have no field ids. It is nil where the table has no such mapping.
	IDsByName     map[string]int
	Data, Deletes []*File

	// document is the metadata. Manifests has the files of each, for the next snapshot to take over.
	document  []byte
	manifests map[string][]*File
}

// metadata is the part of a metadata file that a reader needs.
type metadata struct {
	Format     int                     `json:"format-version"`
	Location   string                  `json:"location"`
	SchemaID   int                     `json:"current-schema-id"`
	Schemas    []tableSchema           `json:"schemas"`
	Specs      []iceberg.PartitionSpec `json:"partition-specs"`
	Properties map[string]string       `json:"properties"`
	SnapshotID *int64                  `json:"current-snapshot-id"`
	Snapshots  []snapshotEntry         `json:"snapshots"`
	// Version 1 may have only this.
	OnlySchema *tableSchema `json:"schema"`
}

type snapshotEntry struct {
	ID           int64  `json:"snapshot-id"`
	ManifestList string `json:"manifest-list"`
	Key          string `json:"key-id"`
}

// Current finds the latest snapshot. It gives back the known one, which may be nil, if nothing has been committed since.
func (t *Table) Current(ctx context.Context, known *Snapshot) (*Snapshot, error) {
	name, document, err := t.readMetadata(ctx)
	if err != nil {
		return nil, err
	}
	if known != nil && bytes.Equal(known.document, document) {
		return known, nil
	}
	s := &Snapshot{document: document}
	m, err := s.describe()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if m.SnapshotID == nil || *m.SnapshotID == -1 {
		return s, nil
	}
	at := slices.IndexFunc(m.Snapshots, func(entry snapshotEntry) bool { return entry.ID == *m.SnapshotID })
	switch {
	case at < 0:
		return nil, fmt.Errorf("%s: it lacks its current snapshot, %d", name, *m.SnapshotID)
	case m.Snapshots[at].Key != "":
		return nil, fmt.Errorf("%s: the table is encrypted, which is not supported", name)
	case m.Snapshots[at].ManifestList == "":
		return nil, fmt.Errorf("%s: a snapshot without a manifest list is not supported; commit to the table with a current writer", name)
	}
	return s, (&manifestReader{t, m, s}).readAll(ctx, m.Snapshots[at].ManifestList, known)
}

// describe fills in all but the files.
func (s *Snapshot) describe() (*metadata, error) {
	// A newer version may spell the rest in another way.
	var version struct {
		Format int `json:"format-version"`
	}
	if err := json.Unmarshal(s.document, &version); err != nil || version.Format < 1 {
		return nil, errors.New("it is not the metadata of an Iceberg table")
	}
	if version.Format > newestFormat {
		return nil, fmt.Errorf("Iceberg's format version %d is not supported; 1 to %d are", version.Format, newestFormat) //nolint:staticcheck // A name.
	}
	m := &metadata{}
	if err := json.Unmarshal(s.document, m); err != nil {
		return nil, err
	}
	if m.Schemas == nil && m.OnlySchema != nil {
		m.Schemas, m.SchemaID = []tableSchema{*m.OnlySchema}, m.OnlySchema.ID
	}
	if err := s.addColumns(m); err != nil {
		return nil, err
	}
	return m, s.addNameMapping(m.Properties["schema.name-mapping.default"])
}

func (t *Table) readMetadata(ctx context.Context) (name string, document []byte, err error) {
	if t.catalog != nil {
		document, err = t.catalog.metadata(ctx, t.declared.Root)
		return t.declared.Root, document, err
	}
	var file storage.Object
	if t.declared.NamesMetadataFile() {
		file, err = t.store.Stat(ctx, t.declared.Root)
	} else {
		file, err = t.newestMetadata(ctx)
	}
	if err == nil {
		document, err = t.readWhole(ctx, file)
	}
	if err != nil || !bytes.HasPrefix(document, []byte("\x1f\x8b")) {
		return file.Name, document, err
	}
	unpacked, err := gzip.NewReader(bytes.NewReader(document))
	if err == nil {
		document, err = io.ReadAll(io.LimitReader(unpacked, mostMetadataBytes))
	}
	if err != nil {
		return "", nil, fmt.Errorf("%s: %w", file.Name, err)
	}
	return file.Name, document, nil
}

func (t *Table) readWhole(ctx context.Context, file storage.Object) ([]byte, error) {
	if file.Size < 0 || file.Size > mostMetadataBytes {
		return nil, fmt.Errorf("%s: metadata of more than %d MB is not supported", file.Name, mostMetadataBytes>>20)
	}
	return storage.ReadRange(ctx, t.store, file, 0, file.Size)
}

// metadataName matches v7.metadata.json, as a table without a catalog has them, and a catalog's 00007-UUID.metadata.json.
var metadataName = regexp.MustCompile(`^(?:v(\d+)|(\d+)-[^.]+)(?:\.gz)?\.metadata\.json(?:\.gz)?$`)

// newestMetadata goes by the numbers in the files' names.
func (t *Table) newestMetadata(ctx context.Context) (storage.Object, error) {
	files, err := t.store.List(ctx, t.declared.Root+"/metadata", "*.metadata.json*")
	if err != nil {
		return storage.Object{}, err
	}
	byNumber, newest := map[int][]storage.Object{}, -1
	for _, file := range files {
		if parts := metadataName.FindStringSubmatch(path.Base(file.Name)); parts != nil {
			number, _ := strconv.Atoi(cmp.Or(parts[1], parts[2]))
			byNumber[number], newest = append(byNumber[number], file), max(newest, number)
		}
	}
	if newest < 0 {
		return storage.Object{}, fmt.Errorf("%s is no Iceberg table: it has no numbered file metadata/*.metadata.json", t.declared.Root)
	}
	// Two first versions are those of a table that was dropped and made again.
	for _, rivals := range [][]storage.Object{byNumber[newest], byNumber[0]} {
		if len(rivals) > 1 {
			return storage.Object{}, fmt.Errorf("%s and %s have one number, so only a catalog knows the table's state; "+
				"name the catalog, or one metadata file", rivals[0].Name, path.Base(rivals[1].Name))
		}
	}
	return byNumber[newest][0], nil
}

// locate finds a file that the metadata names. It refuses one outside the places that the topology allows.
func (t *Table) locate(m *metadata, written string) (string, error) {
	name, home, places := plainName(written), strings.TrimSuffix(plainName(m.Location), "/"), t.declared.Places()
	switch {
	case t.catalog == nil && home != "" && storage.Within(name, home):
		// A table that was copied or mounted elsewhere still names its old place.
		name = places[0] + name[len(home):]
	case t.catalog != nil && len(places) == 0 && config.OnS3(home):
		places = []string{home}
	}
	isAllowed := slices.ContainsFunc(places, func(place string) bool { return storage.Within(name, place) })
	if !isAllowed || slices.Contains(strings.Split(name, "/"), "..") {
		return "", fmt.Errorf("its metadata names %s, which lies outside the places that the topology gives it; "+
			"if that is on disk or on S3 and may be read, list its folder under roots: in the topology", written)
	}
	return name, nil
}

// plainName respells a location as package storage does.
func plainName(location string) string {
	scheme, rest, _ := strings.Cut(location, ":")
	switch scheme {
	case "file":
		return "/" + strings.TrimLeft(rest, "/")
	case "s3a", "s3n":
		return "s3:" + rest
	}
	return location
}
