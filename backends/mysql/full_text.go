package mysql

import (
	"regexp"
	"slices"
	"strings"

	"kintsugi/backends"
	"kintsugi/schema"
)

// listFullTextKeys also says why a key's words are not those that the router knows.
const listFullTextKeys = `SELECT s.table_name, s.index_name, s.column_name, CASE
WHEN t.engine <> 'InnoDB' THEN 'engine'
WHEN @@innodb_ft_min_token_size <> 3 THEN 'innodb_ft_min_token_size'
WHEN @@innodb_ft_max_token_size <> 84 THEN 'innodb_ft_max_token_size'
WHEN NOT @@GLOBAL.innodb_ft_enable_stopword THEN 'innodb_ft_enable_stopword'
WHEN @@GLOBAL.innodb_ft_server_stopword_table <> '' THEN 'innodb_ft_server_stopword_table'
WHEN @@GLOBAL.innodb_ft_user_stopword_table <> '' THEN 'innodb_ft_user_stopword_table' END
FROM information_schema.statistics s JOIN information_schema.tables t ON t.table_schema = DATABASE() AND t.table_name = s.table_name
WHERE s.table_schema = DATABASE() AND s.index_type = 'FULLTEXT' ORDER BY s.index_name, s.seq_in_index`

func addFullTextPart(t *schema.Table, row []string) {
	name, column, obstacle := row[0], row[1], row[2]
	if len(t.OtherKeys) == 0 || t.OtherKeys[len(t.OtherKeys)-1].Name != name {
		t.OtherKeys = append(t.OtherKeys, schema.Index{Name: name, Kind: schema.FullText, OnShards: true})
	}
	key := &t.OtherKeys[len(t.OtherKeys)-1]
	key.Columns = append(key.Columns, t.Ordinal(column))
	switch obstacle {
	case "":
	case "engine":
		key.Fault = "its engine has other words and scores than InnoDB; convert the table"
	default:
		key.Fault = "a shard has changed " + obstacle + "; set it to its default and rebuild the key, or copy the table into one of Kintsugi's"
	}
}

// keyOptions matches a full-text key in SHOW CREATE TABLE, and gives its name and what follows its columns.
var keyOptions = regexp.MustCompile("(?m)^  FULLTEXT KEY `((?:[^`]|``)*)` \\((?:`[^`]*`,?)+\\)(.*)$")

var parserOption = regexp.MustCompile("^ (?:/\\*!\\d+ )?WITH PARSER `([^`]*)`")

// addParsers finds the full-text keys that have a parser or are invisible. No catalog table has the first.
func (s *session) addParsers(tables []*schema.Table) error {
	for _, t := range tables {
		if len(t.OtherKeys) == 0 {
			continue
		}
		rows, err := backends.Texts(s, "SHOW CREATE TABLE "+s.dialect.StoredTable(t), 2)
		switch {
		case schema.HasCode(err, schema.ErrNoSuchTable, schema.ErrDenied):
			// The table has just been dropped, or the account may read only some of its columns.
			t.OtherKeys = nil
			continue
		case err != nil:
			return err
		}
		for _, found := range keyOptions.FindAllStringSubmatch(rows[0][1], -1) {
			name, options := strings.ReplaceAll(found[1], "``", "`"), found[2]
			at := slices.IndexFunc(t.OtherKeys, func(key schema.Index) bool { return key.Name == name })
			if at < 0 {
				continue
			}
			if parser := parserOption.FindStringSubmatch(options); parser != nil {
				t.OtherKeys[at].Parser = parser[1]
			}
			options = strings.TrimSuffix(options, ",")
			t.OtherKeys[at].Invisible = strings.HasSuffix(options, " INVISIBLE */") || strings.HasSuffix(options, " IGNORED")
		}
	}
	return nil
}
