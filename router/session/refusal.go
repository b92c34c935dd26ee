package session

import (
	"regexp"

	"kintsugi/router/parse"
	"kintsugi/schema"
)

const accountStatements = `^((CREATE|ALTER|DROP|RENAME) (USER|ROLE)|GRANT|REVOKE|SET (PASSWORD|DEFAULT))\b`

var (
	aboutAccounts = regexp.MustCompile(accountStatements)
	// unparsedKinds are MySQL statements that the parser does not know, which are no syntax errors.
	unparsedKinds = regexp.MustCompile(accountStatements +
		`|^(SET PERSIST\w*|XA|HANDLER|INSTALL|SHUTDOWN|RESET|CHECKSUM|CHECK|HELP)\b`)
	twoWordKinds = regexp.MustCompile(`^(CREATE|ALTER|DROP|RENAME|SET|SHOW|LOAD) `)
)

// refusal is the error for a statement that nobody takes. It quotes only keywords, since the rest may hold a password.
func refusal(text string) error {
	kind := parse.FirstWords(text, 2)
	remedy := "docs/clients.md and docs/sql.md list the statements that are"
	if aboutAccounts.MatchString(kind) {
		remedy = "accounts are the users of the topology file"
	}
	if !twoWordKinds.MatchString(kind) {
		kind = parse.FirstWords(text, 1)
	}
	return schema.ErrUnsupported.Errorf("this %s statement is not supported; %s", kind, remedy)
}
