package ddl

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/algebra"
	"kintsugi/catalog"
	"kintsugi/schema"
	"kintsugi/txn"
)

// alteration is a table as an ALTER TABLE changes it.
type alteration struct {
	*job
	old, table *schema.Table
	// sources gives, for each column, its ordinal in the old table, or -1.
	sources []int
	firstID uint64
	// newName is set if the table is renamed too.
	newName schema.Name
}

func (j *job) alterTable(ctx context.Context, node *sqlparser.AlterTable) error {
	if node.PartitionSpec != nil {
		return refuse("ALTER TABLE of a PARTITION", "a table has none here, so DELETE or INSERT the rows by a condition")
	}
	options := slices.DeleteFunc(slices.Clone(node.AlterOptions), isHint)
	if len(options) == 1 {
		if rename, ok := options[0].(*sqlparser.RenameTableName); ok {
			return j.rename(ctx, []*sqlparser.RenameTablePair{{FromTable: node.Table, ToTable: rename.Table}})
		}
	}
	name, err := j.locked(ctx, node.Table)
	if err != nil {
		return err
	}
	old, _, err := j.Write.LatestTable(ctx, name)
	if err != nil || len(options) == 0 {
		return err
	}
	// Keys are changed as they were declared. At the end they get their hidden columns again.
	table := *old
	table.Columns, table.Indexes, table.OtherKeys = slices.Clone(old.DeclaredColumns()), slices.Clone(old.DeclaredKeys()), nil
	table.ForeignKeys, table.Checks = slices.Clone(old.ForeignKeys), slices.Clone(old.Checks)
	a := &alteration{job: j, old: old, table: &table, sources: table.Ordinals()}
	// MySQL drops first, and adds keys once the columns are settled.
	slices.SortStableFunc(options, func(x, y sqlparser.AlterOption) int { return stageOf(x) - stageOf(y) })
	for _, option := range options {
		if err := a.apply(option); err != nil {
			return err
		}
	}
	if table.AtRouter != "" && len(table.ForeignKeys) > 0 {
		return errTemporaryForeignKey
	}
	j.resolveParents(a.table)
	if err := a.check(); err != nil {
		return err
	}
	if err := a.checkViews(ctx); err != nil {
		return err
	}
	return j.Write.DDL().Alter(ctx, txn.Alteration{
		Table: a.table, NewName: a.newName, FirstID: a.firstID, Refill: a.refiller(ctx),
		Reshaped: !slices.Equal(a.sources, old.Ordinals()) || catalog.AutoColumn(a.table) != catalog.AutoColumn(old),
	})
}

// isHint picks the options that change no answer.
func isHint(option sqlparser.AlterOption) bool {
	switch option.(type) {
	case sqlparser.AlgorithmValue, *sqlparser.LockOption, *sqlparser.KeyState, *sqlparser.Force,
		*sqlparser.Validation:
		return true
	}
	return false
}

func stageOf(option sqlparser.AlterOption) int {
	switch option.(type) {
	case *sqlparser.DropKey, sqlparser.TableOptions:
		return 0
	case *sqlparser.DropColumn:
		return 1
	case *sqlparser.AddIndexDefinition:
		return 3
	case *sqlparser.AddConstraintDefinition, *sqlparser.AlterCheck, *sqlparser.AlterIndex:
		return 4
	}
	return 2
}

