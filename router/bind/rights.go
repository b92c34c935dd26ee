package bind

import (
	"errors"
	"log/slog"

	"kintsugi/algebra"
	"kintsugi/schema"
)

// Account is whom a statement acts for.
type Account interface {
	// String names the account in an error.
	String() string
	// Changes reports whether the account may change a database, which is named as the catalog has it.
	Changes(database string) bool
	// Definer gives the account with whose rights a view is to read, if this one asks for that name or, with "", for none.
	Definer(asked string) (string, error)
	// Lends reports whether a view's definer is an account that may read a table.
	Lends(definer string, table schema.Name) bool
}

// admitChange refuses a table in a database that the account may not change.
func (s *Statement) admitChange(name schema.Name) error {
	if s.Account == nil || s.Account.Changes(name.Database()) {
		return nil
	}
	return schema.ErrDenied.Errorf("This command is denied to user %s for table '%s'; its database is not among the account's "+
		"writes in the topology", s.Account, s.Spell(name))
}

// loan is one reading of a view, which may read tables by its definer's rights.
type loan struct {
	view *schema.View
	// reader is the statement that names the view.
	reader *Statement
	// used says that the view has read a table which its reader may not.
	used bool
}

// admit asks for the definer's rights only where the reader's own do not suffice. Views within views ask outwards in turn.
func (l *loan) admit(table schema.Name) error {
	refusal := l.reader.Admit(table)
	if refusal == nil || l.reader.Account == nil || !l.reader.Account.Lends(l.view.Definer, table) {
		return refusal
	}
	l.used = true
	if l.reader.Borrows != nil {
		l.reader.Borrows(l.view)
	}
	return nil
}

// harmlessCodes are those of the errors that tell of the statement's fate, and never of a table or a row.
var harmlessCodes = []schema.Code{
	schema.ErrShardDown, schema.ErrInterrupted, schema.ErrQueryTimeout, schema.ErrOutOfMemory, schema.ErrLockTimeout, schema.ErrDeadlock,
	schema.ErrReadOnlyTransaction, schema.ErrDenied,
}

// Conceal leaves an error only its number, for an account that may not read a view's tables. The message goes to the log.
// An error without a number passes, as no reader is shown one.
func Conceal(view *schema.View, err error) error {
	coded, ok := errors.AsType[*schema.Error](err)
	if !ok || schema.HasCode(err, harmlessCodes...) {
		return err
	}
	slog.Info("an error behind a view was concealed", "view", view.QualifiedName(), "error", err.Error())
	return coded.Code.Errorf("The statement has failed, and its message could tell what view '%s' hides; the router's log has it", view.Name)
}

// concealed has a view's rows come from behind a barrier, and its columns name the view and not the tables.
func (r *relation) concealed(view *schema.View) *relation {
	r.Rel = algebra.Barrier(r.Rel)
	table := view.AsTable()
	for i := range r.Fields {
		if r.Fields[i].Table != nil {
			r.Fields[i].Table, r.Fields[i].Ordinal = table, i
		}
	}
	return r
}

// behindBarrier lets a view's columns have the same types for every account.
func behindBarrier(r algebra.Rel) algebra.Rel {
	if algebra.IsBarrier(r) {
		return algebra.Inputs(r)[0]
	}
	return r
}

// asDefiner is a session as a view with a definer sees it. USER() stays the client's.
type asDefiner struct {
	Session
	definer string
}

func (s asDefiner) Info(name string) *algebra.Const {
	info := s.Session.Info(name)
	if name != "current_user" || info == nil {
		return info
	}
	return algebra.NewConst(schema.TextValue(s.definer+"@%"), info.T)
}
