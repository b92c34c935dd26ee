package load

import (
	"context"
	"fmt"
	"io"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/xuri/excelize/v2"
)

// sheetReader gives a sheet's rows, all of one width.
type sheetReader struct {
	ctx   context.Context
	sheet *sheet
	rows  *excelize.Rows
	// skipped counts the rows that are not given.
	skipped int64
	// typed is the rest of the sheet's list.
	typed []typedCell
	// above has for each column the merged cell that reaches into the rows below it.
	above  []mergedCell
	record record
}

type mergedCell struct {
	cell
	lastRow int32
}

func (s *sheet) read(ctx context.Context, skipped int64) (*sheetReader, error) {
	rows, err := s.book.Rows(s.name)
	if err != nil {
		return nil, err
	}
	r := &sheetReader{ctx: ctx, sheet: s, rows: rows, skipped: skipped, typed: s.typed, above: make([]mergedCell, s.width)}
	r.record.cells = make([]cell, s.width)
	return r, nil
}

func (s *sheetReader) close() { _ = s.rows.Close() }

func (s *sheetReader) next() (*record, error) {
	for s.record.line < int64(s.sheet.height) {
		if err := s.readRow(); err != nil {
			return nil, err
		}
		if s.record.line > s.skipped {
			return &s.record, nil
		}
	}
	return nil, io.EOF
}

func (s *sheetReader) readRow() error {
	if err := s.ctx.Err(); err != nil {
		return err
	}
	r := &s.record
	if !s.rows.Next() {
		return fmt.Errorf("the sheet cannot be read past row %d; %s", r.line, saveAsWorkbook)
	}
	values, err := s.rows.Columns()
	if err != nil {
		return err
	}
	r.line, r.fault = r.line+1, ""
	for i := range r.cells {
		at := cellPlace{int32(r.line), int32(i + 1)}
		c, kind := cell{form: bare}, typedCell{}
		if i < len(values) {
			c.text = values[i]
		}
		if len(s.typed) > 0 && s.typed[0].cellPlace == at {
			kind, s.typed = s.typed[0], s.typed[1:]
			c = s.sheet.book.spell(c.text, kind)
		}
		r.cells[i] = s.unmerge(c, at, kind)
	}
	return nil
}

// unmerge gives a merged label or date to each row that it spans.
func (s *sheetReader) unmerge(c cell, at cellPlace, kind typedCell) cell {
	above := &s.above[at.column-1]
	if at.row <= above.lastRow {
		return above.cell
	}
	if lastRow, merged := s.sheet.merged[at]; merged {
		*above = mergedCell{c, lastRow}
		if kind.kind == numberCell && kind.format.shows == showsNumber {
			above.form = mergedNumber
		}
	}
	return c
}

// numberFormat is what a cell's format says of its number's meaning.
type numberFormat struct {
	shows shown
	// padding is the width to which zeros fill a code, as in a ZIP code's format.
	padding uint8
}

type shown uint8

const (
	showsNumber shown = iota
	showsDate
	showsTime
)

var (
	// formatText matches the parts of a format that are printed as they are, and its colours, conditions and locale.
	formatText    = regexp.MustCompile(`"[^"]*"|[\\_*].|\[[^\]]*\]|general`)
	formatElapsed = regexp.MustCompile(`\[(h+|m+|s+)\]`)
	formatZeros   = regexp.MustCompile(`^0{2,30}$`)
)

func (w *workbook) format(style int) (numberFormat, error) {
	format, known := w.formats[style]
	if known {
		return format, nil
	}
	described, err := w.GetStyle(style)
	switch {
	case err != nil && style != 0:
		return format, err
	case err != nil: // The workbook has no styles.
	case described.CustomNumFmt != nil:
		format = customFormat(strings.ToLower(*described.CustomNumFmt))
	default:
		format = builtInFormat(described.NumFmt)
	}
	w.formats[style] = format
	return format, nil
}

// builtInFormat follows ECMA-376, 18.8.30. The numbers from 27 to 36, and from 50 on, are East Asian and Thai dates.
func builtInFormat(id int) numberFormat {
	switch {
	case id >= 18 && id <= 21, id >= 45 && id <= 47:
		return numberFormat{shows: showsTime}
	case id >= 14 && id <= 22, id >= 27 && id <= 36, id >= 50 && id <= 58, id >= 71 && id <= 81:
		return numberFormat{shows: showsDate}
	}
	return numberFormat{}
}

func customFormat(code string) numberFormat {
	letters := formatText.ReplaceAllString(code, "")
	switch {
	case formatZeros.MatchString(code):
		return numberFormat{padding: uint8(len(code))}
	case strings.ContainsAny(letters, "yd"):
		return numberFormat{shows: showsDate}
	case strings.ContainsAny(letters, "hs"), formatElapsed.MatchString(code):
		return numberFormat{shows: showsTime}
	case strings.Contains(letters, "m"):
		return numberFormat{shows: showsDate}
	}
	return numberFormat{}
}

// spell writes a cell's stored value as a program would.
func (w *workbook) spell(stored string, c typedCell) cell {
	switch c.kind {
	case errorCell:
		return cell{stored, sheetError}
	case uncomputedCell:
		return cell{"", noResult}
	case truthCell:
		return cell{strconv.FormatBool(stored == "1" || stored == "true"), literal}
	case isoDateCell:
		return cell{strings.TrimSuffix(strings.TrimSuffix(stored, "Z"), "T00:00:00"), literal}
	}
	number, err := strconv.ParseFloat(strings.TrimSpace(stored), 64)
	digits, points := countDigits(stored)
	switch {
	case err != nil:
		return cell{stored, bare}
	case c.format.shows != showsNumber:
		return w.spellDays(stored, number, c.format.shows)
	case digits && points == 0 && number >= 0:
		return cell{strings.Repeat("0", max(0, int(c.format.padding)-len(stored))) + stored, literal}
	case digits && points == 0:
		return cell{stored, literal}
	}
	number, _ = strconv.ParseFloat(withoutNoise(strconv.FormatFloat(number, 'e', -1, 64)), 64)
	if size := math.Abs(number); size >= 1e21 || size < 1e-10 {
		return cell{strconv.FormatFloat(number, 'g', -1, 64), literal}
	}
	return cell{strconv.FormatFloat(number, 'f', -1, 64), literal}
}

// spellDays reads a count of days to the millisecond, which is as fine as a spreadsheet's times are.
func (w *workbook) spellDays(stored string, days float64, shows shown) cell {
	const (
		// longestTime is in days, and just past the range of MySQL's TIME.
		longestTime = 35
		// Excel counts a 29 February 1900, which there never was.
		falseLeapDay = 60
		year10000    = 2_958_466
		millisPerDay = 24 * 60 * 60 * 1000
	)
	millis := int64(math.Round(days * millisPerDay))
	if shows == showsTime && math.Abs(days) < longestTime || days >= 0 && days < 1 && !w.from1904 {
		return cell{spellDuration(millis, time.Millisecond), literal}
	}
	dayZero := time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC)
	switch {
	case days < 0, days >= year10000, math.IsNaN(days), int(days) == falseLeapDay && !w.from1904:
		return cell{stored, noSuchDay}
	case w.from1904:
		dayZero = time.Date(1904, 1, 1, 0, 0, 0, 0, time.UTC)
	case days < falseLeapDay:
		dayZero = dayZero.AddDate(0, 0, 1)
	}
	moment := time.UnixMilli(dayZero.UnixMilli() + millis).UTC()
	return cell{strings.TrimSuffix(moment.Format("2006-01-02 15:04:05.999"), " 00:00:00"), literal}
}