func (a *alteration) apply(option sqlparser.AlterOption) error {
	switch option := option.(type) {
	case *sqlparser.AddColumns:
		for _, definition := range option.Columns {
			if err := a.putColumn(-1, definition, option.First, option.After); err != nil {
				return err
			}
		}
		return nil
	case *sqlparser.ModifyColumn:
		return a.withColumn(option.NewColDefinition.Name, func(at int) error {
			return a.putColumn(at, option.NewColDefinition, option.First, option.After)
		})
	case *sqlparser.ChangeColumn:
		return a.withColumn(option.OldColumn.Name, func(at int) error {
			return a.putColumn(at, option.NewColDefinition, option.First, option.After)
		})
	case *sqlparser.RenameColumn:
		return a.withColumn(option.OldName.Name, func(at int) error {
			a.table.Columns[at].Name = option.NewName.Name.String()
			return checkName(a.table.Columns[at].Name, "column", schema.ErrWrongColumnName)
		})
	case *sqlparser.AlterColumn:
		return a.withColumn(option.Column.Name, func(at int) error { return a.setDefault(&a.table.Columns[at], option) })
	case *sqlparser.DropColumn:
		return a.dropColumn(option.Name.Name.String())
	case *sqlparser.AddIndexDefinition:
		return defineKeys(a.table, &sqlparser.TableSpec{Indexes: []*sqlparser.IndexDefinition{option.IndexDefinition}})
	case *sqlparser.AddConstraintDefinition:
		return defineConstraints(a.table, []*sqlparser.ConstraintDefinition{option.ConstraintDefinition})
	case *sqlparser.DropKey:
		return a.dropKey(option)
	case *sqlparser.AlterCheck:
		at := checkNamed(a.table, option.Name.String())
		if at < 0 {
			return noSuchCheck(option.Name.String())
		}
		a.table.Checks[at].Unenforced = !option.Enforced
		return nil
	case *sqlparser.AlterIndex:
		at := indexNamed(a.table, option.Name.String())
		if at < 0 {
			return a.noSuchKey(option.Name.String())
		}
		a.table.Indexes[at].Invisible = option.Invisible
		return nil
	case *sqlparser.RenameIndex:
		return a.renameIndex(option)
	case sqlparser.TableOptions:
		return a.setOptions(option)
	case *sqlparser.AlterCharset:
		return a.convert(option)
	case *sqlparser.RenameTableName:
		return a.setName(option.Table)
	}
	return refuse("ALTER TABLE ... "+strings.ToUpper(sqlparser.String(option)), "docs/writing.md lists the changes that are")
}

func (a *alteration) setName(written sqlparser.TableName) error {
	name, err := a.Statement.TableName(written)
	if err != nil || name == a.old.QualifiedName() {
		return err
	}
	a.newName = name
	return checkName(name.Base(), "table", schema.ErrWrongTableName)
}

// withColumn finds a column by the name that it had before the statement.
func (a *alteration) withColumn(name sqlparser.IdentifierCI, change func(at int) error) error {
	source := a.old.Ordinal(name.String())
	if at := slices.Index(a.sources, source); source >= 0 && at >= 0 {
		return change(at)
	}
	return unknownColumn(name.String(), a.table.Name)
}

// putColumn defines the column at a place anew, or with -1 adds one.
func (a *alteration) putColumn(at int, definition *sqlparser.ColumnDefinition, first bool, after *sqlparser.ColName) error {
	column, err := defineColumn(definition, a.table.Collation, a.Settings)
	if err != nil {
		return err
	}
	if at >= 0 && a.table.Columns[at].Virtual != column.Virtual {
		return unsupportedForGenerated("Changing the STORED status")
	}
	if at < 0 {
		at, a.table.Columns, a.sources = len(a.sources), append(a.table.Columns, column), append(a.sources, -1)
	}
	a.table.Columns[at] = column
	if primary := indexNamed(a.table, primaryKeyName); primary >= 0 {
		err = forbidNulls(a.table, a.table.Indexes[primary], &sqlparser.TableSpec{Columns: []*sqlparser.ColumnDefinition{definition}})
	}
	if kind, keyed := inlineKeys[definition.Type.Options.KeyOpt]; keyed && err == nil {
		key := keyOn(kind, sqlparser.IdentifierCI{}, definition.Name)
		err = defineKeys(a.table, &sqlparser.TableSpec{Indexes: []*sqlparser.IndexDefinition{key}})
	}
	if err != nil || !first && after == nil {
		return err
	}
	order, place := slices.Delete(a.table.Ordinals(), at, at+1), 0
	if after != nil {
		place = slices.Index(order, a.table.Ordinal(after.Name.String())) + 1
		if place == 0 {
			return unknownColumn(after.Name.String(), a.table.Name)
		}
	}
	a.arrange(slices.Insert(order, place, at))
	return nil
}

