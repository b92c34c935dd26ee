package schema

import (
	"math"
	"sort"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // named zones work on a host that has none installed
)

// maxOffset is +14:00, in seconds.
const maxOffset = 14 * 3600

// namedZones caches zones by name. It holds only those that exist, so it stays small.
var namedZones sync.Map

// ParseZone finds a time zone: an offset from -13:59 to +14:00, a name such as Europe/Paris,
// or SYSTEM, which is UTC. It returns time.UTC for every spelling of UTC, and for "".
func ParseZone(name string) (*time.Location, error) {
	if east, ok := parseOffset(name); ok && east > -maxOffset && east <= maxOffset {
		if east == 0 {
			return time.UTC, nil
		}
		return time.FixedZone(name, east), nil
	}
	key := strings.ToLower(name)
	switch key {
	case "", "system", "utc", "etc/utc", "gmt", "etc/gmt":
		return time.UTC, nil
	}
	if zone, ok := namedZones.Load(key); ok {
		return zone.(*time.Location), nil
	}
	if key != "local" && key != "localtime" && !strings.HasPrefix(key, "right/") && !strings.Contains(key, ".") && !strings.Contains(key, "//") {
		for _, spelling := range zoneSpellings(name) {
			if zone, err := time.LoadLocation(spelling); err == nil {
				first, _ := namedZones.LoadOrStore(key, zone)
				return first.(*time.Location), nil
			}
		}
	}
	return nil, ErrUnknownZone.Errorf("Unknown or incorrect time zone: '%s'", name)
}

// zoneSpellings lists the ways in which the zone database may capitalize a name. MySQL ignores case.
func zoneSpellings(name string) []string {
	title := []byte(strings.ToLower(name))
	for i, c := range title {
		if c >= 'a' && c <= 'z' && (i == 0 || strings.IndexByte("/_-", title[i-1]) >= 0) {
			title[i] = c - 'a' + 'A'
		}
	}
	return []string{name, irregularZoneWords.Replace(string(title)), strings.ToUpper(name)}
}

var irregularZoneWords = strings.NewReplacer(
	"Us/", "US/", "Gmt", "GMT", "Uct", "UCT", "_Of_", "_of_", "_Es_", "_es_", "-Au-", "-au-", "Mcm", "McM",
	"Dumontdurville", "DumontDUrville", "Comodriv", "ComodRiv", "_In", "_IN", "/Act", "/ACT", "/Lhi", "/LHI",
	"/Nsw", "/NSW", "Denoronha", "DeNoronha", "Easterisland", "EasterIsland", "Bajanorte", "BajaNorte",
	"Bajasur", "BajaSur", "Gb-Eire", "GB-Eire",
)

// parseOffset reads +h:mm or -h:mm as seconds east of UTC.
func parseOffset(s string) (east int, ok bool) {
	t := temporalText(s)
	if len(s) < len("+0:0") || !t.take('+') && !t.take('-') {
		return 0, false
	}
	hours, _ := t.number(math.MaxInt)
	colon := t.take(':')
	minutes, digits := t.number(math.MaxInt)
	if east = hours*3600 + minutes*60; s[0] == '-' {
		east = -east
	}
	return east, colon && digits > 0 && minutes < 60 && t == ""
}

// ZonePeriod is a span of time in which a zone keeps one offset.
type ZonePeriod struct {
	// Start is its first instant and East its offset, both in seconds.
	Start, East int64
}

// zonePeriods caches the periods of named zones.
var zonePeriods sync.Map

// ZonePeriods lists a zone's periods in order. The first reaches back without end, as MySQL converts
// nothing before 1970. The last is that of January 2038, where MySQL's time-zone tables end.
func ZonePeriods(zone *time.Location) []ZonePeriod {
	if periods, ok := zonePeriods.Load(zone); ok {
		return periods.([]ZonePeriod)
	}
	var periods []ZonePeriod
	for at := time.Unix(0, 0).In(zone); at.Unix() <= math.MaxInt32; {
		if _, east := at.Zone(); periods == nil || periods[len(periods)-1].East != int64(east) {
			periods = append(periods, ZonePeriod{at.Unix(), int64(east)})
		}
		_, end := at.ZoneBounds()
		if end.IsZero() {
			break
		}
		// On the last day of a leap year, ZoneBounds may give an end that has passed.
		if at = at.Add(time.Hour); end.After(at) {
			at = end
		}
	}
	if known, _ := namedZones.Load(strings.ToLower(zone.String())); known == zone || zone == time.UTC {
		zonePeriods.Store(zone, periods)
	}
	return periods
}

// ToZone gives what a zone's clocks show at an instant. Both count microseconds from 1970.
func ToZone(instant int64, zone *time.Location) int64 {
	periods := ZonePeriods(zone)
	i := sort.Search(len(periods)-1, func(i int) bool { return instant < periods[i+1].Start*MicrosPerSecond })
	return instant + periods[i].East*MicrosPerSecond
}

// FromZone gives the instant at which a zone's clocks show a datetime. Where they show it twice,
// that is the first. Where they skip it, that is the instant of the skip, and exists is false.
func FromZone(clock int64, zone *time.Location) (instant int64, exists bool) {
	periods := ZonePeriods(zone)
	i := sort.Search(len(periods)-1, func(i int) bool { return clock < (periods[i+1].Start+periods[i].East)*MicrosPerSecond })
	instant = clock - periods[i].East*MicrosPerSecond
	if start := periods[i].Start * MicrosPerSecond; i > 0 && instant < start {
		return start + clock%MicrosPerSecond, false
	}
	return instant, true
}
