package parse

import (
	"regexp"
	"strings"
)

// Setting is a SET_VAR hint, which gives a system variable a value for one statement.
type Setting struct {
	// Name is in lower case, and Value has no quotes.
	Name, Value string
}

var (
	hintComment = regexp.MustCompile(`(?s)^\s*/\*\+(.*?)\*/`)
	setVarHint  = regexp.MustCompile("(?i)\\bSET_VAR\\s*\\(\\s*`?(\\w+)`?\\s*=\\s*('[^']*'|\"[^\"]*\"|[^\\s)]+)\\s*\\)")
)

// hints reads the optimizer hints after a verb. Only SET_VAR can change an answer.
func (r *respeller) hints(verb int) {
	gap := r.sql[r.at(verb).end:r.at(verb+1).start]
	if !strings.Contains(gap, "/*+") {
		return
	}
	for _, hint := range setVarHint.FindAllStringSubmatch(hintComment.FindString(gap), -1) {
		r.parsed.Settings = append(r.parsed.Settings, Setting{strings.ToLower(hint[1]), strings.Trim(hint[2], "'\"`")})
	}
}
