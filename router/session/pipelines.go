package session

import (
	"strings"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"kintsugi/schema"
)

var pipelineColumns = func() []schema.Column {
	word, long := schema.TextType(64, schema.DefaultCollation), schema.Type{Base: schema.MediumText, Collation: schema.DefaultCollation}
	count := schema.Type{Base: schema.BigInt}
	return []schema.Column{
		{Name: "Name", Type: word}, {Name: "Source", Type: word}, {Name: "State", Type: word},
		{Name: "Lag_seconds", Type: schema.DecimalType(15, 3)},
		{Name: "Rows_copied", Type: count}, {Name: "Changes", Type: count}, {Name: "Position", Type: long},
		{Name: "Last_error", Type: long}, {Name: "Last_error_time", Type: schema.Type{Base: schema.DateTime}},
	}
}()

// listPipelines answers SHOW PIPELINES.
func (l lister) listPipelines() listing {
	shown := listing{columns: pipelineColumns}
	for _, p := range l.names.router.Pipelines() {
		lag, known := p.Lag()
		if !l.names.account.admin() {
			// Both are in the source's own words.
			p.Position, p.LastError = "", when(p.LastError != "", "only an admin may read this error")
		}
		shown.rows = append(shown.rows, row{
			text(p.Name), text(p.Engine.String()), text(string(p.State)),
			when(known, schema.DecimalValue(decimal128.FromI64(lag.Milliseconds()), 3)),
			number(p.Copied), number(p.Changes), textOrNull(p.Position),
			textOrNull(strings.ToValidUTF8(p.LastError, "?")),
			when(p.LastError != "", schema.DateTimeValue(p.LastErrorAt.Unix()*schema.MicrosPerSecond)),
		})
	}
	return shown
}
