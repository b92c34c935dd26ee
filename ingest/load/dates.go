package load

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"kintsugi/schema"
)

// The orders of a date's numbers.
const (
	dayFirst   = "dmy"
	monthFirst = "mdy"
	yearFirst  = "ymd"
)

const clockPattern = `(\d{1,2}):(\d\d)(?::(\d\d)(?:[.,](\d+))?)?[\s\x{a0}\x{202f}]*(?:([ap])\.?m\.?)?`

var (
	errNotDate = errors.New("this is not a date; write it as 2024-12-31")
	errNotTime = errors.New("this is not a time; write it as 23:59:59")

	clockAlone = regexp.MustCompile(`(?i)^` + clockPattern + `$`)
	duration   = regexp.MustCompile(`^-?\d+:\d\d(:\d\d(\.\d+)?)?$`)
	// clockAfterDate ends in the zone's sign, hours and minutes.
	clockAfterDate = regexp.MustCompile(`(?i)(?:T|,?\s+)` + clockPattern + `\s*((?:Z|UTC|GMT)?(?:([-+])(\d\d):?(\d\d)?)?)$`)
	// daySigns is what a day is written with.
	daySigns = regexp.MustCompile(`^[\pL\d][-/.,_\pL\d\s\x{a0}\x{202f}]*$`)
	// dateWords lists the runs of letters and digits. The ending of 1st stays with its number.
	dateWords = regexp.MustCompile(`(?i)(\d+)(?:st|nd|rd|th)?|\pL+`)
)

// fits reports whether a text has digits where the pattern has a 0, and its signs elsewhere.
func fits(written, pattern string) bool {
	if len(written) != len(pattern) {
		return false
	}
	for i := range len(pattern) {
		if c := written[i]; c != pattern[i] && (pattern[i] != '0' || c-'0' > 9) {
			return false
		}
	}
	return true
}

// date spells a date as MySQL reads it. MySQL's own reading is no help: it takes 01/02/24 for a day in 2001.
func (v *converter) date(written string, keepsTime bool) (string, error) {
	if fits(written, "0000-00-00") || keepsTime && fits(written, "0000-00-00 00:00:00") {
		return written, nil
	}
	day, clock, zone := splitClock(written)
	day, err := v.day(day)
	switch {
	case err != nil, clock == "":
		return day, err
	case keepsTime:
		return day + " " + clock + zone, nil
	case strings.Trim(clock, "0:.") != "":
		return "", errors.New("a date column would lose this time of day")
	}
	return day, nil
}

// splitClock parts a day from the time and the offset after it, and spells those as MySQL reads them.
func splitClock(written string) (day, clock, zone string) {
	parts := clockAfterDate.FindStringSubmatch(written)
	if parts == nil {
		return written, "", ""
	}
	if parts[6] != "" {
		zone = strings.Replace(cmp.Or(parts[7], "+")+cmp.Or(parts[8], "00")+":"+cmp.Or(parts[9], "00"), "-00:00", "+00:00", 1)
	}
	return strings.TrimSuffix(written, parts[0]), spellClock(parts), zone
}

// secondsFraction gives the digits after the point of a time that is spelled as MySQL reads it.
func secondsFraction(spelled string) string {
	_, rest, _ := strings.Cut(spelled, ".")
	return strings.TrimSuffix(rest, strings.TrimLeft(rest, "0123456789"))
}

// spellClock takes the groups of clockPattern.
func spellClock(parts []string) string {
	hour, _ := strconv.Atoi(parts[1])
	if half := strings.ToLower(parts[5]); half != "" && hour <= 12 {
		if hour %= 12; half == "p" {
			hour += 12
		}
	}
	return strings.TrimSuffix(fmt.Sprintf("%02d:%s:%s.%s", hour, parts[2], cmp.Or(parts[3], "00"), parts[4]), ".")
}

func timeOfDay(written string) (string, error) {
	if duration.MatchString(written) {
		return written, nil
	}
	if parts := clockAlone.FindStringSubmatch(written); parts != nil {
		return spellClock(parts), nil
	}
	return "", errNotTime
}

