package config

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"kintsugi/schema"
)

// Guesses names, in order, the tables whose placements await confirmation.
func (t *Topology) Guesses() []schema.Name {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(t.Tables)), func(name schema.Name) bool { return !t.Tables[name].Guess })
}

// guessKey matches the key with its comma inside braces, or else on a line of its own.
var guessKey = regexp.MustCompile(`(?i),[ \t]*guess: +true\b|\bguess: +true[ \t]*,[ \t]*|^[ \t]*guess: +true[ \t]*\r?\n?$`)

// Confirm takes the mark off every guess in the file that the topology was loaded from, and changes nothing else in it.
func (t *Topology) Confirm(path string) error {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	lines := strings.SplitAfter(string(text), "\n")
	wanted := *t
	wanted.Tables = maps.Clone(t.Tables)
	for _, name := range t.Guesses() {
		p := t.Tables[name]
		if p.GuessLine <= len(lines) {
			lines[p.GuessLine-1] = guessKey.ReplaceAllString(lines[p.GuessLine-1], "")
		}
		p.Guess = false
		wanted.Tables[name] = p
	}
	text = []byte(strings.Join(lines, ""))
	confirmed, err := Parse(path, text, filepath.Dir(path))
	if err == nil {
		wanted.DataDir = confirmed.DataDir // A link may lie in another folder than its file.
	}
	if err != nil || confirmed.Fingerprint() != wanted.Fingerprint() {
		return fmt.Errorf("%s has changed meanwhile, or spells a guess in an unusual way; remove each guess: true by hand", path)
	}
	return replaceFile(path, text)
}

// replaceFile leaves either the old text or the new one, whatever fails.
func replaceFile(path string, text []byte) error {
	old, err := os.Stat(path)
	if err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	_, err = file.Write(text)
	if err = errors.Join(err, file.Chmod(old.Mode()), file.Sync(), file.Close()); err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	return os.Rename(file.Name(), path)
}
