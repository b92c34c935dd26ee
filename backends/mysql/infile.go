package mysql

import (
	"bytes"
	"crypto/rand"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	mysqldriver "github.com/go-sql-driver/mysql"

	"kintsugi/backends"
	"kintsugi/schema"
)

// leastLoadCells is the size from which LOAD DATA is worth its two further round trips.
const leastLoadCells = 4096

// infileRefusals are the errors of a server, or a proxy, that takes no local file.
var infileRefusals = []schema.Code{
	schema.ErrUnknownCommand, schema.ErrNotAllowedCommand, schema.ErrUnsupported, schema.ErrLocalFilesDisabled, mariaDBInfileDisabled,
}

// mariaDBInfileDisabled is MariaDB's ER_LOAD_INFILE_CAPABILITY_DISABLED. MySQL gives the number another meaning.
var mariaDBInfileDisabled = schema.Code{Number: 4166}

// suitsInfile reports a table of the router's own, which rolls back and has no triggers, whose values are all text in a file.
func (s *session) suitsInfile(table *schema.Table) bool {
	return !table.Adopted && !s.hasWeights(table) && !slices.ContainsFunc(table.Columns, func(c schema.Column) bool {
		return c.Type.Kind() == schema.KindBytes || c.Type.Base == schema.Bit
	})
}

// loadCleanly sends rows by LOAD DATA LOCAL, which turns duplicates and bad values into warnings.
// If there is any, or the server takes no file, it leaves the table as it was and reports false.
func (s *session) loadCleanly(table *schema.Table, batches []arrow.RecordBatch) (bool, error) {
	text, rows, spelled := spellFile(table, batches)
	if !spelled {
		return false, nil
	}
	name := rand.Text()
	mysqldriver.RegisterReaderHandler(name, func() io.Reader { return bytes.NewReader(text) })
	defer mysqldriver.DeregisterReaderHandler(name)
	if err := s.Exec("SAVEPOINT before_file"); err != nil {
		return false, err
	}
	err := s.Exec("LOAD DATA LOCAL INFILE 'Reader::" + name + "' INTO TABLE " + s.dialect.StoredTable(table) +
		" CHARACTER SET utf8mb4 " + s.dialect.FieldList(table))
	if err != nil && !schema.HasCode(err, infileRefusals...) {
		return false, err
	}
	if err == nil && s.affected == rows {
		warnings, err := backends.Texts(s, "SELECT CAST(@@warning_count AS CHAR)", 1)
		if err != nil || warnings[0][0] == "0" {
			return err == nil, err
		}
	}
	return false, s.Exec("ROLLBACK TO before_file")
}

var infileEscaper = strings.NewReplacer(`\`, `\\`, "\t", `\t`, "\n", `\n`)

// spellFile writes LOAD DATA's default format. It reports false if a document holds a value that JSON text cannot.
func spellFile(table *schema.Table, batches []arrow.RecordBatch) (text []byte, rows int64, ok bool) {
	types, size := table.Types(), 0
	kinds := make([]schema.Kind, len(types))
	for i := range types {
		kinds[i] = types[i].Kind()
	}
	for _, batch := range batches {
		size, rows = size+backends.Size(batch), rows+batch.NumRows()
	}
	text = make([]byte, 0, size)
	for _, batch := range batches {
		columns := batch.Columns()
		for row := range int(batch.NumRows()) {
			for i, column := range columns {
				switch v := backends.Cell(column, row, kinds[i]); v.Kind() {
				case schema.KindNull:
					text = append(text, `\N`...)
				case schema.KindText, schema.KindJSON:
					if v.Kind() == schema.KindJSON && !schema.PlainJSON(v.Text()) {
						return nil, 0, false
					}
					text = append(text, infileEscaper.Replace(v.Text())...)
				case schema.KindFloat:
					text = strconv.AppendFloat(text, v.Float(), 'e', -1, 64)
				default:
					text = schema.AppendFormat(text, v, types[i])
				}
				text = append(text, '\t')
			}
			text[len(text)-1] = '\n'
		}
	}
	return text, rows, true
}
