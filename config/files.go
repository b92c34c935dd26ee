package config

import (
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"kintsugi/schema"
	"kintsugi/shardmap"
)

// S3Scheme opens the location of anything on S3.
const S3Scheme = "s3://"

// FileTable is a table that is read from files where they lie.
type FileTable struct {
	Name schema.Name
	At   shardmap.Position
	// Root is an absolute path, or starts with s3://. Pattern matches the files below it, and is "" for all of them.
	Root, Pattern string
	// WrittenRoot is the root as the file has it. Only its own folders, such as year=2024, give values.
	WrittenRoot string
	// Iceberg says that Root is an Iceberg table's folder or metadata file, or else its name in the Catalog.
	Iceberg bool
	Catalog *IcebergCatalog
	// Roots lists further places in which an Iceberg table's files may lie.
	Roots []string
	// Columns is the part of a CREATE TABLE within the brackets. Without it, the files give the columns.
	Columns string
	// Options has the given keys of ReadingKeys.
	Options map[string][]string
	// S3 is nil if the topology names no server for the table.
	S3 *S3
}

// S3 is a server, and the keys for it. Without keys, requests are not signed.
type S3 struct {
	Endpoint, Region                   string
	AccessKey, SecretKey, SessionToken string
}

// IcebergCatalog is a REST catalog. It takes a token, or gives one for a client's id and secret.
type IcebergCatalog struct {
	URL, Warehouse                          string
	Token                                   string
	ClientID, ClientSecret, Scope, TokenURL string
}

// ReadingKeys say how a table's files are written. Each stands for a flag of kintsugi load.
var ReadingKeys = []string{
	"delimiter", "encoding", "quotes", "backslash", "header", "skip", "fields", "ignore_extra", "non_data", "nulls", "empty",
	"decimal", "dates", "time_zone", "round", "text", "apostrophe", "json_strings", "sheet", "member",
}

// OnS3 reports whether a location is one on S3.
func OnS3(location string) bool { return strings.HasPrefix(location, S3Scheme) }

// LocalRoots lists the places on disk in which the topology's files may lie.
func (t *Topology) LocalRoots() (roots []string) {
	for _, table := range t.Files {
		roots = append(roots, table.Places()...)
	}
	return slices.DeleteFunc(roots, OnS3)
}

// Places lists the files and folders that the topology lets a table read.
func (f *FileTable) Places() []string {
	switch {
	case f.Catalog != nil:
		return f.Roots
	case f.NamesMetadataFile():
		folder, _ := strings.CutSuffix(f.Root, "/"+path.Base(f.Root))
		return append([]string{strings.TrimSuffix(folder, "/metadata")}, f.Roots...)
	}
	return append([]string{f.Root}, f.Roots...)
}

// NamesMetadataFile reports whether the root is one version of an Iceberg table, and not its folder.
func (f *FileTable) NamesMetadataFile() bool {
	return f.Iceberg && f.Catalog == nil && strings.HasSuffix(strings.TrimSuffix(f.Root, ".gz"), ".json")
}

func isFileTable(n *node) bool {
	return slices.ContainsFunc(n.entries, func(e entry) bool {
		return strings.EqualFold(e.key.text, "files") || strings.EqualFold(e.key.text, "iceberg")
	})
}

func (t *Topology) readFileTable(name schema.Name, n *node) error {
	what := "table " + string(name)
	table := FileTable{Name: name, At: n.Position, S3: t.S3}
	table.Iceberg = slices.ContainsFunc(n.entries, func(e entry) bool { return strings.EqualFold(e.key.text, "iceberg") })
	keys, read := append([]string{"files", "s3", "columns"}, ReadingKeys...), t.readFiles
	if table.Iceberg {
		keys, read = []string{"iceberg", "s3", "catalog", "roots", "nulls", "round"}, t.readIceberg
	}
	fields, err := n.fields(what, keys...)
	if err != nil {
		return err
	}
	if err := read(&table, what, fields); err != nil {
		return err
	}
	if table.Options, err = readReadingKeys(what, fields); err != nil {
		return err
	}
	if fields["s3"] != nil {
		if table.S3, err = readS3(what+": s3", fields["s3"]); err != nil {
			return err
		}
	}
	if table.S3 == nil && slices.ContainsFunc(table.Places(), OnS3) {
		return n.Errorf("%s lies on S3, and the topology names no server; add %s", what, s3Example)
	}
	t.Files = append(t.Files, table)
	return nil
}

func (t *Topology) readFiles(table *FileTable, what string, fields map[string]*node) error {
	n := fields["files"]
	written, err := n.word(what + ": files")
	if err != nil {
		return err
	}
	table.WrittenRoot = written
	if wildcard := strings.IndexAny(written, "*?["); wildcard >= 0 {
		start := strings.LastIndex(written[:wildcard], "/") + 1
		table.WrittenRoot, table.Pattern = written[:start], written[start:]
	}
	for part := range strings.SplitSeq(table.Pattern, "/") {
		if _, err := path.Match(part, ""); err != nil || part == ".." || part != "**" && strings.Contains(part, "**") {
			return n.Errorf("%s: files: %q is no pattern; use *, ?, [a-z], and ** alone between two slashes", what, part)
		}
	}
	if table.Root, err = t.locate(what+": files", table.WrittenRoot, n); err != nil {
		return err
	}
	if fields["columns"] != nil {
		table.Columns, err = fields["columns"].word(what + ": columns")
	}
	return err
}

