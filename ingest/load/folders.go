package load

import (
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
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
	// Of two folders with one key, the inner one counts.
	for _, folder := range slices.Backward(strings.Split(filepath.ToSlash(filepath.Dir(path)), "/")) {
		parts := keyFolder.FindStringSubmatch(folder)
		if parts == nil {
			continue
		}
		key, value := unescapeFolder(parts[1]), cell{unescapeFolder(parts[2]), bare}
		if value.text == hiveNull {
			value = cell{form: null}
		}
		if !slices.ContainsFunc(f.shape.fields, func(own field) bool { return strings.EqualFold(own.name, key) }) {
			f.shape.fields = append(f.shape.fields, field{name: key, role: folderKey})
			f.given = append(f.given, value)
		}
	}
	if len(f.given) == len(f.slots) {
		return file
	}
	return f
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
