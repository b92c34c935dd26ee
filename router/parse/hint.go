package parse

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Setting is a SET_VAR hint, which gives a system variable a value for one statement.
type Setting struct {
	// Name is in lower case, and Value has no quotes.
	Name, Value string
}

var (
	hintComment = regexp.MustCompile(`(?s)^\s*/\*\+(.*?)\*/`)
	setVarHint  = regexp.MustCompile("(?i)\\bSET_VAR\\s*\\(\\s*`?(\\w+)`?\\s*=\\s*('[^']*'|\"[^\"]*\"|[^\\s)]+)\\s*\\)")
	timeHint    = regexp.MustCompile(`(?i)\bMAX_EXECUTION_TIME\s*\(\s*(\d+)\s*\)`)
)

// hints reads the optimizer hints after a verb. Only SET_VAR and MAX_EXECUTION_TIME can change an answer.
func (r *respeller) hints(verb int) {
	gap := r.sql[r.at(verb).end:r.at(verb+1).start]
	if !strings.Contains(gap, "/*+") {
		return
	}
	comment := hintComment.FindString(gap)
	for _, hint := range setVarHint.FindAllStringSubmatch(comment, -1) {
		r.parsed.Settings = append(r.parsed.Settings, Setting{strings.ToLower(hint[1]), strings.Trim(hint[2], "'\"`")})
	}
	// This hint counts only after the first SELECT of the statement itself.
	hint := timeHint.FindStringSubmatch(comment)
	if hint == nil || r.inSubquery() || r.pastFirstSelect {
		return
	}
	// MySQL ignores a number past 32 bits.
	if milliseconds, err := strconv.ParseUint(hint[1], 10, 32); err == nil {
		r.parsed.TimeLimit = time.Duration(milliseconds) * time.Millisecond
	}
}

func (r *respeller) inSubquery() bool {
	return slices.ContainsFunc(r.levels, func(l level) bool { return l.isSubquery })
}
