package load

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// summedRows is how far sums are kept. A report is short, and a long file should not pay for them.
const summedRows = 10_000

const totalWord = `(?:(?:grand |sub-? ?)?totals?|sum|summe|gesamt(?:summe|ergebnis)?|` +
	`totale|totaal|totalt|summa|итого|合計|合计|总计)`

var (
	totalLabel = regexp.MustCompile(`(?i)^` + totalWord + `\s*:?$`)
	// totalPhrase is as in "North Total" or "Total for 2024".
	totalPhrase = regexp.MustCompile(`(?i)(?:^|\s)` + totalWord + `(?:[\s:]|$)`)
)

// nonDataFinder knows the rows that reports have besides their data: totals, units, further headers and remarks.
type nonDataFinder struct {
	// known has the reasons for the lines that the file's head has shown to be none.
	known map[int64]string
	// all sums the rows so far, and group those since the last total.
	all, group sums
	// totalIsData says that a row with a total's label has had others after it, as a firm or a measure of that name would.
	totalIsData bool
}

type sums struct {
	rows    int
	columns []float64
	// filled counts each column's cells that have something in them.
	filled []int
}

func amount(c cell) (float64, bool) {
	written := strings.TrimSpace(c.text)
	if written == "" || written[0] != '-' && written[0]-'0' > 9 || fits(written, "0000-00-00") {
		return 0, false
	}
	plain := plainNumber(written, decimalPoint)
	if plain == "" {
		plain = plainNumber(written, decimalComma)
	}
	number, err := strconv.ParseFloat(plain, 64)
	return number, err == nil
}

func (s *sums) add(r *record) {
	s.rows++
	for i, c := range r.cells {
		if i == len(s.columns) {
			s.columns, s.filled = append(s.columns, 0), append(s.filled, 0)
		}
		number, _ := amount(c)
		s.columns[i] += number
		if c.filled() {
			s.filled[i]++
		}
	}
}

// compare counts a row's numbers, and those of them that are the sums of their columns.
func (s *sums) compare(r *record) (numbers, equal int) {
	for i, c := range r.cells {
		number, ok := amount(c)
		if !ok || number == 0 {
			continue
		}
		numbers++
		if s.rows > 1 && i < len(s.columns) && math.Abs(number-s.columns[i]) <= 1e-9*math.Abs(number) {
			equal++
		}
	}
	return numbers, equal
}

func (f *nonDataFinder) mark(r *record, reason string) {
	if f.known == nil {
		f.known = map[int64]string{}
	}
	f.known[r.line] = reason
}

// findHeaders marks a row of words that stands under the header, or after an empty line.
func (f *nonDataFinder) findHeaders(h *head) {
	for i := h.header + 1; i < len(h.records); i++ {
		if (i == h.header+1 || h.gapBefore(i)) && h.records[i].filled() > 0 && h.namesColumns(i) {
			f.mark(h.records[i], "the row has words where those below it have values, like units or a header (for which give --header)")
		}
	}
}

// findLeadingTotal marks a first row that is the sum of the others.
func (f *nonDataFinder) findLeadingTotal(body []*record) {
	if len(body) == 0 || !totalPhrase.MatchString(label(body[0])) {
		return
	}
	var others sums
	for _, r := range body[1:] {
		others.add(r)
	}
	if _, equal := others.compare(body[0]); equal > 0 {
		f.mark(body[0], "the row looks like the total of those below it")
	}
}

// label is the first cell that has something in it.
func label(r *record) string {
	return strings.TrimSpace(r.cells[max(0, slices.IndexFunc(r.cells, cell.filled))].text)
}

// see takes each row in turn, and gives a reason if it seems to be no data. Some hold only for the last row of a table.
func (f *nonDataFinder) see(r *record, width int, afterGap bool) (reason string, onlyIfLast bool) {
	const total = "the row looks like a total of those above it"
	if reason, known := f.known[r.line]; known {
		return reason, false
	}
	if len(r.cells) < width && isComment(r) || afterGap && width > 2 && r.filled() == 1 && !isNumber(label(r)) {
		return "the row looks like a remark", false
	}
	// Every label of a total has a letter at its start, and most tables have a number or a date there.
	first := label(r)
	worded := first != "" && first[0] > '9'
	if f.all.rows >= summedRows {
		onlyIfLast = worded && len(first) <= len("Gesamtergebnis:") && !f.totalIsData && totalLabel.MatchString(first)
		f.totalIsData = f.totalIsData || onlyIfLast
		return reasonIf(onlyIfLast, total), onlyIfLast
	}
	switch {
	case totalPhrase.MatchString(first):
		numbers, ofAll := f.all.compare(r)
		_, ofGroup := f.group.compare(r)
		if ofAll+ofGroup > 0 {
			f.group = sums{}
			return total, false
		}
		onlyIfLast = f.all.rows > 0 && !f.totalIsData && totalLabel.MatchString(first) && (numbers > 0 || width > 1)
		f.totalIsData = f.totalIsData || totalLabel.MatchString(first)
	case !r.cells[0].filled() && f.all.rows > 1 && f.all.filled[0] == f.all.rows:
		numbers, equal := f.all.compare(r)
		onlyIfLast = numbers > 0 && equal == numbers
	}
	f.all.add(r)
	f.group.add(r)
	return reasonIf(onlyIfLast, total), onlyIfLast
}

func reasonIf(holds bool, reason string) string {
	if holds {
		return reason
	}
	return ""
}