// named reports whether a word is a name, or its first three or more letters.
func named(word, name string) bool {
	return len(word) >= 3 && len(word) <= len(name) && strings.EqualFold(word, name[:len(word)])
}

// splitDay returns a date's numbers, and its month if that is written out.
func splitDay(written string) (numbers []string, month int, ok bool) {
	if fits(written, "00000000") {
		return []string{written[:4], written[4:6], written[6:]}, 0, true
	}
	if !daySigns.MatchString(written) {
		return nil, 0, false
	}
	for _, word := range dateWords.FindAllStringSubmatch(written, 6) {
		if word[1] != "" {
			numbers = append(numbers, word[1])
			continue
		}
		known := false
		for i := range 12 {
			if month == 0 && named(word[0], time.Month(i+1).String()) {
				month, known = i+1, true
			}
			known = known || named(word[0], time.Weekday(i%7).String())
		}
		if !known {
			return nil, 0, false
		}
	}
	return numbers, month, len(numbers) == 3 && month == 0 || len(numbers) == 2 && month > 0
}

const formatAsDates = "format the cells as dates, and save the file again"

// isDayNumber reports a number that a spreadsheet would show as a day from 1970 to 2099.
func isDayNumber(written string) bool {
	whole, _, _ := strings.Cut(written, ".")
	return fits(whole, "00000") && whole >= "25569" && whole <= "73050"
}

func (v *converter) day(written string) (string, error) {
	numbers, month, ok := splitDay(written)
	if !ok && isDayNumber(written) {
		return "", fmt.Errorf("%w; if it is a spreadsheet's day number, %s", errNotDate, formatAsDates)
	}
	if !ok {
		return "", errNotDate
	}
	order, last := v.Dates, numbers[len(numbers)-1]
	if month > 0 {
		numbers = slices.Insert(numbers, 1, strconv.Itoa(month))
	}
	switch {
	case len(numbers[0]) == 4:
		order = yearFirst
	case len(last) != 4 && len(last) != 2:
		return "", errNotDate
	case len(last) == 2 && v.givenDates == "":
		return "", &doubt{message: "the year has two digits; give --dates dmy, mdy or ymd, and it is taken for one from 1970 to 2069"}
	case month > 0 && (len(last) == 4 || order != yearFirst):
		order = dayFirst
	case order == "":
		return v.learnOrder(numbers, strings.Count(written, ".") >= 2)
	}
	if day := spellDay(numbers, order); day != "" {
		return day, nil
	}
	return "", fmt.Errorf("there is no such date in the order %s; --dates says which the file has", order)
}

func (v *converter) learnOrder(numbers []string, dotted bool) (string, error) {
	byDay, byMonth := spellDay(numbers, dayFirst), spellDay(numbers, monthFirst)
	switch {
	case byDay == "" && byMonth == "":
		return "", errors.New("there is no such date")
	case byDay == byMonth:
	case byMonth == "":
		v.Dates = dayFirst
	case byDay == "":
		v.Dates = monthFirst
		return byMonth, nil
	default:
		open := &doubt{message: fmt.Sprintf("this may be %s or %s; give --dates dmy or --dates mdy", byDay, byMonth), choice: &v.Dates}
		if dotted {
			open.usual = dayFirst
		}
		return "", open
	}
	return byDay, nil
}

// spellDay gives "" where the calendar has no such day.
func spellDay(numbers []string, order string) string {
	written := func(part byte) string { return numbers[strings.IndexByte(order, part)] }
	year, _ := strconv.Atoi(written('y'))
	month, _ := strconv.Atoi(written('m'))
	day, _ := strconv.Atoi(written('d'))
	if len(written('y')) == 2 {
		year = schema.FullYear(year)
	} else if len(written('y')) != 4 {
		return ""
	}
	if month < 1 || month > 12 || day < 1 || day > schema.DaysInMonth(year, month) {
		return ""
	}
	return fmt.Sprintf("%04d-%02d-%02d", year, month, day)
}
