package lake

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"kintsugi/ingest/load"
	"kintsugi/schema"
)

// infer gives files the columns that kintsugi load --create would. A Parquet file's footer mostly settles its own.
// A broken file adds only its folders' keys, and fails the queries that cannot rule it out.
func (t *table) infer(ctx context.Context, files []*file) ([]schema.Column, *load.Format, error) {
	needsValues := func(c *content) bool { return c.layout == nil && c.fault == nil }
	if err := t.surveyAll(ctx, files, needsValues); err != nil {
		return nil, nil, err
	}
	outlined := t.inference(files, needsValues)
	alsoUnsettled := func(c *content) bool { return needsValues(c) || c.layout != nil && outlined.NeedsValues(c.fields()) }
	if err := t.surveyAll(ctx, files, alsoUnsettled); err != nil {
		return nil, nil, err
	}
	var fault error
	someWhole := false
	for _, f := range files {
		broken := cmp.Or(f.content.Load().fault, f.fault)
		fault, someWhole = cmp.Or(fault, broken), someWhole || broken == nil
	}
	if !someWhole {
		return nil, nil, fault
	}
	inferred, format, err := t.inference(files, alsoUnsettled).Table()
	if err != nil {
		return nil, nil, err
	}
	for _, column := range inferred.Columns {
		if column.Name == "" || strings.ContainsRune(column.Name, 0) {
			return nil, nil, fmt.Errorf("a file has a column named %q; give the table columns: and ignore_extra: true", column.Name)
		}
	}
	return inferred.Columns, format, nil
}

// surveyAll outlines every file, and reads all values of some. It does neither twice.
func (t *table) surveyAll(ctx context.Context, files []*file, needsValues func(*content) bool) error {
	return t.sideBySide(ctx, len(files), func(ctx context.Context, i int) error {
		f := files[i]
		c, err := t.open(ctx, f)
		if err != nil {
			return err
		}
		if f.outline == nil {
			var fields []load.Field
			if c.layout != nil {
				fields = c.fields()
			}
			f.outline = t.format.SurveyFooter(load.File{Name: f.Name, Path: t.pathOf(f)}, fields)
		}
		if f.survey != nil || f.fault != nil || !needsValues(c) {
			return nil
		}
		var survey *load.Survey
		err = t.stream(ctx, f, func(file load.File) (err error) {
			survey, err = t.format.Survey(ctx, file)
			return err
		})
		switch {
		case err == nil:
			f.survey = survey
		case isPassing(ctx, err):
			return err
		default:
			f.fault = f.named(err)
		}
		return nil
	})
}

func (t *table) inference(files []*file, needsValues func(*content) bool) *load.Inference {
	in := t.format.Infer(t.Name.Base())
	for _, f := range files {
		if f.survey != nil && needsValues(f.content.Load()) {
			in.Add(f.survey)
		} else {
			in.Add(f.outline)
		}
	}
	return in
}