// arrange keeps the listed columns, in that order. Keys lose the others, and go with their last column.
func (a *alteration) arrange(order []int) {
	t := a.table
	renumber := func(ordinals []int) []int {
		moved := algebra.Map(ordinals, func(ordinal int) int { return slices.Index(order, ordinal) })
		return slices.DeleteFunc(moved, func(ordinal int) bool { return ordinal < 0 })
	}
	t.Columns = algebra.Map(order, func(ordinal int) schema.Column { return t.Columns[ordinal] })
	a.sources = algebra.Map(order, func(ordinal int) int { return a.sources[ordinal] })
	for i := range t.Indexes {
		var parts []schema.KeyPart
		for _, part := range t.Indexes[i].DeclaredParts() {
			part.Column = slices.Index(order, part.Column)
			if part.Column >= 0 || part.Expression != "" {
				parts = append(parts, part)
			}
		}
		t.Indexes[i].SetParts(parts)
	}
	for i := range t.ForeignKeys {
		t.ForeignKeys[i].Columns = renumber(t.ForeignKeys[i].Columns)
	}
	t.Indexes = slices.DeleteFunc(t.Indexes, func(index schema.Index) bool { return len(index.DeclaredParts()) == 0 })
}

func cannotDrop(name string) error {
	return schema.ErrCannotDrop.Errorf("Can't DROP '%s'; check that column/key exists", name)
}

func (a *alteration) dropColumn(name string) error {
	at := a.table.Ordinal(name)
	if at < 0 {
		return cannotDrop(name)
	}
	for _, key := range a.table.ForeignKeys {
		if slices.Contains(key.Columns, at) {
			return schema.ErrForeignKeyColumnCannotDrop.Errorf("Cannot drop column '%s': needed in a foreign key constraint '%s'",
				name, key.Name)
		}
	}
	// A check goes with the one column that it reads.
	a.table.Checks = slices.DeleteFunc(a.table.Checks, func(check schema.Check) bool {
		e, err := readExpression(a.table, a.old, inCheck, check.Name, check.Condition)
		return err == nil && slices.Equal(slices.Compact(e.reads), []int{at})
	})
	a.arrange(slices.Delete(a.table.Ordinals(), at, at+1))
	return nil
}

func (a *alteration) setDefault(column *schema.Column, option *sqlparser.AlterColumn) (err error) {
	if option.Invisible != nil {
		column.Invisible = *option.Invisible
		return nil
	}
	written := &sqlparser.ColumnTypeOptions{Default: option.DefaultVal, DefaultLiteral: option.DefaultLiteral}
	column.Default, err = defineDefault(*column, written, a.Settings)
	return err
}

func (a *alteration) dropKey(option *sqlparser.DropKey) error {
	name, t := option.Name.String(), a.table
	if option.Type == sqlparser.PrimaryKeyType {
		name = primaryKeyName
	}
	foreign := slices.IndexFunc(t.ForeignKeys, func(key schema.ForeignKey) bool { return strings.EqualFold(key.Name, name) })
	switch index, check := indexNamed(t, name), checkNamed(t, name); {
	case check >= 0 && (option.Type == sqlparser.CheckKeyType || option.Type == sqlparser.ConstraintType):
		t.Checks = slices.Delete(t.Checks, check, check+1)
	case option.Type == sqlparser.CheckKeyType:
		return noSuchCheck(name)
	case foreign >= 0 && (option.Type == sqlparser.ForeignKeyType || option.Type == sqlparser.ConstraintType):
		t.ForeignKeys = slices.Delete(t.ForeignKeys, foreign, foreign+1)
	case index >= 0 && option.Type != sqlparser.ForeignKeyType:
		t.Indexes = slices.Delete(t.Indexes, index, index+1)
	case option.Type == sqlparser.ConstraintType:
		return schema.ErrNoSuchConstraint.Errorf("Constraint '%s' does not exist.", name)
	default:
		return cannotDrop(name)
	}
	return nil
}

