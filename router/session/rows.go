package session

import (
	"maps"

	"github.com/apache/arrow-go/v18/arrow"

	"kintsugi/algebra"
	"kintsugi/backends"
	"kintsugi/router"
	"kintsugi/router/bind"
	"kintsugi/schema"
)

// Rows passes a query's rows on, and keeps the values that its := items have in the latest.
// Only Finish touches the session, so the rest may be used while that runs other statements.
type Rows struct {
	backends.Batches
	session   *Session
	result    *router.Result
	collation schema.Collation
	count     int64
	assigned  map[string]*algebra.Const
}

func (x *execution) rowsOf(result *router.Result) *Rows {
	return &Rows{Batches: result.Rows, session: x.Session, result: result, collation: x.settings.Collation}
}

// Next implements backends.Batches.
func (r *Rows) Next() (arrow.RecordBatch, error) {
	batch, err := r.Batches.Next()
	if err != nil {
		return nil, err
	}
	r.count += batch.NumRows()
	for column := range r.result.Fields {
		for _, variable := range r.result.Fields[column].Assigns {
			r.assign(variable, batch, int(batch.NumRows())-1, column)
		}
	}
	return batch, nil
}

func (r *Rows) assign(variable string, batch arrow.RecordBatch, row, column int) {
	if r.assigned == nil {
		r.assigned = map[string]*algebra.Const{}
	}
	t := r.result.Fields[column].Type
	value := backends.Cell(batch.Column(column), row, t.Kind()).Clone()
	r.assigned[variable] = asUserVariable(algebra.NewConst(value, t), r.collation)
}

// Assigns reports whether the rows so far have given a user variable a value.
func (r *Rows) Assigns() bool { return len(r.assigned) > 0 }

// Finish sets the user variables and FOUND_ROWS(), once the last row has been read.
func (r *Rows) Finish() {
	r.session.last.noteFoundRows(r.result, r.count)
	maps.Copy(r.session.userVariables, r.assigned)
}

// consume reads the rows of a DO or a SELECT ... INTO, which the client does not get.
func (x *execution) consume(result *router.Result) (*router.Result, error) {
	st, rows := x.statement, x.rowsOf(result)
	defer rows.Close()
	if st.Into != nil && len(st.Into) != len(bind.Shown(result.Fields)) {
		return nil, schema.ErrSelectWidth.Errorf("The used SELECT statements have a different number of columns")
	}
	err := backends.Each(rows, func(batch arrow.RecordBatch) error {
		if isFirst := rows.count == batch.NumRows(); isFirst {
			for column, variable := range st.Into {
				rows.assign(variable, batch, 0, column)
			}
		}
		if rows.count > 1 {
			return schema.ErrTooManyRows.Errorf("Result consisted of more than one row")
		}
		return nil
	})
	maps.Copy(x.userVariables, rows.assigned) // As in MySQL, a second row does not take the first back.
	if err != nil || st.Discards {
		return &router.Result{}, err
	}
	if rows.count == 0 {
		x.last.warn(schema.ErrNoData.Errorf("No data - zero rows fetched, selected, or processed"))
	}
	x.last.noteFoundRows(result, rows.count)
	return &router.Result{Affected: uint64(rows.count)}, nil
}
