package router

import (
	"github.com/apache/arrow-go/v18/arrow"
	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/backends"
	"kintsugi/router/bind"
	"kintsugi/schema"
)

// borrow notes that the statement reads a table by a view's rights. Its plan and its errors could then tell what the view hides.
func (s *statement) borrow(view *schema.View) {
	if s.lender == nil && s.execution != nil {
		s.execution.entry.ConcealPlan()
	}
	s.lender = view
}

// admitExplain follows binding. A plan has the view's conditions, and estimates and counts of the rows that they drop.
func (s *statement) admitExplain() error {
	if _, explains := s.Parsed.AST.(*sqlparser.ExplainStmt); s.lender == nil || !explains {
		return nil
	}
	return schema.ErrViewNoExplain.Errorf("EXPLAIN/SHOW can not be issued; lacking privileges for underlying table of view '%s'",
		s.lender.Name)
}

// conceal is for the errors of planning and running, which may quote a value or name a table.
func (s *statement) conceal(err error) error {
	if s.lender == nil {
		return err
	}
	return bind.Conceal(s.lender, err)
}

func (s *statement) concealing(rows backends.Batches) backends.Batches {
	if s.lender == nil {
		return rows
	}
	return concealedRows{rows, s.lender}
}

type concealedRows struct {
	backends.Batches
	lender *schema.View
}

func (r concealedRows) Next() (arrow.RecordBatch, error) {
	batch, err := r.Batches.Next()
	return batch, bind.Conceal(r.lender, err)
}
