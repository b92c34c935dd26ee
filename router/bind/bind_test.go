package bind_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"

	"kintsugi/algebra"
	"kintsugi/router/bind"
	"kintsugi/schema"
	"kintsugi/testenv/fake"
)

// TestBind runs the cases of testdata/*.txt. Each command takes system variables as arguments.
//
//	bind    prints a query's tree
//	fields  prints the name and the type of each column of its result
//	write   prints the mutations of a write or a locking read
func TestBind(t *testing.T) {
	catalog := fake.NewCatalog(t)
	fake.RunCases(t, func(t *testing.T, c *datadriven.TestData) string {
		if c.Cmd == "write" {
			mutations, err := catalog.BindWrite(t.Context(), fake.SessionOf(c), c.Input)
			if err != nil {
				return fake.FormatError(t, err)
			}
			return strings.Join(algebra.Map(mutations, func(m *algebra.Mutation) string { return algebra.Format(m) }), "")
		}
		query, err := catalog.Bind(t.Context(), fake.SessionOf(c), c.Input)
		if err != nil {
			return fake.FormatError(t, err)
		}
		switch c.Cmd {
		case "bind":
			return algebra.Format(query.Rel)
		case "fields":
			return strings.Join(algebra.Map(query.Fields, describe), "\n")
		}
		t.Fatalf("%s: unknown command %s", c.Pos, c.Cmd)
		return ""
	})
}

func describe(field bind.Field) string {
	text := fmt.Sprintf("%s: %s", field.Name, field.Type)
	if field.Type.Kind() == schema.KindText && field.Type.Collation != schema.DefaultCollation {
		text += " collate " + field.Type.Collation.String()
	}
	if field.Type.NotNull {
		text += " not null"
	}
	return text
}