func noSuchCheck(name string) error {
	return schema.ErrNoSuchCheck.Errorf("Check constraint '%s' is not found in the table.", name)
}

func (a *alteration) noSuchKey(name string) error {
	return schema.ErrNoSuchKey.Errorf("Key '%s' doesn't exist in table '%s'", name, a.table.Name)
}

func (a *alteration) renameIndex(option *sqlparser.RenameIndex) (err error) {
	at := indexNamed(a.table, option.OldName.String())
	switch {
	case at < 0:
		return a.noSuchKey(option.OldName.String())
	case a.table.Indexes[at].Primary:
		return schema.ErrWrongNameForIndex.Errorf("Incorrect index name '%s'", primaryKeyName)
	}
	a.table.Indexes[at].Name, err = nameIndex(a.table, a.table.Indexes[at], option.NewName.String())
	return err
}

func (a *alteration) setOptions(options sqlparser.TableOptions) error {
	before := a.table.Collation
	_, err := applyOptions(a.table, options)
	if !slices.ContainsFunc(options, func(option *sqlparser.TableOption) bool {
		return slices.Contains([]string{"CHARSET", "CHARACTER SET", "COLLATE"}, strings.ToUpper(option.Name))
	}) {
		a.table.Collation = before
	}
	a.firstID = cmp.Or(firstID(options), a.firstID)
	return err
}

func (a *alteration) convert(option *sqlparser.AlterCharset) error {
	collation, err := chooseCollation(option.CharacterSet, option.Collate, schema.DefaultCollation)
	if err != nil || collation == 0 {
		return cmp.Or(err, refuse("CONVERT TO CHARACTER SET binary", "modify each column"))
	}
	a.table.Collation = collation
	for i, column := range a.table.Columns {
		if column.Type.Kind() == schema.KindText {
			a.table.Columns[i].Type.Collation = collation
		}
	}
	return nil
}

func (a *alteration) check() error {
	if len(a.table.Columns) == 0 {
		return schema.ErrCannotDropAllColumns.Errorf("You can't delete all columns with ALTER TABLE; use DROP TABLE instead")
	}
	for ordinal, column := range a.table.Columns {
		if a.table.Ordinal(column.Name) != ordinal {
			return schema.ErrDuplicateFieldName.Errorf("Duplicate column name '%s'", column.Name)
		}
	}
	if a.table.Adopted {
		return a.checkAdopted()
	}
	for i := range a.table.Indexes {
		index := &a.table.Indexes[i]
		fitPrefixes(a.table, index)
		if index.Kind == "" && index.Parts == nil {
			continue // It may be from a release that kept no prefixes. The dialects check it.
		}
		if err := checkKey(a.table, *index); err != nil {
			return err
		}
	}
	if err := complete(a.table, a.old); err != nil {
		return err
	}
	for _, hidden := range a.table.Columns[len(a.sources):] {
		a.sources = append(a.sources, a.old.Ordinal(hidden.Name))
	}
	return nil
}

// checkAdopted refuses what only the catalog could keep, as an adopted table has no entry there.
func (a *alteration) checkAdopted() error {
	// Its full-text keys stay as they are.
	a.table.OtherKeys, a.table.Indexes = algebra.Split(a.table.Indexes, func(index schema.Index) bool {
		return slices.ContainsFunc(a.old.OtherKeys, func(old schema.Index) bool { return reflect.DeepEqual(old, index) })
	})
	if len(a.table.OtherKeys) < len(a.old.OtherKeys) {
		return refuse("changing a full-text key of the adopted table "+a.table.Name, "change it on the shards")
	}
	needsCatalog := func(index schema.Index) bool {
		return index.Kind != "" || slices.ContainsFunc(index.Parts, func(part schema.KeyPart) bool {
			return part.Column < 0 || index.Unique && part.Prefix > 0
		})
	}
	if len(a.table.Checks) > 0 || slices.ContainsFunc(a.table.Indexes, needsCatalog) {
		return refuse("this check or key on the adopted table "+a.table.Name, "add it on the shards")
	}
	return nil
}
