package config

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"kintsugi/shardmap"
)

// ParsePlacement reads a placement that a client gives a new table. It may name shards that no topology has.
func ParsePlacement(table, text string) (p shardmap.Placement, err error) {
	const longest = 64 << 10
	what, start := "table "+table, shardmap.Position{File: "PLACEMENT", Line: 1, Column: 1}
	if len(text) > longest || !strings.HasPrefix(text, "{") {
		return p, start.Errorf("%s: write at most %d KiB, in braces, such as {hash: id}", what, longest>>10)
	}
	n, err := parseYAML(start.File, []byte(text))
	if err != nil {
		return p, err
	}
	fields, err := n.fields(what, append(shardmap.SpreadNames[:], "shards", "bounds", "group", "by")...)
	if err != nil {
		return p, err
	}
	// The router's environment holds passwords.
	for _, field := range fields {
		values := append([]*node{field}, field.items...)
		for _, e := range field.entries {
			values = append(values, e.value)
		}
		for _, value := range values {
			if strings.Contains(strings.ReplaceAll(value.text, "$${", ""), "${") {
				return p, value.Errorf("%s: there are no variables in SQL; write a literal ${ as $${", what)
			}
		}
	}
	if p, err = readRule(what, n, fields, anyShardName); err != nil {
		return p, err
	}
	if p.Spread == shardmap.Range && p.Shards != nil && len(p.Bounds) != len(p.Shards)-1 {
		return p, p.At.Errorf("%s: bounds has %d values and needs %d, one fewer than there are shards", what, len(p.Bounds), len(p.Shards)-1)
	}
	return p, nil
}

func anyShardName(what string, n *node) (string, error) { return n.word(what + ": shard") }

// SpellPlacement writes a placement so that it reads back the same, whatever its names hold. It has no slash outside its parts.
func SpellPlacement(p shardmap.Placement) string {
	spellAll := func(texts []string) []string {
		texts = slices.Clone(texts)
		for i, text := range texts {
			texts[i] = SpellValue(text)
		}
		return texts
	}
	p.Key, p.Shard = SpellValue(p.Key), SpellValue(p.Shard)
	if p.Group != "" {
		p.Group = SpellValue(p.Group)
	}
	if p.By.Column != "" {
		p.By.Column = SpellValue(p.By.Column)
	}
	p.Bounds, p.Shards, p.Local = spellAll(p.Bounds), spellAll(p.Shards), spellAll(p.Local)
	return p.String()
}

var plainWord = regexp.MustCompile(`^-?\w+([.-]\w+)*$`)

// SpellKey writes a text as a key of the file. A key is never expanded.
func SpellKey(text string) string {
	if plainWord.MatchString(text) && !strings.EqualFold(text, "null") {
		return text
	}
	return strings.ReplaceAll(strconv.Quote(text), "/", `\x2f`)
}

// SpellValue writes a text as a value of the file.
func SpellValue(text string) string { return SpellKey(strings.ReplaceAll(text, "${", "$${")) }
