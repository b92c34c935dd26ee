package endpoint

import (
	"maps"

	"github.com/apache/arrow-go/v18/arrow"

	"kintsugi/algebra"
	"kintsugi/backends"
	"kintsugi/router"
	"kintsugi/router/bind"
	"kintsugi/schema"
)

// assigningRows passes a query's rows on, and keeps the values that its := items have in the latest.
type assigningRows struct {
	backends.Batches
	connection schema.Collation
	fields     []bind.Field
	values     map[string]*algebra.Const
}

// assigning leaves the result only the fields that are shown.
func (s *session) assigning(result *router.Result) *assigningRows {
	rows := &assigningRows{result.Rows, s.connection, result.Fields, map[string]*algebra.Const{}}
	result.Fields = bind.Shown(result.Fields)
	return rows
}

func (r *assigningRows) Next() (arrow.RecordBatch, error) {
	batch, err := r.Batches.Next()
	if err != nil {
		return nil, err
	}
	for column, field := range r.fields {
		for _, variable := range field.Assigns {
			r.keep(variable, batch, int(batch.NumRows())-1, column)
		}
	}
	return batch, nil
}

func (r *assigningRows) keep(variable string, batch arrow.RecordBatch, row, column int) {
	t := r.fields[column].Type
	value := backends.Cell(batch.Column(column), row, t.Kind()).Clone()
	r.values[variable] = asUserVariable(algebra.NewConst(value, t), r.connection)
}

// consume reads the rows of a DO or a SELECT ... INTO, which the client does not get.
func (s *session) consume(st *statement, result *router.Result) (*router.Result, error) {
	rows := s.assigning(result)
	defer rows.Close()
	if st.Into != nil && len(st.Into) != len(result.Fields) {
		return nil, schema.ErrSelectWidth.Errorf("The used SELECT statements have a different number of columns")
	}
	read := int64(0)
	err := backends.Each(rows, func(batch arrow.RecordBatch) error {
		if read == 0 {
			for column, variable := range st.Into {
				rows.keep(variable, batch, 0, column)
			}
		}
		if read += batch.NumRows(); read > 1 {
			return errManyRows
		}
		return nil
	})
	maps.Copy(s.userVariables, rows.values) // As in MySQL, a second row does not take the first back.
	if err != nil || st.Discards {
		return &router.Result{}, err
	}
	if read == 0 {
		s.conditions = []condition{{"Warning", wireError(errNoData)}}
		s.warningCount.Store(1)
	}
	s.noteFoundRows(result, read)
	return &router.Result{Affected: uint64(read)}, nil
}

func (s *session) noteFoundRows(result *router.Result, read int64) {
	s.foundRows = schema.Value{}
	if found, known := result.FoundRows(read); known {
		s.foundRows = schema.IntValue(found)
	}
}
