package load

import (
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/xuri/excelize/v2"
)

// maxSheetCells bounds the rectangle that a sheet's values span, since its empty cells are read too.
const maxSheetCells = 100_000_000

// sheet has what excelize's stream of rows leaves out: the cells' types, the merged ranges, and any error in the XML.
// Its other calls give those only from a whole sheet in memory.
type sheet struct {
	book *workbook
	name string
	// height and width reach to the last cells with a value.
	height, width int
	// typed lists the cells that are not text, in their order.
	typed []typedCell
	// merged has the last row of each merged range, by its first cell.
	merged map[cellPlace]int32
}

// cellPlace counts from 1.
type cellPlace struct{ row, column int32 }

type typedCell struct {
	cellPlace
	kind   cellKind
	format numberFormat
}

type cellKind uint8

const (
	textCell cellKind = iota
	numberCell
	truthCell
	isoDateCell
	errorCell
	uncomputedCell
)

// cellKinds is by the attribute t of ECMA-376, 18.18.11. The types that it lacks are text.
var cellKinds = map[string]cellKind{"": numberCell, "n": numberCell, "b": truthCell, "d": isoDateCell, "e": errorCell}

type cellElement struct {
	Name    string    `xml:"r,attr"`
	Type    string    `xml:"t,attr"`
	Style   int       `xml:"s,attr"`
	Value   *string   `xml:"v"`
	Formula *struct{} `xml:"f"`
	Inline  *struct{} `xml:"is"`
}

func (s *sheet) scan(ctx context.Context, path string) error {
	file, err := s.book.archive.Open(path)
	if err != nil {
		return fmt.Errorf("it is damaged: %w", err)
	}
	defer func() { _ = file.Close() }()
	s.merged = map[cellPlace]int32{}
	decoder := xml.NewDecoder(file)
	var at cellPlace
	for ctx.Err() == nil {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if element, opens := token.(xml.StartElement); opens {
			err = s.scanElement(decoder, &element, &at)
		}
		if err != nil {
			return fmt.Errorf("it is damaged after row %d: %w", at.row, err)
		}
		if s.width > maxKeys || s.height*s.width > maxSheetCells {
			return fmt.Errorf("its values span more than %d columns or %d million cells; clear those outside the table, or save it as CSV",
				maxKeys, maxSheetCells/1_000_000)
		}
	}
	return ctx.Err()
}

var errCellOrder = errors.New("its rows or cells are out of order")

func (s *sheet) scanElement(decoder *xml.Decoder, element *xml.StartElement, at *cellPlace) error {
	switch element.Name.Local {
	case "row":
		row := at.row + 1
		if number := attribute(element, "r"); number != "" {
			if _, err := fmt.Sscan(number, &row); err != nil {
				return err
			}
		}
		if row <= at.row || row > excelize.TotalRows {
			return errCellOrder
		}
		*at = cellPlace{row: row}
	case "c":
		var c cellElement
		if err := decoder.DecodeElement(&c, element); err != nil {
			return err
		}
		return s.scanCell(&c, at)
	case "mergeCell":
		return s.scanMerge(attribute(element, "ref"))
	}
	return nil
}

func attribute(element *xml.StartElement, name string) string {
	for _, a := range element.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}

func placeOfCell(name string) (cellPlace, error) {
	column, row, err := excelize.CellNameToCoordinates(name)
	return cellPlace{int32(row), int32(column)}, err
}

func (s *sheet) scanCell(c *cellElement, at *cellPlace) error {
	at.column++
	if c.Name != "" {
		place, err := placeOfCell(c.Name)
		if err != nil {
			return err
		}
		if place.column < at.column {
			return errCellOrder
		}
		at.column = place.column
	}
	if (c.Value == nil || *c.Value == "") && c.Inline == nil && c.Formula == nil {
		return nil
	}
	s.height, s.width = int(at.row), max(s.width, int(at.column))
	typed := typedCell{cellPlace: *at, kind: cellKinds[c.Type]}
	switch {
	case c.Formula != nil && !s.book.hasResult(c):
		typed.kind = uncomputedCell
	case typed.kind == textCell:
		return nil
	case typed.kind == numberCell:
		var err error
		if typed.format, err = s.book.format(c.Style); err != nil {
			return err
		}
	}
	s.typed = append(s.typed, typed)
	return nil
}

// hasResult is false for the formulas of a library that computes nothing. It writes no value, an empty one, or a zero.
func (w *workbook) hasResult(c *cellElement) bool {
	switch {
	case c.Value == nil:
		return false
	case *c.Value == "":
		return c.Type == "str" && !w.uncomputed
	}
	return *c.Value != "0" || !w.uncomputed
}

func (s *sheet) scanMerge(cells string) error {
	from, to, isRange := strings.Cut(cells, ":")
	if !isRange {
		return nil
	}
	first, err := placeOfCell(from)
	if err != nil {
		return err
	}
	last, err := placeOfCell(to)
	s.merged[first] = last.row
	return err
}
