package catalog

import (
	"strings"

	"kintsugi/schema"
)

// MirrorPrefix starts the name of the own table that holds a mirror's rows.
const MirrorPrefix = ReservedPrefix + "mirror_"

// IsMirror reports whether a name is that of a mirror's table, which no listing shows and no statement may name.
func IsMirror(name schema.Name) bool { return strings.HasPrefix(string(name), MirrorPrefix) }
