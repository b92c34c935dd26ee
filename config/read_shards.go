package config

import (
	"cmp"
	"net/url"
	"strconv"
	"strings"

	"kintsugi/schema"
)

const (
	maxShards    = 256
	shardExample = `[{name: s1, url: "embedded:"}]`
	urlForms     = `mysql://user:password@host:port/database, postgres://user:password@host:port/database or "embedded:"`
)

func (t *Topology) readShards(n, root *node) error {
	items, err := n.list("shards", shardExample)
	switch {
	case err != nil:
		return err
	case len(items) == 0:
		return cmp.Or(n, root).Errorf("there are no shards; list at least one, such as shards: %s", shardExample)
	case len(items) > maxShards:
		return items[maxShards].Errorf("there are %d shards; list at most %d", len(items), maxShards)
	}
	owners := map[string]string{}
	for _, item := range items {
		shard, database, err := readShard(item)
		if err != nil {
			return err
		}
		if t.shardNamed(shard.Name) >= 0 {
			return item.Errorf("shard %s is listed twice; give each shard its own name", shard.Name)
		}
		if owner, taken := owners[database]; taken && shard.Engine != schema.DuckDB {
			return item.Errorf("shards %s and %s are the same database, whose rows would count twice; give each its own", owner, shard.Name)
		}
		owners[database] = shard.Name
		t.Shards = append(t.Shards, shard)
	}
	return nil
}

// readShard also returns what tells the shard's database from any other.
func readShard(n *node) (shard Shard, database string, err error) {
	fields, err := n.fields("a shard", "name", "url", "replicas", "drain")
	if err != nil {
		return shard, "", err
	}
	if fields["name"] == nil {
		return shard, "", n.Errorf("a shard has no name; add one, such as name: s1")
	}
	if shard.Name, err = fields["name"].word("a shard's name"); err != nil {
		return shard, "", err
	}
	if !plainName.MatchString(shard.Name) {
		return shard, "", fields["name"].Errorf("a shard's name is up to 63 ASCII letters, digits, _ and -, " +
			"and starts with a letter or a digit")
	}
	what := "shard " + shard.Name
	if fields["url"] == nil {
		return shard, "", n.Errorf("%s has no url; add one: %s", what, urlForms)
	}
	primary, err := readURL(what+": url", fields["url"])
	if err != nil {
		return shard, "", err
	}
	shard.URL, shard.Engine = primary.url, primary.engine
	if shard.Drain, err = fields["drain"].flag(what + ": drain"); err != nil {
		return shard, "", err
	}
	shard.Replicas, err = readReplicas(what, fields["replicas"], shard.Engine)
	return shard, primary.database, err
}

func readReplicas(what string, n *node, engine schema.Engine) ([]string, error) {
	items, err := n.list(what+": replicas", `["mysql://app@replica/shop"]`)
	if err != nil {
		return nil, err
	}
	var urls []string
	for _, item := range items {
		replica, err := readURL(what+": replica", item)
		switch {
		case err != nil:
			return nil, err
		case engine == schema.DuckDB:
			return nil, item.Errorf("%s is embedded and can have no replicas; remove them", what)
		case replica.engine != engine:
			return nil, item.Errorf("%s: a replica must be of its shard's engine; start its URL with %s://", what, engine)
		}
		urls = append(urls, replica.url)
	}
	return urls, nil
}

type shardAddress struct {
	url      string
	engine   schema.Engine
	database string
}

// readURL never repeats the URL, nor the parser's error about it.
func readURL(what string, n *node) (a shardAddress, err error) {
	text, err := n.expand(what, withinURL)
	if err != nil {
		return a, err
	}
	scheme, rest, _ := strings.Cut(strings.TrimSpace(text), ":")
	var usualPort string
	switch strings.ToLower(scheme) {
	case "mysql":
		a.engine, usualPort = schema.MySQL, "3306"
	case "postgres", "postgresql":
		a.engine, usualPort = schema.Postgres, "5432"
	case "embedded":
		if rest != "" && rest != "//" {
			return a, n.Errorf(`%s: write just "embedded:"; the shard's file lies in data_dir`, what)
		}
		return shardAddress{url: "embedded:", engine: schema.DuckDB}, nil
	default:
		return a, n.Errorf("%s must be %s", what, urlForms)
	}
	a.url = a.engine.String() + ":" + rest
	u, err := url.Parse(a.url)
	if err != nil || u.Opaque != "" || strings.Contains(rest, "#") || strings.Contains(u.EscapedPath(), "@") {
		return a, n.Errorf("%s is not of the form %s://user:password@host:port/database; "+
			"percent-encode a password's signs, or give it as ${NAME}",
			what, a.engine)
	}
	port, err := strconv.ParseUint(cmp.Or(u.Port(), usualPort), 10, 16)
	options := u.Query()
	switch {
	case err != nil:
		return a, n.Errorf("%s: a port is at most 65535", what)
	case u.Hostname() == "" && len(options) == 0:
		return a, n.Errorf("%s names no host; write %s://user:password@host:port/database", what, a.engine)
	case strings.Trim(u.Path, "/") == "":
		return a, n.Errorf("%s names no database; add /database after the host", what)
	}
	host := strings.ToLower(u.Hostname())
	if host == "localhost" {
		host = "127.0.0.1"
	}
	a.database = strings.Join([]string{u.Scheme, host, strconv.FormatUint(port, 10), u.Path,
		options.Get("host"), options.Get("port"), options.Get("search_path"), options.Get("options")}, "\x00")
	return a, nil
}
