package config

import (
	"strings"
	"testing"

	"kintsugi/schema"
)

func withPipelines(text string) (*Topology, error) {
	return Parse("t.yaml", []byte("database: shop\nshards: [{name: s1, url: \"embedded:\"}]\npipelines:\n"+text), ".")
}

func TestPipelinesAsPeopleTypeThem(t *testing.T) {
	for _, text := range []string{
		"- {name: eu, source: 'postgres://u:pw@h/db', tables: [{from: t, key: [id], columns: {n: \"IF(a, 1, 2)\"}}]}",
		"  - Name: EU\r\n    Source: postgresql://u:pw@h/db\r\n\r\n    Tables:\r\n    - From: t # facts\r\n      Key: id\r\n      Columns:\r\n        n: IF(a, 1, 2)\r\n",
	} {
		topology, err := withPipelines(text)
		if err != nil {
			t.Fatal(err)
		}
		p := topology.Pipelines[0]
		m := p.Mappings[0]
		if p.Name != "eu" || p.Engine != schema.Postgres || p.Generation != 1 || m.To.Text != "t" || m.Key[0].Text != "id" || m.Columns[0].Value.Text != "IF(a, 1, 2)" {
			t.Errorf("%s\ngives %+v", text, p)
		}
	}
}

func TestExclusions(t *testing.T) {
	topology, err := withPipelines("- {name: eu, source: 'mysql://u@h/db', tables: '*', exclude: [Audit_*, '*.ssn', users.pass*, '`a.b`', c+, x*y*y]}")
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[[2]string]bool{
		{"audit_log", ""}: true, {"my_audit_log", ""}: false, {"users", ""}: false, {"users", "PASSWORD"}: true, {"staff", "password"}: false,
		{"staff", "ssn"}: true, {"ssn", ""}: false, {"a.b", ""}: true, {"a", "b"}: false, {"c+", ""}: true, {"cc", ""}: false,
		{"x_yy", ""}: true, {"x_y", ""}: false,
	} {
		if got := topology.Pipelines[0].Excludes(name[0], name[1]); got != want {
			t.Errorf("%q is excluded: %t", name, got)
		}
	}
}

func TestMistakesInPipelines(t *testing.T) {
	const opening = "- name: eu\n  source: mysql://u:secret@h/db\n  "
	for text, want := range map[string]string{
		"- {source: x}":                              "t.yaml:4:3: a pipeline has no name",
		"- {name: a-b}":                              "4:10: a pipeline's name is up to 40",
		"- {name: eu}":                               "pipeline eu has no source",
		"- {name: eu, source: 'embedded:'}":          "4:22: pipeline eu: an embedded database has no log",
		"- {name: eu, source: 'mysql://u:secret@h'}": "names no database",
		opening:                                                             "pipeline eu has no tables",
		opening + "time_zone: Mars/Base":                                    `6:14: pipeline eu: time_zone "Mars/Base" is unknown`,
		opening + "generation: 0":                                           "6:15: pipeline eu: generation must be a whole number from 1",
		opening + "max_lag: 5":                                              "max_lag must be a time with its unit",
		opening + "tables: *":                                               "put a value that starts with * in quotes",
		opening + "tables: ['*', {from: '*'}]":                              `lists "*" twice`,
		opening + "tables: [{from: '*', to: t}]":                            `write to: "marts.*"`,
		opening + "tables: [{from: '*', where: x}]":                         `unknown key "where"`,
		opening + "tables: db.*":                                            "follows the one database",
		opening + "tables: [{from: t}]\n  exclude: u":                       "7:12: pipeline eu: exclude leaves out a part",
		opening + "tables: '*'\n  exclude: [t.]":                            "exclude takes tables and columns",
		opening + "set_aside: true":                                         "set_aside must be a whole number from 1 to 1000",
		opening + "tables: [{from: t, dimension: 1, soft_delete: x}]":       "a dimension keeps its rows already",
		opening + "tables: {from: t}":                                       "tables must be a list",
		opening + "tables: [{to: t}]":                                       "a table has no from",
		opening + "tables: [{from: t, filter: x}]":                          `6:22: pipeline eu: a table: unknown key "filter"`,
		opening + "tables: [{from: t}, {from: t}]":                          "maps t to t twice",
		opening + "tables: [{from: t, dimension: 3}]":                       "dimension must be a whole number from 1 to 2",
		opening + "tables: [{from: t, dimension: 2}]":                       "name the two columns that bound each version",
		opening + "tables: [{from: t, valid_to: x}]":                        "add dimension: 2",
		opening + "tables: [{from: t, current: x}]":                         "only a dimension has current",
		opening + "tables: [{from: t, lookups: {k: d}}]":                    "look-up k must be a mapping",
		opening + "tables: [{from: t, lookups: {k: {in: d}}}]":              "look-up k needs in and by",
		opening + "tables: [{from: t, columns: {n: IF(a, b)}}]":             `put one that holds a comma, or is just NULL, in "quotes"`,
		opening + "tables: [{from: t}, {from: u, to: t, dimension: 1}]":     "table t is fed on line 6 too",
		opening + "tables: [{from: t}]\n" + opening + "tables: [{from: u}]": "7:3: pipeline eu is listed twice",
	} {
		if _, err := withPipelines(text); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s\ngot  %v\nwant %s", text, err, want)
		}
	}
}
