package router

import (
	"context"
	"fmt"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/catalog"
	"kintsugi/router/ddl"
	"kintsugi/router/parse"
	"kintsugi/schema"
)

// openFiles lists a table's files once, however often the statement names it or is planned.
func (s *statement) openFiles(ctx context.Context, name schema.Name) (*schema.Table, error) {
	if table := s.fileTables[name]; table != nil {
		return table, nil
	}
	table, err := s.lake.Open(ctx, name)
	if err != nil {
		return nil, err
	}
	if s.fileTables == nil {
		s.fileTables = map[schema.Name]*schema.Table{}
	}
	s.fileTables[name] = table
	return table, nil
}

// Described gives a table of the catalog its columns, if it lies in files. It has a Fault if those cannot be found.
func (r *Router) Described(table *schema.Table) *schema.Table {
	if _, _, err := r.store.Catalog().Table(table.QualifiedName()); !catalog.IsInFiles(err) {
		return table
	}
	described, err := r.lake.Describe(table.QualifiedName())
	if err != nil {
		described = new(*table)
		described.Fault = err.Error()
	}
	return described
}

// ListFiles describes a table that lies in files, as those are now.
func (r *Router) ListFiles(name schema.Name) (*schema.Table, error) { return r.lake.DescribeAnew(name) }

// defineColumns reads the part of a CREATE TABLE within the brackets.
func defineColumns(columns string) (*schema.Table, error) {
	parsed, err := parse.Statement("CREATE TABLE t ("+columns+")", parse.Mode{})
	if err != nil {
		return nil, err
	}
	create, ok := parsed.AST.(*sqlparser.CreateTable)
	if !ok || create.Select != nil {
		return nil, fmt.Errorf("%q is no list of columns", columns)
	}
	return ddl.Define(create)
}
