package binlog

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"kintsugi/ingest/cdc/source"
	"kintsugi/rewrite"
	"kintsugi/schema"
)

const listTables = `SELECT table_name FROM information_schema.tables
WHERE table_schema = DATABASE() AND table_type IN ('BASE TABLE', 'SYSTEM VERSIONED') ORDER BY CAST(table_name AS BINARY)`

func (s *server) List(ctx context.Context) (tables []source.Listed, err error) {
	err = s.query(ctx, listTables, []schema.Type{textType}, func(row []schema.Value) error {
		name := strings.Clone(row[0].Text())
		tables = append(tables, source.Listed{From: name, Name: name})
		return nil
	})
	return tables, err
}

func (s *server) Describe(ctx context.Context, names []string) ([]*source.Table, error) {
	settings, err := s.settings(ctx)
	if err != nil {
		return nil, err
	}
	if err := s.checkFilters(ctx, settings["version"]); err != nil {
		return nil, err
	}
	all, err := s.allTables(ctx)
	if err != nil {
		return nil, err
	}
	var tables []*source.Table
	for _, name := range names {
		at := slices.IndexFunc(all, func(t *schema.Table) bool { return t.Name == name })
		switch {
		case at < 0:
			return nil, source.Stopf("the source has no table %s that this account may read; "+
				"check the name's spelling and letter case, and GRANT SELECT on it", name)
		case all[at].View:
			return nil, source.Stopf("%s is a view, whose changes are not in the log; map the tables behind it", name)
		case all[at].Fault != "":
			return nil, source.Stopf("source table %s: %s", name, all[at].Fault)
		}
		t := &source.Table{Table: *all[at], Identity: s.database + "." + name, FullImages: s.flavor().fullImages}
		t.Logged = make([]source.Logged, len(t.Columns))
		t.Indexes = slices.DeleteFunc(t.Indexes, func(index schema.Index) bool { return !index.Unique })
		keepKeysApart(t)
		if err := s.readDefinition(ctx, t, logsCascades(settings)); err != nil {
			return nil, err
		}
		tables = append(tables, t)
	}
	return tables, nil
}

func (s *server) allTables(ctx context.Context) ([]*schema.Table, error) {
	conn, err := s.backend.Connect(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Release()
	return conn.Tables(ctx, "")
}

func logsCascades(settings map[string]string) bool {
	return settings["innodb_native_foreign_keys"] == "OFF"
}

// checkFilters refuses a database that the log leaves out. Only an account with REPLICATION CLIENT can see that.
func (s *server) checkFilters(ctx context.Context, version string) error {
	show, columns := "SHOW BINARY LOG STATUS", 5
	switch {
	case s.flavor() == mariaDBFlavor:
		show, columns = "SHOW MASTER STATUS", 4
	case strings.HasPrefix(version, "8.0."), strings.HasPrefix(version, "8.1."):
		show = "SHOW MASTER STATUS"
	}
	err := s.query(ctx, show, slices.Repeat([]schema.Type{textType}, columns), func(row []schema.Value) error {
		only, ignored := row[2].Text(), row[3].Text()
		lists := func(list string) bool { return slices.Contains(strings.Split(list, ","), s.database) }
		if only != "" && !lists(only) || only == "" && lists(ignored) {
			return source.Stopf("the source's log leaves out database %s; change its binlog-do-db and binlog-ignore-db, then %s",
				s.database, source.CopyAgain)
		}
		return nil
	})
	if schema.HasCode(err, schema.ErrPrivilegeNeeded) {
		return nil
	}
	return err
}

const identifier = "(`(?:[^`]|``)+`|[^` .]+)"

var (
	cascadingKey = regexp.MustCompile(`(?m)^  CONSTRAINT ` + identifier + ` FOREIGN KEY .* REFERENCES (?:` + identifier + `\.)?.* ` + cascades)
	generated    = regexp.MustCompile(`(?m)^  ` + identifier + ` .* GENERATED ALWAYS AS (\(.*\)) (?:VIRTUAL|STORED)`)
)

const cascades = `ON\s+(?:DELETE|UPDATE)\s+(?:CASCADE|SET)`

func unquote(name string) string {
	return strings.ReplaceAll(strings.TrimSuffix(strings.TrimPrefix(name, "`"), "`"), "``", "`")
}

// readDefinition uses SHOW CREATE TABLE, since information_schema hides a key's actions from an account that may only read.
func (s *server) readDefinition(ctx context.Context, t *source.Table, cascadesLogged bool) error {
	shown, err := s.show(ctx, "SHOW CREATE TABLE "+rewrite.MySQL.Identifier(t.Name))
	if err != nil {
		return err
	}
	definition := shown[t.Name]
	for _, key := range cascadingKey.FindAllStringSubmatch(definition, -1) {
		if !cascadesLogged {
			return source.Stopf("source table %s: foreign key %s changes rows that this server leaves out of its log; "+
				"make it RESTRICT, or run MySQL 9.6 or later without innodb_native_foreign_keys", t.Name, unquote(key[1]))
		}
		if key[2] != "" {
			s.parents[unquote(key[2])] = true
		}
	}
	for _, column := range generated.FindAllStringSubmatch(definition, -1) {
		if ordinal := t.Ordinal(unquote(column[1])); ordinal >= 0 {
			t.Logged[ordinal].Generated = column[2]
		}
	}
	return checkFollowable(t, definition)
}
