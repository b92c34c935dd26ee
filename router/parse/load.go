package parse

import (
	"strconv"
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"
)

// LoadData is the body of a LOAD DATA, which Vitess's grammar drops.
type LoadData struct {
	Local, Replace, Ignore bool
	File, Charset          string
	Table                  sqlparser.TableName
	// The marks between fields and lines, with MySQL's defaults filled in.
	FieldEnd, Quote, Escape, LineStart, LineEnd string
	SkippedLines                                int64
	// Targets has a column or a user variable for each field. It is empty where the fields are the table's columns.
	Targets []LoadTarget
	Set     sqlparser.UpdateExprs
}

// LoadTarget is where a field goes.
type LoadTarget struct {
	Name     string
	Variable bool
}

// loadReader walks the tokens of a LOAD DATA. After a mistake it stays at that token.
type loadReader struct {
	*source
	place  int
	failed bool
}

// take passes over the words if they come next.
func (r *loadReader) take(words ...string) bool {
	for i, word := range words {
		if r.failed || r.word(r.place+i) != word {
			return false
		}
	}
	r.place += len(words)
	return true
}

func (r *loadReader) need(words ...string) { r.failed = !r.take(words...) }

// next reads a token's value, if it is of the kind. Kind 0 admits any name.
func (r *loadReader) next(kind int) string {
	if r.failed = r.failed || r.kind(r.place) == 0 || kind != 0 && r.kind(r.place) != kind || kind == 0 && r.tokens[r.place].value == ""; r.failed {
		return ""
	}
	r.place++
	return r.tokens[r.place-1].value
}

func (r *loadReader) mark() string {
	if raw, ok := r.binaryString(r.place); ok && !r.failed {
		r.place++
		return raw
	}
	return r.next(sqlparser.STRING)
}

// marks reads clauses such as TERMINATED BY ',' in any order.
func (r *loadReader) marks(into map[string]*string) {
	start := r.place
	defer func() { r.failed = r.failed || r.place == start }()
	for found := true; found; {
		found = r.take("optionally")
		for word, mark := range into {
			if r.take(word, "by") {
				*mark, found = r.mark(), true
			}
		}
	}
}

func (s *source) loadData() (*Parsed, error) {
	in, load := &loadReader{source: s}, &LoadData{FieldEnd: "\t", Escape: `\`, LineEnd: "\n"}
	in.need("load", "data")
	_ = in.take("low_priority") || in.take("concurrent")
	load.Local = in.take("local")
	in.need("infile")
	load.File = in.next(sqlparser.STRING)
	load.Replace, load.Ignore = in.take("replace"), in.take("ignore")
	in.need("into", "table")
	if load.Table = sqlparser.NewTableName(in.next(0)); in.take(".") {
		load.Table = sqlparser.NewTableNameWithQualifier(in.next(0), load.Table.Name.String())
	}
	if in.take("character", "set") || in.take("charset") {
		load.Charset = strings.ToLower(in.next(0))
	}
	if in.take("fields") || in.take("columns") {
		in.marks(map[string]*string{"terminated": &load.FieldEnd, "enclosed": &load.Quote, "escaped": &load.Escape})
	}
	if in.take("lines") {
		in.marks(map[string]*string{"starting": &load.LineStart, "terminated": &load.LineEnd})
	}
	if in.take("ignore") {
		load.SkippedLines, _ = strconv.ParseInt(in.next(sqlparser.INTEGRAL), 10, 64) // Too large a number skips all.
		in.failed = !in.take("lines") && !in.take("rows")
	}
	if in.take("(") && !in.take(")") {
		for more := true; more; more = in.take(",") {
			variable := in.kind(in.place) == sqlparser.AT_ID
			load.Targets = append(load.Targets, LoadTarget{in.next(0), variable})
		}
		in.need(")")
	}
	parsed := &Parsed{}
	if in.take("set") {
		var err error
		if parsed, err = Statement("UPDATE t SET "+s.sql[s.tokens[in.place-1].end:], s.mode); err != nil {
			return nil, err
		}
		update, ok := parsed.AST.(*sqlparser.Update)
		if in.failed = !ok || update.Where != nil; !in.failed {
			load.Set, in.place = update.Exprs, len(s.tokens)
		}
	}
	if in.take(";"); in.place < len(s.tokens) {
		return nil, syntaxError(s.sql, s.tokens[in.place].start)
	}
	if in.failed {
		return nil, syntaxError(s.sql, len(s.sql))
	}
	parsed.AST, parsed.Load = &sqlparser.Load{}, load
	return parsed, nil
}
