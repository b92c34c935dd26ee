package schema_test

import (
	"testing"
	"time"

	"kintsugi/schema"
)

// The case files of algebra/functions hold the values of these readers against a real server.
// What is tested here is what they tell besides.

func TestParseDateTimeTellsWhatWasWritten(t *testing.T) {
	type info = schema.TemporalInfo
	for _, c := range []struct {
		text, want string
		info       info
	}{
		{"2024-02-29", "2024-02-29 00:00:00", info{HasDate: true}},
		{" 69/2/3 4", "2069-02-03 04:00:00", info{HasDate: true, HasTime: true}},
		{"700101T102030.25", "1970-01-01 10:20:30.25", info{HasDate: true, HasTime: true, Scale: 2}},
		{"2024-12-31 23:59:59.9999995", "2025-01-01 00:00:00.000000", info{HasDate: true, HasTime: true, Scale: 6}},
		{"2024-01-01 00:30:00+05:30", "2023-12-31 19:00:00", info{HasDate: true, HasTime: true, Zoned: true}},
		{"2024-01-01T10:20:30Z", "2024-01-01 10:20:30", info{HasDate: true, HasTime: true, Leftover: true}},
		{"2024-01-00", "NULL", info{HasDate: true, ZeroPart: true}},
		{"0000-00-00", "NULL", info{HasDate: true, ZeroPart: true, AllZero: true}},
		{"2023-02-29", "NULL", info{HasDate: true}},
	} {
		v, got, ok := schema.ParseDateTime(c.text)
		if text := schema.Format(v, schema.Type{Scale: got.Scale}); text != c.want || got != c.info || ok == v.IsNull() {
			t.Errorf("ParseDateTime(%q) = %s, %+v, %v; want %s, %+v", c.text, text, got, ok, c.want, c.info)
		}
	}
}

func TestParseTimeTellsWhatWasWritten(t *testing.T) {
	type info = schema.TemporalInfo
	for _, c := range []struct {
		text, want string
		info       info
	}{
		{"-1 2:3:4.5", "-26:03:04.5", info{HasTime: true, Scale: 1}},
		{"1112", "00:11:12", info{HasTime: true}},
		{"11:12 x", "11:12:00", info{HasTime: true, Leftover: true}},
		{"900:00:00", "838:59:59", info{HasTime: true, Clamped: true}},
		{"2024-01-02 10:20:30", "10:20:30", info{HasDate: true, HasTime: true}},
		{"10:60:00", "NULL", info{}},
	} {
		v, got, ok := schema.ParseTime(c.text)
		if text := schema.Format(v, schema.Type{Scale: got.Scale}); text != c.want || got != c.info || ok == v.IsNull() {
			t.Errorf("ParseTime(%q) = %s, %+v, %v; want %s, %+v", c.text, text, got, ok, c.want, c.info)
		}
	}
}

func TestHalvesRoundUpInDatesAndOutwardInTimes(t *testing.T) {
	if got := schema.RoundMicros(-1_500_000, 0); got != -1_000_000 {
		t.Errorf("1969-12-31 23:59:58.5 rounds to %d", got)
	}
	if got := schema.RoundTime(-1_500_000, 0); got != -2_000_000 {
		t.Errorf("-00:00:01.5 rounds to %d", got)
	}
}

func TestParseZone(t *testing.T) {
	summer := time.Date(2024, 7, 1, 0, 0, 0, 0, time.UTC).UnixMicro()
	for name, minutes := range map[string]int64{
		"SYSTEM": 0, "utc": 0, "-00:00": 0, "+5:30": 330, "+14:00": 840, "-13:59": -839,
		"america/NEW_york": -240, "us/pacific": -420, "etc/gmt+3": -180, "europe/isle_of_man": 60, "est5edt": -240,
	} {
		zone, err := schema.ParseZone(name)
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if got := (schema.ToZone(summer, zone) - summer) / schema.MicrosPerMinute; got != minutes {
			t.Errorf("%s is %d minutes east, want %d", name, got, minutes)
		}
	}
	for _, name := range []string{"+14:01", "-14:00", "+01:60", "01:00", "+01", "Local", "Mars/Olympus", "Europe", "../UTC"} {
		if _, err := schema.ParseZone(name); err == nil {
			t.Errorf("%q passed for a zone", name)
		}
	}
}

func TestFromZoneAtTransitions(t *testing.T) {
	zone, err := schema.ParseZone("America/New_York")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		clock, want string
		exists      bool
	}{
		{"2024-03-10 01:59:59", "2024-03-10 06:59:59", true},
		{"2024-03-10 02:30:00", "2024-03-10 07:00:00", false},
		{"2024-03-10 03:00:00", "2024-03-10 07:00:00", true},
		{"2024-11-03 01:30:00", "2024-11-03 05:30:00", true},
		{"2024-11-03 02:00:00", "2024-11-03 07:00:00", true},
		{"2037-07-01 00:00:00", "2037-07-01 04:00:00", true},
		{"2040-07-01 00:00:00", "2040-07-01 05:00:00", true},
	} {
		clock, _, _ := schema.ParseDateTime(c.clock)
		instant, exists := schema.FromZone(clock.Int(), zone)
		if got := schema.Format(schema.DateTimeValue(instant), schema.Type{}); got != c.want || exists != c.exists {
			t.Errorf("%s is %s UTC, %v; want %s, %v", c.clock, got, exists, c.want, c.exists)
		}
	}
}
