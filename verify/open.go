package verify

import (
	"slices"
	"strings"

	"kintsugi/router/parse"
)

// openCauses lists the functions that let two right answers differ in their rows.
var openCauses = []struct {
	calls []string
	// words are called without parentheses too.
	words []string
	cause string
}{
	{
		calls: strings.Fields("now sysdate curdate curtime"),
		words: strings.Fields("current_date current_time current_timestamp localtime localtimestamp utc_date utc_time utc_timestamp"),
		cause: "depends on the clock",
	},
	{calls: strings.Fields("rand uuid uuid_short random_bytes"), words: []string{"tablesample"}, cause: "depends on chance"},
	{
		calls: strings.Fields("version database schema user session_user system_user current_role connection_id " +
			"found_rows row_count last_insert_id"),
		words: []string{"current_user"},
		cause: "describes the server or the session",
	},
	{calls: []string{"any_value"}, cause: "may take any row of a group"},
	{calls: strings.Fields("row_number ntile lag lead first_value last_value nth_value"), cause: "may take tied rows in any order"},
}

var systemDatabases = []string{"information_schema", "performance_schema"}

// firstCall names the first of some functions that a query calls, or is "".
func firstCall(o *parse.Outline, names ...string) string {
	at := slices.IndexFunc(o.Calls, func(call parse.Call) bool { return slices.Contains(names, call.Name) })
	if at < 0 {
		return ""
	}
	return o.Calls[at].Name
}

// whyOpen says why a query may have more than one right answer, in ways that no comparison can allow for. It is "" if nothing shows.
func whyOpen(o *parse.Outline) string {
	for _, c := range openCauses {
		if name := firstCall(o, c.calls...); name != "" {
			return strings.ToUpper(name) + "() " + c.cause
		}
		if at := slices.IndexFunc(c.words, o.Has); at >= 0 {
			return strings.ToUpper(c.words[at]) + " " + c.cause
		}
	}
	switch {
	case o.Has("unix_timestamp ( )"):
		return "UNIX_TIMESTAMP() depends on the clock"
	case o.ReadsSystemVariable() || slices.ContainsFunc(systemDatabases, o.Names):
		return "it describes the server or the session"
	case o.Has(":="):
		return "the order of its assignments is not defined"
	case o.LimitsWithin:
		return "a LIMIT within it may cut between tied rows"
	case o.Has("over") && o.Has("rows"):
		return "a frame of ROWS may take tied rows in any order"
	case slices.ContainsFunc(o.Calls, func(call parse.Call) bool { return isUnorderedList(call) && call.Nested }):
		return "it reads a list whose order is not fixed"
	}
	return ""
}

func isUnorderedList(call parse.Call) bool {
	return !call.Ordered && (call.Name == "group_concat" || call.Name == "json_arrayagg")
}
