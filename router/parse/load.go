package parse

import (
	"encoding/hex"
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
	*respelling
	at     int
	failed bool
}

// take passes over the words if they come next.
func (r *loadReader) take(words ...string) bool {
	for i, word := range words {
		if r.failed || !r.isWord(r.at+i, word) {
			return false
		}
	}
	r.at += len(words)
	return true
}

func (r *loadReader) need(words ...string) { r.failed = !r.take(words...) }

// next reads a token's value, if it is of the kind. Kind 0 admits any name.
func (r *loadReader) next(kind int) string {
	if r.failed = r.failed || r.kind(r.at) == 0 || kind != 0 && r.kind(r.at) != kind || kind == 0 && r.tokens[r.at].value == ""; r.failed {
		return ""
	}
	r.at++
	return r.tokens[r.at-1].value
}

func (r *loadReader) mark() string {
	kind := r.kind(r.at)
	if kind != sqlparser.HEX && kind != sqlparser.HEXNUM {
		return r.next(sqlparser.STRING)
	}
	raw, err := hex.DecodeString(strings.TrimPrefix(strings.ToLower(r.next(kind)), "0x"))
	r.failed = r.failed || err != nil
	return string(raw)
}

// marks reads clauses such as TERMINATED BY ',' in any order.
func (r *loadReader) marks(into map[string]*string) {
	start := r.at
	defer func() { r.failed = r.failed || r.at == start }()
	for found := true; found; {
		found = r.take("optionally")
		for word, mark := range into {
			if r.take(word, "by") {
				*mark, found = r.mark(), true
			}
		}
	}
}

func (r *respelling) loadData() (*Parsed, error) {
	in, load := &loadReader{respelling: r}, &LoadData{FieldEnd: "\t", Escape: `\`, LineEnd: "\n"}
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
			variable := in.kind(in.at) == sqlparser.AT_ID
			load.Targets = append(load.Targets, LoadTarget{in.next(0), variable})
		}
		in.need(")")
	}
	parsed := &Parsed{}
	if in.take("set") {
		var err error
		if parsed, err = Statement("UPDATE t SET "+r.sql[r.tokens[in.at-1].end:], r.mode); err != nil {
			return nil, err
		}
		update, ok := parsed.AST.(*sqlparser.Update)
		if in.failed = !ok || update.Where != nil; !in.failed {
			load.Set, in.at = update.Exprs, len(r.tokens)
		}
	}
	if in.take(";"); in.at < len(r.tokens) {
		return nil, syntaxError(r.sql, r.tokens[in.at].start)
	}
	if in.failed {
		return nil, syntaxError(r.sql, len(r.sql))
	}
	parsed.AST, parsed.Load = &sqlparser.Load{}, load
	return parsed, nil
}
