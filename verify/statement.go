package verify

import (
	"slices"
	"strings"

	"kintsugi/router/parse"
)

// role is what is done with a statement of the file.
type role uint8

const (
	// skipped statements are sent to neither server.
	skipped role = iota
	compared
	// setting changes only its session, and runs on both servers.
	setting
	routerSetting
)

// sessionVariables are the settings that a file may make. They change how a query is read or computed, and nothing else.
var sessionVariables = strings.Fields(`time_zone sql_mode collation_connection group_concat_max_len lc_time_names
	div_precision_increment default_week_format cte_max_recursion_depth`)

// changingFunctions has the starts of the names of MySQL's functions that change something even in a read-only transaction.
var changingFunctions = strings.Fields(`get_lock release_lock release_all_locks service_ group_replication_
	asynchronous_connection_failover_ keyring_ audit_ version_tokens_ mysql_firewall_ set_firewall_ masking_dictionar
	gen_dictionary_ load_rewrite_rules option_tracker_`)

// roleOf lets through only what is known to read. For a statement that it skips, it says why.
func roleOf(o *parse.Outline) (_ role, reason string) {
	for _, call := range o.Calls {
		if slices.ContainsFunc(changingFunctions, func(start string) bool { return strings.HasPrefix(call.Name, start) }) {
			return skipped, strings.ToUpper(call.Name) + "() may change the server"
		}
	}
	verb := o.Verb()
	switch {
	case o.HidesCode():
		return skipped, "it has a comment that some servers run as code"
	case o.Has("into outfile") || o.Has("into dumpfile"):
		return skipped, "it writes a file"
	case verb == "use":
		return setting, ""
	case verb == "set":
		return roleOfSet(o.Targets())
	case slices.Contains([]string{"show", "explain", "describe", "desc"}, verb):
		return skipped, "it describes the server"
	case verb != "select" && verb != "table" && verb != "values":
		return skipped, "it is not a query"
	case o.Has("for update") || o.Has("for share") || o.Has("lock in share mode"):
		return skipped, "it locks rows"
	case o.Has("into"):
		return setting, ""
	}
	return compared, ""
}

func roleOfSet(targets []string) (_ role, reason string) {
	forRouter := 0
	for _, target := range targets {
		switch {
		case strings.HasPrefix(target, "kintsugi_"):
			forRouter++
		case strings.HasPrefix(target, "@"), strings.HasPrefix(target, "names utf8"), slices.Contains(sessionVariables, target):
		default:
			return skipped, "it is not one of the settings that only affect queries"
		}
	}
	switch forRouter {
	case 0:
		return setting, ""
	case len(targets):
		return routerSetting, ""
	}
	return skipped, "it mixes the router's settings with others; give each its own SET"
}
