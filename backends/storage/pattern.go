package storage

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

// Pattern matches paths below a root. Between two slashes it has the wildcards of path.Match, or ** for any number of folders.
// The empty one matches every file.
type Pattern string

func (p Pattern) parts() []string {
	return strings.Split(strings.TrimSuffix(cmp.Or(string(p), "**"), "/"), "/")
}

// Matches reports whether the pattern takes a file.
func (p Pattern) Matches(file string) bool { return match(p.parts(), strings.Split(file, "/"), false) }

// mayMatchBelow reports whether the pattern could take a file in a folder.
func (p Pattern) mayMatchBelow(folder string) bool {
	return match(p.parts(), strings.Split(folder, "/"), true)
}

func match(parts, names []string, isFolder bool) bool {
	switch {
	case len(names) == 0:
		return isFolder == (len(parts) > 0)
	case len(parts) == 0:
		return false
	case parts[0] != names[0] && isBookkeeping(names[0]):
		return parts[0] == "**" && match(parts[1:], names, isFolder)
	case parts[0] == "**":
		return match(parts[1:], names, isFolder) || match(parts, names[1:], isFolder) || match(parts[1:], names[1:], isFolder)
	}
	matches, _ := path.Match(parts[0], names[0]) // The topology has checked the pattern.
	return matches && match(parts[1:], names[1:], isFolder)
}

// isBookkeeping reports the files and folders that Spark, Hadoop, macOS and Excel leave beside the data. No wildcard matches them.
func isBookkeeping(name string) bool {
	prefixes := []string{".", "~$", "_SUCCESS", "_temporary", "_metadata", "_common_metadata", "_spark_metadata", "_started_", "_committed_"}
	return strings.HasSuffix(name, "_$folder$") ||
		slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// refuseTableFormat stops at the log of a Delta Lake or Hudi table, whose folders also hold the rows that were deleted.
func refuseTableFormat(root, below string) error {
	for name := range strings.SplitSeq(below, "/") {
		if format := map[string]string{"_delta_log": "Delta Lake", ".hoodie": "Hudi"}[name]; format != "" {
			return &Error{Name: root, Reason: "it holds a " + format + " table, whose files also have deleted rows; export it as Parquet"}
		}
	}
	return nil
}
