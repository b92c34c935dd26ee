package load

import (
	"archive/zip"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"
)

const (
	workbookFile  = "xl/workbook.xml"
	workbookLinks = "xl/_rels/workbook.xml.rels"
	// maxWorkbookBytes bounds a workbook's unpacked size.
	maxWorkbookBytes = 1 << 30
)

// workbook is an .xlsx file.
type workbook struct {
	*excelize.File
	archive *zip.Reader
	// from1904 says that day numbers count from that year, and not from 1900.
	from1904 bool
	// uncomputed says that the program which wrote it left its formulas to be computed when it is opened.
	uncomputed bool
	// formats has the number formats that have been looked up, by their style.
	formats map[int]numberFormat
}

func (o *opener) openWorkbook(ctx context.Context, p *part, file string, archive *zip.Reader) error {
	size, err := o.unpackedSize(archive.File)
	if err != nil {
		return err
	}
	if size > maxWorkbookBytes {
		return fmt.Errorf("the workbook unpacks to more than %d GB; save its sheets as CSV", maxWorkbookBytes>>30)
	}
	opened, err := excelize.OpenFile(file, excelize.Options{RawCellValue: true, TmpDir: o.dir})
	if err != nil {
		return fmt.Errorf("the workbook is damaged: %w", err)
	}
	defer func() { _ = opened.Close() }()
	w := &workbook{File: opened, archive: archive, formats: map[int]numberFormat{}}
	if err := w.readSettings(); err != nil {
		return err
	}
	sheets, err := o.chooseSheets(ctx, p, w)
	if err != nil {
		return err
	}
	for _, s := range sheets {
		inner := p.within("sheet", s.name)
		inner.byRow, inner.passed = true, p.passed
		p.passed = nil
		if err := o.openSheet(ctx, inner, s); err != nil {
			return inner.named(err)
		}
	}
	return nil
}

func (w *workbook) readSettings() error {
	properties, err := w.GetWorkbookProps()
	if err != nil {
		return err
	}
	w.from1904 = properties.Date1904 != nil && *properties.Date1904
	calculation, err := w.GetCalcProps()
	w.uncomputed = calculation.FullCalcOnLoad != nil && *calculation.FullCalcOnLoad
	return err
}

// sheetFiles gives the path of each sheet within the archive, by its name.
func (w *workbook) sheetFiles() (map[string]string, error) {
	var links struct {
		Relationship []struct {
			ID     string `xml:"Id,attr"`
			Target string `xml:",attr"`
		}
	}
	document, err := fs.ReadFile(w.archive, workbookLinks)
	if err == nil {
		err = xml.Unmarshal(document, &links)
	}
	if err != nil {
		return nil, fmt.Errorf("the workbook is damaged: %w", err)
	}
	targets := map[string]string{}
	for _, link := range links.Relationship {
		target, absolute := strings.CutPrefix(link.Target, "/")
		if !absolute {
			target = path.Join(path.Dir(workbookFile), target)
		}
		targets[link.ID] = target
	}
	files := map[string]string{}
	for _, s := range w.WorkBook.Sheets.Sheet {
		files[s.Name] = targets[s.ID]
	}
	return files, nil
}

// filledSheets scans the sheets that have one of the given names, and leaves out the empty ones.
func (w *workbook) filledSheets(ctx context.Context, names []string) ([]*sheet, error) {
	files, err := w.sheetFiles()
	if err != nil {
		return nil, err
	}
	var sheets []*sheet
	for _, name := range names {
		s := &sheet{book: w, name: name}
		if err := s.scan(ctx, files[name]); err != nil {
			return nil, fmt.Errorf("sheet %s: %w", name, err)
		}
		if s.height > 0 {
			sheets = append(sheets, s)
		}
	}
	if sheets == nil {
		return nil, errors.New("it is empty")
	}
	return sheets, nil
}

// chooseSheets takes several only if it is told to, as they may be different tables.
func (o *opener) chooseSheets(ctx context.Context, p *part, w *workbook) ([]*sheet, error) {
	if o.Sheets != nil {
		names, err := matching(w.GetSheetList(), func(name string) string { return name }, "--sheet", o.Sheets)
		if err != nil {
			return nil, err
		}
		return w.filledSheets(ctx, names)
	}
	all, err := w.filledSheets(ctx, w.GetSheetList())
	if err != nil || len(all) == 1 {
		return all, err
	}
	tables := slices.DeleteFunc(slices.Clone(all), func(s *sheet) bool { return !o.mayBeTheTable(ctx, s) })
	name := func(s *sheet) string { return s.name }
	if len(tables) != 1 {
		return nil, fmt.Errorf("the workbook has %d sheets: %s; give --sheet with the name of one, or a pattern such as '*'",
			len(all), listed(all, name))
	}
	others := slices.DeleteFunc(all, func(s *sheet) bool { return s == tables[0] })
	p.passOver("other sheets ("+listed(others, name)+")", int64(len(others)))
	return tables, nil
}

// mayBeTheTable is false for a hidden sheet, for one that names no column, and without a table for one column of notes.
func (o *opener) mayBeTheTable(ctx context.Context, s *sheet) bool {
	if visible, _ := s.book.GetSheetVisible(s.name); !visible {
		return false
	}
	if o.table == nil {
		return s.width > 1
	}
	h, err := o.sheetHead(ctx, s)
	return err != nil || h.score > 0
}

func (o *opener) sheetHead(ctx context.Context, s *sheet) (*head, error) {
	rows, err := s.read(ctx, o.skipped())
	if err != nil {
		return nil, err
	}
	defer rows.close()
	h := readHead(dialect{}, rows)
	o.findHeader(h)
	return h, nil
}

func (o *opener) openSheet(ctx context.Context, p *part, s *sheet) error {
	h, err := o.sheetHead(ctx, s)
	if err != nil {
		return err
	}
	before, err := o.linesAbove(h)
	if err != nil {
		return err
	}
	rows, err := s.read(ctx, before)
	if err != nil {
		return err
	}
	defer rows.close()
	return o.openGrid(p, h, rows)
}
