package ddl

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/router/bind"
	"kintsugi/router/parse"
	"kintsugi/schema"
)

func (j *job) alterView(ctx context.Context, node *sqlparser.AlterView) error {
	return j.defineView(ctx, &sqlparser.CreateView{
		ViewName: node.ViewName, Definer: node.Definer, Security: node.Security, Columns: node.Columns, Select: node.Select, IsReplace: true,
	}, true)
}

func (j *job) defineView(ctx context.Context, node *sqlparser.CreateView, mustExist bool) error {
	written, columns, query, mustBeNew := node.ViewName, node.Columns, node.Select, !node.IsReplace
	name, err := j.Statement.TableName(written)
	if err = cmp.Or(err, checkName(name.Base(), "table", schema.ErrWrongTableName)); err != nil {
		return err
	}
	if parse.ReadsSession(query) {
		return schema.ErrViewSelectVariable.Errorf("View's SELECT contains a variable or parameter")
	}
	switch err := j.Write.DDL().Vacant(ctx, name); {
	case err == nil && mustExist:
		return j.Store.Catalog().Missing(name)
	case err == nil:
	case j.Statement.Parsed.IfNotExists && schema.HasCode(err, schema.ErrTableExists):
		return nil
	case mustBeNew || !schema.HasCode(err, schema.ErrTableExists):
		return err
	case j.Store.Catalog().View(name) == nil:
		return j.notAView(name)
	case j.Store.Catalog().ViewTable(name) != nil:
		return refuse("redefining the materialized view "+string(name), "drop it, and make it again")
	}
	if err := j.refresh(ctx); err != nil {
		return err
	}
	view := &schema.View{Database: name.Database(), Name: name.Base(), Select: j.Statement.Parsed.ViewQuery()}
	view.Definer, err = j.definerOf(node, name, mustExist)
	if err != nil {
		return err
	}
	selected := j.Statement.Session.Database()
	if selected != "" && selected != cmp.Or(view.Database, j.Statement.Database) {
		// The query's bare names mean tables of the selected database, but a stored query's mean those of the view's own.
		view.Select = parse.QualifyTables(view.Select, selected)
		selected = ""
	}
	fields, err := j.Statement.DescribeView(ctx, name, selected, view.Select)
	if err != nil {
		return err
	}
	if err := nameViewColumns(view, fields, columns); err != nil {
		return err
	}
	j.Write.DDL().SetView(name, view)
	if j.Statement.Parsed.Materialized {
		return j.materialize(ctx, view)
	}
	return nil
}

// definerOf is "" for a view that lends no rights. As in MySQL, ALTER VIEW keeps the SQL SECURITY that it does not name.
// It does not keep the definer, whose rights the new query must not get.
func (j *job) definerOf(node *sqlparser.CreateView, name schema.Name, alters bool) (string, error) {
	if j.Statement.Account == nil {
		return "", nil
	}
	asked := ""
	if node.Definer != nil && !strings.EqualFold(node.Definer.Name, "current_user") {
		asked = parse.Unquote(node.Definer.Name)
	}
	definer, err := j.Statement.Account.Definer(asked)
	invoker := strings.EqualFold(node.Security, "invoker")
	if old := j.Store.Catalog().View(name); alters && old != nil && node.Security == "" {
		invoker = old.Definer == ""
	}
	if invoker {
		return "", err
	}
	return definer, err
}

func (j *job) isPlainView(name schema.Name) bool {
	current := j.Store.Catalog()
	return current.View(name) != nil && current.ViewTable(name) == nil
}

func (j *job) notAView(name schema.Name) error {
	return schema.ErrWrongObject.Errorf("'%s' is not VIEW", j.Statement.Spell(name))
}

func nameViewColumns(view *schema.View, fields []bind.Field, columns sqlparser.Columns) error {
	if len(columns) > 0 && len(columns) != len(fields) {
		return schema.ErrViewWrongList.Errorf(
			"In definition of view, derived table or common table expression, SELECT list and column names list have different column counts")
	}
	for i, field := range fields {
		column := selectedColumn(field)
		switch {
		case len(columns) > 0:
			column.Name = columns[i].String()
		case checkName(column.Name, "column", schema.ErrWrongColumnName) != nil:
			column.Name = "Name_exp_" + strconv.Itoa(i+1)
		}
		if view.AsTable().Ordinal(column.Name) >= 0 {
			return schema.ErrDuplicateFieldName.Errorf("Duplicate column name '%s'", column.Name)
		}
		view.Columns, view.Selected = append(view.Columns, column), append(view.Selected, field.Name)
	}
	return nil
}

func (j *job) dropViews(ctx context.Context, node *sqlparser.DropView) error {
	names, err := j.lockAll(ctx, node.FromTables)
	if err != nil {
		return err
	}
	var missing []schema.Name
	for _, name := range names {
		switch table, _, _ := j.Store.Catalog().Table(name); {
		case j.Statement.Parsed.Materialized && j.isPlainView(name):
			return schema.ErrWrongObject.Errorf("'%s' is not MATERIALIZED VIEW; use DROP VIEW", j.Statement.Spell(name))
		case j.Store.Catalog().View(name) != nil:
			if err := j.Write.DDL().DropView(ctx, name); err != nil {
				return err
			}
		case table != nil && table.View:
			return refuse("dropping the adopted view "+string(name), "drop it on the shards")
		case table != nil:
			return j.notAView(name)
		default:
			missing = append(missing, name)
		}
	}
	if len(missing) > 0 && !node.IfExists {
		return j.unknownTables(missing)
	}
	return nil
}
