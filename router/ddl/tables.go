package ddl

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/algebra"
	"kintsugi/catalog"
	"kintsugi/schema"
)

// lockAll locks the tables of a list, in which none may come twice.
func (j *job) lockAll(ctx context.Context, tables sqlparser.TableNames) (names []schema.Name, err error) {
	for _, table := range tables {
		name, err := j.Statement.TableName(table)
		if err != nil {
			return nil, err
		}
		if slices.Contains(names, name) {
			return nil, schema.ErrDuplicateAlias.Errorf("Not unique table/alias: '%s'", name.Base())
		}
		names = append(names, name)
	}
	return names, j.Write.Lock(ctx, names...)
}

func (j *job) unknownTables(names []schema.Name) error {
	return schema.ErrUnknownTable.Errorf("Unknown table '%s'", strings.Join(algebra.Map(names, j.Statement.Spell), ","))
}

func (j *job) dropTables(ctx context.Context, node *sqlparser.DropTable) error {
	names, err := j.lockAll(ctx, node.FromTables)
	if err != nil {
		return err
	}
	var present, missing []schema.Name
	for _, name := range names {
		switch _, _, err := j.Write.LatestTable(ctx, name); {
		case catalog.IsMissing(err), schema.HasCode(err, schema.ErrNonUpdatableTable):
			missing = append(missing, name)
		case err != nil:
			return err
		default:
			present = append(present, name)
		}
	}
	if len(missing) > 0 && !node.IfExists {
		return j.unknownTables(missing)
	}
	for _, name := range present {
		if err := j.Write.DDL().Drop(ctx, name); err != nil {
			return err
		}
	}
	return nil
}

func (j *job) truncate(ctx context.Context, node *sqlparser.TruncateTable) error {
	name, err := j.locked(ctx, node.Table)
	if err != nil {
		return err
	}
	return j.Write.DDL().Truncate(ctx, name)
}

// rename follows the pairs from left to right, and then moves each table once.
func (j *job) rename(ctx context.Context, pairs []*sqlparser.RenameTablePair) error {
	var names []schema.Name
	for _, pair := range pairs {
		from, err := j.Statement.TableName(pair.FromTable)
		to, other := j.Statement.TableName(pair.ToTable)
		if err = cmp.Or(err, other, checkName(to.Base(), "table", schema.ErrWrongTableName)); err != nil {
			return err
		}
		names = append(names, from, to)
	}
	if err := j.Write.Lock(ctx, names...); err != nil {
		return err
	}
	// holder gives, for each name, the original name of what has it now, or "".
	holder := map[schema.Name]schema.Name{}
	for _, name := range names {
		switch err := j.Write.DDL().Vacant(ctx, name); {
		case schema.HasCode(err, schema.ErrTableExists):
			holder[name] = name
		case err != nil:
			return err
		}
	}
	for pair := range slices.Chunk(names, 2) {
		switch from, to := pair[0], pair[1]; {
		case holder[to] != "":
			return schema.ErrTableExists.Errorf("Table '%s' already exists", to.Base())
		case holder[from] == "":
			return j.Store.Catalog().Missing(from)
		case from.Database() != to.Database() && j.Store.Catalog().View(holder[from]) != nil:
			return schema.ErrViewChangesDatabase.Errorf("Changing schema from '%s' to '%s' is not allowed.",
				cmp.Or(from.Database(), j.Statement.Database), cmp.Or(to.Database(), j.Statement.Database))
		default:
			holder[to], holder[from] = holder[from], ""
		}
	}
	newNames := map[schema.Name]schema.Name{}
	for name, original := range holder {
		if original != "" && original != name {
			newNames[original] = name
		}
	}
	return j.Write.DDL().Rename(ctx, newNames)
}

func (j *job) analyzeAll(ctx context.Context, tables sqlparser.TableNames) error {
	for _, table := range tables {
		if err := j.analyze(ctx, table); err != nil {
			return err
		}
	}
	return nil
}

// analyze reports a missing table in its result, as MySQL does.
func (j *job) analyze(ctx context.Context, written sqlparser.TableName) error {
	name, err := j.Statement.TableName(written)
	if err != nil {
		return err
	}
	operation := "analyze"
	if j.Statement.Parsed.Optimizes {
		operation = "optimize"
	}
	report := func(kind, text string) {
		j.outcome.Report = append(j.outcome.Report, []string{j.Statement.Spell(name), operation, kind, text})
	}
	if table, _, _ := j.Statement.FindTable(name); table != nil && table.AtRouter != "" {
		report("status", "OK") // Its rows are counted after each write.
		return nil
	}
	if j.Statement.Parsed.Optimizes {
		if err := j.Write.DDL().Sort(ctx, name); err != nil {
			return err
		}
		if err := j.Write.DDL().UpdateRanges(ctx, name); err != nil {
			return err
		}
	}
	if err = j.Store.Analyze(ctx, name); catalog.IsMissing(err) {
		report("Error", err.Error())
		report("status", "Operation failed")
		return nil
	}
	if err != nil {
		return err
	}
	report("status", "OK")
	table, _, err := j.Store.Catalog().Table(name)
	if table == nil {
		return err
	}
	return j.Analyzed(ctx, table)
}
