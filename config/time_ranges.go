package config

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"kintsugi/schema"
	"kintsugi/shardmap"
)

// Retention is how long a table keeps its rows. It is no part of the placement and is never stored,
// so only the file that a router runs with can have it drop rows.
func (t *Topology) Retention(table schema.Name) shardmap.Retention {
	if _, listed := t.Tables[table]; listed {
		return t.retentions[table]
	}
	retention, _ := lookUp(t.retentions, table)
	return retention
}

// readTimeRanges reads the key by.
func readTimeRanges(what string, n *node) (by schema.TimeRanges, err error) {
	if n == nil {
		return by, nil
	}
	if n.shape == mapping && len(n.entries) == 1 {
		by.Period = schema.Period(strings.ToLower(n.entries[0].key.text))
	}
	if !slices.Contains(schema.Periods, by.Period) {
		return by, n.Errorf("%s: by takes one of day, week, month and year, with a column, such as by: {month: created_at}", what)
	}
	by.Column, err = n.entries[0].value.word(what + ": the column of by")
	return by, err
}

var retentionPattern = regexp.MustCompile(`^([1-9]\d{0,8}) *(day|week|month|year)s?$`)

func (t *Topology) readRetention(table schema.Name, by schema.TimeRanges, n *node) error {
	if n == nil {
		return nil
	}
	what := "table " + string(table)
	if by.Column == "" {
		return n.Errorf("%s: retain drops whole time ranges, and the table has none; add them, such as by: {month: created_at}", what)
	}
	text, err := n.word(what + ": retain")
	if err != nil {
		return err
	}
	match := retentionPattern.FindStringSubmatch(strings.ToLower(text))
	if match == nil {
		return n.Errorf("%s: retain is a number of days, weeks, months or years, such as 13 months", what)
	}
	count, _ := strconv.Atoi(match[1]) // The pattern admits only what fits.
	retention := shardmap.Retention{Count: count, Period: schema.Period(match[2])}
	if !retention.Fits(by.Period) {
		return n.Errorf("%s: %s would take more than %d ranges of a %s; give by a longer period, or retain less",
			what, retention, shardmap.MostPastRanges, by.Period)
	}
	if t.retentions == nil {
		t.retentions = map[schema.Name]shardmap.Retention{}
	}
	t.retentions[table] = retention
	return nil
}
