package shardmap

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"kintsugi/schema"
)

// MostParts bounds the parts of one table.
const MostParts = 4096

var (
	numberRange = regexp.MustCompile(`\{(\d{1,18})\.\.(\d{1,18})\}`)
	partName    = regexp.MustCompile(`^(?:([^:.{}]+):)?(?:([^:.{}]+)\.)?([^:.{}]+)$`)

	errTooManyParts = fmt.Errorf("it stands for more than %d names", MostParts)
)

// Expand gives the names that a pattern such as orders_{00..15} stands for. As in a shell, the last range counts fastest,
// and a first number with a leading zero sets the width.
func Expand(pattern string) ([]string, error) {
	names, done := []string{""}, 0
	for _, at := range numberRange.FindAllStringSubmatchIndex(pattern, -1) {
		digits := pattern[at[2]:at[3]]
		// The pattern admits only digits that fit.
		first, _ := strconv.ParseInt(digits, 10, 64)
		last, _ := strconv.ParseInt(pattern[at[4]:at[5]], 10, 64)
		if last < first {
			return nil, errors.New("its numbers must ascend")
		}
		if last-first >= int64(MostParts/len(names)) {
			return nil, errTooManyParts
		}
		var longer []string
		for _, name := range names {
			for number := first; number <= last; number++ {
				longer = append(longer, fmt.Sprintf("%s%s%0*d", name, pattern[done:at[0]], len(digits), number))
			}
		}
		names, done = longer, at[1]
	}
	for i := range names {
		names[i] += pattern[done:]
	}
	return names, nil
}

// AddParts appends the tables that a pattern stands for. Each is written as [SHARD:][SCHEMA.]TABLE.
func (p *Placement) AddParts(pattern string) error {
	names, err := Expand(pattern)
	if err != nil {
		return err
	}
	if len(p.Parts)+len(names) > MostParts {
		return errTooManyParts
	}
	for _, name := range names {
		match := partName.FindStringSubmatch(name)
		if match == nil {
			return errors.New("it is not of the form [SHARD:][SCHEMA.]TABLE, with numbers as in orders_{00..15}")
		}
		p.Parts = append(p.Parts, schema.Part{Shard: match[1], Schema: match[2], Name: match[3], Position: len(p.Parts)})
	}
	p.PartPatterns = append(p.PartPatterns, pattern)
	return nil
}

func spellPatterns(patterns []string) string {
	quoted := make([]string, len(patterns))
	for i, pattern := range patterns {
		quoted[i] = strconv.Quote(pattern)
	}
	if len(quoted) == 1 {
		return quoted[0]
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

// resolveParts lays out a table whose parts have been found. A range or a modulo counts the parts, and not the shards.
func (l *Layout) resolveParts(table *schema.Table, p Placement) error {
	l.split, l.ordered, l.Shards = true, nil, nil
	for _, part := range table.Parts {
		l.ordered = append(l.ordered, NumberOf(part.Shard, l.ShardNames))
	}
	l.Shards = slices.Compact(slices.Sorted(slices.Values(l.ordered)))
	if p.Spread != Range && p.Spread != Modulo {
		return l.setKey(table, p)
	}
	positions := make([]int, len(p.Parts))
	for i := range positions {
		positions[i] = i
	}
	l.ByPart = &Layout{Spread: p.Spread, Key: l.Key, Shards: positions, ordered: positions, table: l.table}
	if err := l.ByPart.setKey(table, p); err != nil {
		return err
	}
	if len(table.Parts) > len(p.Parts) {
		// Every shard has each name, so a key tells the name and not the shard.
		l.Spread, l.Key = Scattered, -1
		return nil
	}
	return l.setKey(table, p)
}

// shortestCycle cuts a list of shards to the shortest one that gives it when repeated. A modulo over either places keys alike.
func shortestCycle(shards []int) []int {
	for length := 1; length < len(shards); length++ {
		if len(shards)%length == 0 && slices.Equal(shards[length:], shards[:len(shards)-length]) {
			return shards[:length]
		}
	}
	return shards
}