func (t *Topology) readIceberg(table *FileTable, what string, fields map[string]*node) (err error) {
	if table.Root, err = fields["iceberg"].word(what + ": iceberg"); err != nil {
		return err
	}
	switch {
	case fields["catalog"] == nil:
		table.Root, err = t.locate(what+": iceberg", table.Root, fields["iceberg"])
	case !strings.Contains(table.Root, ".") || strings.Contains(table.Root, "/"):
		err = fields["iceberg"].Errorf("%s: with a catalog, iceberg is the table's name there, such as sales.trips", what)
	default:
		table.Catalog, err = readIcebergCatalog(what+": catalog", fields["catalog"])
	}
	if err != nil {
		return err
	}
	for _, item := range oneOrMore(fields["roots"]) {
		root, err := item.word(what + ": roots")
		if err == nil {
			root, err = t.locate(what+": roots", root, item)
		}
		if err != nil {
			return err
		}
		table.Roots = append(table.Roots, root)
	}
	return nil
}

// locate makes a location absolute, without a slash at its end.
func (t *Topology) locate(what, written string, n *node) (string, error) {
	switch {
	case OnS3(written) && strings.Trim(written[len(S3Scheme):], "/") == "":
		return "", n.Errorf("%s must name a bucket, as in s3://lake/clicks", what)
	case OnS3(written):
		return strings.TrimRight(written, "/"), nil
	case strings.Contains(written, "://"):
		return "", n.Errorf("%s must be a path, or start with s3://", what)
	case strings.HasPrefix(written, "~"):
		return "", n.Errorf("%s: ~ is not expanded; write ${HOME}", what)
	case filepath.IsAbs(written):
		return filepath.Clean(written), nil
	}
	return filepath.Join(t.dir, written), nil
}

// oneOrMore lets a list of one item stand without brackets.
func oneOrMore(n *node) []*node {
	switch {
	case n == nil:
		return nil
	case n.shape == list:
		return n.items
	}
	return []*node{n}
}

func readReadingKeys(what string, fields map[string]*node) (map[string][]string, error) {
	options := map[string][]string{}
	for _, key := range ReadingKeys {
		for _, item := range oneOrMore(fields[key]) {
			value, err := item.expand(what+": "+key, verbatim)
			if err != nil {
				return nil, err
			}
			options[key] = append(options[key], value)
		}
	}
	return options, nil
}

const s3Example = `s3: {endpoint: "https://s3.eu-west-1.amazonaws.com", region: eu-west-1, access_key: ..., secret_key: ...}`

// readWords reads a mapping of texts. One that is empty, as an unset variable may leave it, counts as absent.
func readWords(what string, n *node, keys []string, into ...*string) error {
	fields, err := n.fields(what, keys...)
	for i, key := range keys {
		if err == nil && fields[key] != nil {
			*into[i], err = fields[key].expand(what+": "+key, verbatim)
		}
	}
	return err
}

// webAddress is nil unless the text is an HTTP address, without a password or a query.
func webAddress(text string) *url.URL {
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || u.RawQuery != "" {
		return nil
	}
	return u
}

func readS3(what string, n *node) (*S3, error) {
	if n == nil {
		return nil, nil
	}
	s := &S3{}
	keys := []string{"endpoint", "region", "access_key", "secret_key", "session_token"}
	if err := readWords(what, n, keys, &s.Endpoint, &s.Region, &s.AccessKey, &s.SecretKey, &s.SessionToken); err != nil {
		return nil, err
	}
	if u := webAddress(s.Endpoint); u == nil || strings.Trim(u.Path, "/") != "" {
		return nil, n.Errorf("%s needs an endpoint that is only a server's address, as in %s", what, s3Example)
	}
	if (s.AccessKey == "") != (s.SecretKey == "") {
		return nil, n.Errorf("%s: give both access_key and secret_key, or neither for a public bucket", what)
	}
	return s, nil
}

func readIcebergCatalog(what string, n *node) (*IcebergCatalog, error) {
	c := &IcebergCatalog{}
	keys := []string{"url", "warehouse", "token", "client_id", "client_secret", "scope", "token_url"}
	if err := readWords(what, n, keys, &c.URL, &c.Warehouse, &c.Token, &c.ClientID, &c.ClientSecret, &c.Scope, &c.TokenURL); err != nil {
		return nil, err
	}
	switch {
	case webAddress(c.URL) == nil, c.TokenURL != "" && webAddress(c.TokenURL) == nil:
		return nil, n.Errorf(`%s needs addresses such as url: "https://catalog.example.com/api/catalog"`, what)
	case (c.ClientID == "") != (c.ClientSecret == ""), c.Token != "" && c.ClientID != "":
		return nil, n.Errorf("%s: give a token, or both client_id and client_secret", what)
	}
	return c, nil
}
