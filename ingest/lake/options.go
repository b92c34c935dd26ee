package lake

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"kintsugi/config"
	"kintsugi/ingest/load"
	"kintsugi/schema"
)

// readOptions gives the keys of config.ReadingKeys their meaning.
func readOptions(given map[string][]string) (o load.Options, err error) {
	o = load.Options{Columns: given["fields"], Null: given["nulls"], Text: given["text"], Sheets: given["sheet"], Members: given["member"]}
	words := map[string]*string{
		"delimiter": &o.Delimiter, "encoding": &o.Encoding, "backslash": &o.Backslash, "non_data": &o.NonData, "empty": &o.Empty,
		"decimal": &o.Decimal, "dates": &o.Dates, "time_zone": &o.TimeZone, "apostrophe": &o.Apostrophe, "json_strings": &o.JSONStrings,
	}
	numbers := map[string]*int{"header": &o.Header, "skip": &o.Skip}
	truths := map[string]*bool{"quotes": &o.Quotes, "ignore_extra": &o.IgnoreExtra, "round": &o.Round}
	for _, key := range config.ReadingKeys {
		switch values := given[key]; {
		case values == nil, words[key] == nil && numbers[key] == nil && truths[key] == nil:
		case len(values) > 1:
			return o, fmt.Errorf("%s takes one value", key)
		case words[key] != nil:
			*words[key] = values[0]
		case numbers[key] != nil:
			if *numbers[key], err = strconv.Atoi(values[0]); err != nil {
				return o, fmt.Errorf("%s must be a number of lines", key)
			}
		default:
			if *truths[key], err = strconv.ParseBool(values[0]); err != nil {
				return o, fmt.Errorf("%s must be true or false", key)
			}
		}
	}
	o.NoQuotes = given["quotes"] != nil && !o.Quotes
	return o, nil
}

var flagPattern = regexp.MustCompile(`(^|\s)--[a-z-]+`)

// inTopologyTerms respells the flags of kintsugi load in a message as the table's keys.
func inTopologyTerms(err error) string {
	special := map[string]string{
		"null": "nulls:", "columns": "fields:", "quotes": "quotes: true", "no_quotes": "quotes: false",
		"round": "round: true", "ignore_extra": "ignore_extra: true",
	}
	return flagPattern.ReplaceAllStringFunc(err.Error(), func(found string) string {
		space, flag, _ := strings.Cut(found, "--")
		switch key := strings.ReplaceAll(flag, "-", "_"); {
		case special[key] != "":
			return space + special[key]
		case slices.Contains(config.ReadingKeys, key):
			return space + key + ":"
		}
		return found
	})
}

// declaredColumns refuses what nothing here would enforce or compute.
func declaredColumns(defined *schema.Table) ([]schema.Column, error) {
	if len(defined.Indexes)+len(defined.OtherKeys)+len(defined.ForeignKeys)+len(defined.Checks) > 0 {
		return nil, errors.New("columns: files have no keys or checks; leave those out")
	}
	for _, column := range defined.Columns {
		if !reflect.DeepEqual(column, schema.Column{Name: column.Name, Type: column.Type, Comment: column.Comment}) {
			return nil, fmt.Errorf("columns: %s may have only a name, a type that is not spatial, NOT NULL and a comment", column.Name)
		}
	}
	return defined.Columns, nil
}
