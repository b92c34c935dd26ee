// Package config reads and checks the topology file.
package config

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"kintsugi/schema"
	"kintsugi/shardmap"
)

// The addresses of a topology that names none.
const (
	DefaultListen = "127.0.0.1:4306"
	DefaultHTTP   = "127.0.0.1:4380"
)

const maxFileSize = 1 << 20

// Topology is a checked topology file, with its defaults filled in.
type Topology struct {
	// Path is the file that it was loaded from, if any.
	Path string
	// Listen and HTTP are host:port. Port 0 asks for a free one.
	Listen, HTTP string
	DataDir      string
	Database     string
	Operation
	// Users is never empty: without any in the file, it is root with no password.
	Users   []User
	TLS     TLS
	Clients Clients
	// Shards is in the file's order, except that the first of the warehouse comes first. That one is the catalog's authority.
	Shards []Shard
	// Warehouse is nil where the file names none. See WarehouseShards.
	Warehouse []string
	// Databases has those that the file describes.
	Databases []Database
	// Tables has the listed tables of all databases, by their names as written. Listed looks one up.
	Tables    map[schema.Name]shardmap.Placement
	Pipelines []Pipeline
	// Files has the tables that are read from files. S3 is the server of those that name none, or nil.
	Files []FileTable
	S3    *S3

	mirrored   []mirrored
	takeOvers  map[schema.Name]shardmap.Placement
	retentions map[schema.Name]shardmap.Retention
	// dir is where relative paths start.
	dir string
	// fileOrder names the shards, where the file has them in another order than Shards.
	fileOrder []string
}

// Shard is one database. Its URL starts with "mysql://" or "postgres://", or is "embedded:".
// URLs hold passwords: keep them out of messages.
type Shard struct {
	Name, URL string
	Engine    schema.Engine
	Replicas  []string
	// Drain says that the shard gets no new table, and that a reshard empties it.
	Drain bool
	// Removed marks a shard that the file no longer lists. It keeps its number until the router stops.
	Removed bool
}

// Embedded reports whether the shard is a file of the router's own engine.
func (s Shard) Embedded() bool { return s.Engine == schema.DuckDB }

// Load reads a topology file.
func Load(path string) (*Topology, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("reading the topology: %w", err)
	}
	defer func() { _ = file.Close() }()
	text, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if err != nil {
		return nil, fmt.Errorf("reading the topology: %w", err)
	}
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	t, err := Parse(path, text, dir)
	if err == nil {
		t.Path = path
	}
	return t, err
}

// Parse reads a topology. The name is for messages, and a relative data_dir starts from dir.
func Parse(name string, text []byte, dir string) (*Topology, error) {
	if len(text) > maxFileSize {
		return nil, fmt.Errorf("%s: a topology may be at most %d MiB; is this the right file?", name, maxFileSize>>20)
	}
	root, err := parseYAML(name, text)
	if err != nil {
		return nil, err
	}
	return readTopology(root, dir)
}

// Listed is the placement that the file gives a table. The letter case of the table's name does not matter.
func (t *Topology) Listed(table schema.Name) (shardmap.Placement, bool) {
	return lookUp(t.Tables, table)
}

// Fingerprint differs between two topologies that place rows differently, or on other databases. No password goes into it.
func (t *Topology) Fingerprint() string {
	hash := sha256.New()
	for _, name := range t.ShardsInFile() {
		shard := t.Shards[t.shardNamed(name)]
		_, _ = fmt.Fprintf(hash, "%q %q %t\n", shard.Name, t.addressOf(shard), shard.Drain)
	}
	_, _ = fmt.Fprintf(hash, "%q %q\n", t.Warehouse, t.Databases)
	_ = json.NewEncoder(hash).Encode([]map[schema.Name]shardmap.Placement{t.Tables, t.takeOvers}) // Placements always encode.
	return hex.EncodeToString(hash.Sum(nil)[:8])
}

// addressOf tells a shard's database and account from any other, without the password.
func (t *Topology) addressOf(shard Shard) string {
	u, err := url.Parse(shard.URL)
	if err != nil || shard.Embedded() {
		return t.DataDir
	}
	return fmt.Sprint(u.Scheme, " ", u.User.Username(), "@", u.Host, u.Path, " ", u.Query()["search_path"], u.Query()["host"])
}

func (t *Topology) shardNamed(name string) int {
	return slices.IndexFunc(t.Shards, func(s Shard) bool { return strings.EqualFold(s.Name, name) })
}

// ShardNames lists the shards in order.
func (t *Topology) ShardNames() []string {
	names := make([]string, len(t.Shards))
	for i, shard := range t.Shards {
		names[i] = shard.Name
	}
	return names
}
