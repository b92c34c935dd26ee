package config

import "fmt"

// ServerOfFlag reads a command's URL as a shard's is read: it checks the URL, and fills in its variables. No error repeats it.
func ServerOfFlag(flag, name, url string) (Shard, error) {
	topology, err := Parse(flag, fmt.Appendf(nil, "database: any\nshards: [{name: %s, url: %q}]", name, url), ".")
	if err != nil {
		return Shard{}, err
	}
	return topology.Shards[0], nil
}
