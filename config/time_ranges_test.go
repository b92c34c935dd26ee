package config

import (
	"strings"
	"testing"

	"kintsugi/schema"
)

func TestTimeRangesAsPeopleWriteThem(t *testing.T) {
	plain := parsed(t, threeShards+"tables:\n  t: {hash: id, by: {month: at}}")
	for _, entry := range []string{
		"{hash: id, by: {month: at}, retain: 13 months}",
		"{Hash: id, BY: {Month: at}, Retain: 13 Month}",
		"\n    retain: '13months'\n    by:\n      month: at\n    hash: id",
	} {
		topology := parsed(t, threeShards+"tables:\n  t: "+entry)
		if by := topology.Tables["t"].By; by != (schema.TimeRanges{Period: schema.PeriodMonth, Column: "at"}) {
			t.Errorf("%s: by is %v", entry, by)
		}
		if got := topology.Retention("T").String(); got != "13 months" {
			t.Errorf("%s: retains %s", entry, got)
		}
		if !topology.Tables["t"].Allows(plain.Tables["t"]) {
			t.Errorf("%s: the retention bears on where the rows lie", entry)
		}
	}
	spelled := SpellPlacement(plain.Tables["t"])
	if again, err := ParsePlacement("t", spelled); err != nil || !again.PlacesLike(plain.Tables["t"]) {
		t.Errorf("%s reads as %s, %v", spelled, again, err)
	}
}

func TestMistakesInTimeRanges(t *testing.T) {
	for entry, says := range map[string]string{
		"{hash: id, by: at}":                               "such as by: {month: created_at}",
		"{hash: id, by: {hour: at}}":                       "day, week, month and year",
		"{hash: id, by: {day: a, month: b}}":               "takes one of",
		"{hash: id, retain: 3 days}":                       "the table has none",
		"{hash: id, by: {day: at}, retain: 13}":            "such as 13 months",
		"{hash: id, by: {day: at}, retain: 0 days}":        "such as 13 months",
		"{hash: id, by: {day: at}, retain: 3m}":            "such as 13 months",
		"{hash: id, by: {day: at}, retain: 2 years}":       "more than 500 ranges",
		"{hash: id, by: {day: at}, retain: 9999999 years}": "more than 500 ranges",
	} {
		_, err := Parse("t.yaml", []byte(threeShards+"tables:\n  t: "+entry), "/")
		if err == nil || !strings.HasPrefix(err.Error(), "t.yaml:7:") || !strings.Contains(err.Error(), says) {
			t.Errorf("%s\ngot  %v\nwant %s", entry, err, says)
		}
	}
}
