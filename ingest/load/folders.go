package load

import (
	"fmt"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"kintsugi/schema"
)

// hiveNull is the name that Hive and Spark give the folder of NULL.
const hiveNull = "__HIVE_DEFAULT_PARTITION__"

var keyFolder = regexp.MustCompile(`^([\pL_][^=]*)=(.*)$`)

// folderReader adds to each record the values in the names of its file's folders, such as year=2024.
type folderReader struct {
	file  reader
	shape layout
	// slots has the place of each of the file's own fields. One that is named like a folder's key takes that key's place.
	slots []int
	// given has the folders' values in their places.
	given  []cell
	record record
}

func withFolderKeys(file reader, path string) reader {
	f := &folderReader{file: file, shape: *file.layout()}
	f.shape.fields = nil
	f.addFields()
	for _, key := range folderKeys(path) {
		if !slices.ContainsFunc(f.shape.fields, func(own field) bool { return strings.EqualFold(own.name, key.name) }) {
			f.shape.fields = append(f.shape.fields, field{name: key.name, role: folderKey})
			f.given = append(f.given, key.value)
		}
	}
	if len(f.given) == len(f.slots) {
		return file
	}
	return f
}

type folderValue struct {
	name  string
	value cell
}

// folderKeys reads a path from the inside out. Of two folders with one key, the inner one counts.
func folderKeys(path string) (keys []folderValue) {
	for _, folder := range slices.Backward(strings.Split(filepath.ToSlash(filepath.Dir(path)), "/")) {
		parts := keyFolder.FindStringSubmatch(folder)
		if parts == nil {
			continue
		}
		key := folderValue{unescapeFolder(parts[1]), cell{unescapeFolder(parts[2]), bare}}
		if key.value.text == hiveNull {
			key.value = cell{form: null}
		}
		if !slices.ContainsFunc(keys, func(inner folderValue) bool { return strings.EqualFold(inner.name, key.name) }) {
			keys = append(keys, key)
		}
	}
	return keys
}

// FolderName spells a value as Hive does. It refuses one that would not be read back.
func FolderName(key string, v schema.Value, t schema.Type) (string, error) {
	const longestName = 255
	if v.IsNull() {
		return key + "=" + hiveNull, nil
	}
	written := schema.Format(v, t)
	name := key + "=" + strings.ReplaceAll(url.QueryEscape(written), "+", "%20")
	switch {
	case slices.Contains([]string{"", "NULL", `\N`, hiveNull}, written):
		return "", fmt.Errorf("column %s has the text %q, which in a folder's name means NULL; replace it, as with NULLIF or IF", key, written)
	case len(name) > longestName:
		return "", fmt.Errorf("column %s has a value that is too long for a folder's name: %.40q", key, written)
	}
	return name, nil
}

func unescapeFolder(name string) string {
	unescaped, err := url.PathUnescape(name)
	if err != nil {
		return name
	}
	return unescaped
}

// addFields finds places for the fields that the file has gained.
func (f *folderReader) addFields() {
	for _, own := range f.file.layout().fields[len(f.slots):] {
		slot := slices.IndexFunc(f.shape.fields, func(key field) bool {
			return key.role == folderKey && strings.EqualFold(key.name, own.name)
		})
		if slot < 0 {
			slot = len(f.shape.fields)
			f.shape.fields = append(f.shape.fields, own)
			f.given = append(f.given, cell{})
		}
		f.shape.fields[slot] = own
		f.slots = append(f.slots, slot)
	}
}

func (f *folderReader) layout() *layout { return &f.shape }

func (f *folderReader) next() (*record, error) {
	own, err := f.file.next()
	if err != nil {
		return nil, err
	}
	f.addFields()
	cells := append(f.record.cells[:0], f.given...)
	for i, c := range own.cells[:min(len(own.cells), len(f.slots))] {
		if c.form != absent {
			cells[f.slots[i]] = c
		}
	}
	f.record = record{own.line, cells, own.raw, own.fault}
	return &f.record, nil
}
