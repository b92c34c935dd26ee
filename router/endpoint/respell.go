package endpoint

import (
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/router/parse"
	"kintsugi/schema"
)

// parseAny also reads the spellings of session statements that Vitess's grammar lacks or misreads.
func parseAny(text string, mode parse.Mode) (*parse.Parsed, error) {
	parsed, err := parse.Statement(text, mode)
	if err == nil {
		if _, isSet := parsed.AST.(*sqlparser.Set); !isSet {
			return parsed, nil
		}
	}
	// The grammar has no node for it, so it is the one SHOW with nothing inside.
	if strings.TrimSuffix(firstWords(text, 4), " ;") == "SHOW PIPELINES" {
		return &parse.Parsed{AST: &sqlparser.Show{}}, nil
	}
	if respelled := respell(text); respelled != text {
		if other, err := parse.Statement(respelled, mode); err == nil {
			return other, nil
		}
	}
	if err != nil && unparsedKinds.MatchString(firstWords(text, 2)) {
		return nil, refusal(text)
	}
	return parsed, err
}

type token struct {
	// word is a keyword or a name in upper case, or a sign. It is empty for a string.
	word string
	end  int
}

var tokenSource = sync.OnceValue(func() *sqlparser.Parser {
	parser, _ := sqlparser.New(sqlparser.Options{MySQLServerVersion: version}) // Only a malformed version fails.
	return parser
})

func tokensOf(text string, limit int) []token {
	var tokens []token
	for scanner := tokenSource().NewStringTokenizer(text); len(tokens) < limit; {
		kind, value := scanner.Scan()
		switch {
		case kind == 0 || kind == sqlparser.LEX_ERROR:
			return tokens
		case kind == sqlparser.COMMENT:
			continue
		case kind == sqlparser.STRING || kind == sqlparser.AT_ID:
			value = ""
		case kind == sqlparser.ASSIGNMENT_OPT:
			value = ":="
		case kind < utf8.RuneSelf:
			value = string(rune(kind))
		}
		tokens = append(tokens, token{strings.ToUpper(value), scanner.Pos})
	}
	return tokens
}

func firstWords(text string, n int) string {
	var words []string
	for _, t := range tokensOf(text, n) {
		words = append(words, t.word)
	}
	return strings.TrimSpace(strings.Join(words, " "))
}

// namesCollation is the variable under which the COLLATE of SET NAMES survives parsing.
const namesCollation = "names collate"

var synonyms = map[string]string{
	"BEGIN WORK":                "BEGIN",
	"COMMIT WORK":               "COMMIT",
	"ROLLBACK WORK":             "ROLLBACK",
	"SHOW COUNT ( * ) WARNINGS": "SELECT @@session.warning_count",
	"SHOW COUNT ( * ) ERRORS":   "SELECT @@session.error_count",
	"SHOW CHAR SET":             "SHOW CHARSET",
	"COMMIT AND NO CHAIN":       "COMMIT",
	"ROLLBACK AND NO CHAIN":     "ROLLBACK",
	"UNLOCK TABLE":              "UNLOCK TABLES",
}

var showCreateDatabase = regexp.MustCompile(`^SHOW CREATE (DATABASE|SCHEMA)( IF NOT EXISTS)?`)

func respell(text string) string {
	const longest = 7
	opening := strings.TrimSuffix(firstWords(text, longest), " ;")
	if synonym, ok := synonyms[opening]; ok {
		return synonym
	}
	if prefix := showCreateDatabase.FindString(opening); prefix != "" {
		tokens := tokensOf(text, len(strings.Fields(prefix)))
		return "SHOW CREATE DATABASE " + text[tokens[len(tokens)-1].end:]
	}
	if strings.HasPrefix(opening, "SET ") {
		return respellSet(text)
	}
	return text
}

func respellSet(text string) string {
	tokens := tokensOf(text, len(text))
	var out strings.Builder
	copied, depth, item := 0, 0, 1 // item is the first token of the current assignment.
	for i, t := range tokens {
		replacement := ""
		endsItem := i == len(tokens)-1 || tokens[i+1].word == "," || tokens[i+1].word == ";"
		switch {
		case t.word == "(":
			depth++
		case t.word == ")":
			depth--
		case depth > 0:
		case t.word == ",":
			item = i + 1
		case t.word == ":=" && i <= item+2:
			replacement = "="
		case t.word == "TIMESTAMP" && !endsItem && tokens[i+1].word == "=":
			replacement = "`timestamp`"
		case t.word == "COLLATE" && i == item+2 && tokens[item].word == "NAMES":
			replacement = ", `" + namesCollation + "` ="
		case endsItem && i > item && (t.word == "BINARY" || t.word == "SYSTEM" || t.word == "ALL"):
			replacement = "'" + t.word + "'"
		}
		if start := t.end - len(t.word); replacement != "" && strings.EqualFold(text[start:t.end], t.word) {
			out.WriteString(text[copied:start] + replacement)
			copied = t.end
		}
	}
	return out.String() + text[copied:]
}

const accountStatements = `^((CREATE|ALTER|DROP|RENAME) (USER|ROLE)|GRANT|REVOKE|SET (PASSWORD|ROLE))\b`

var (
	aboutAccounts = regexp.MustCompile(accountStatements)
	// unparsedKinds are MySQL statements that the parser does not know, which are no syntax errors.
	unparsedKinds = regexp.MustCompile(accountStatements +
		`|^((CREATE|ALTER|DROP) (FUNCTION|PROCEDURE|TRIGGER|EVENT|DEFINER)|SET PERSIST\w*|XA|HANDLER|INSTALL|SHUTDOWN|RESET|CHECKSUM|CHECK|HELP)\b`)
	twoWordKinds = regexp.MustCompile(`^(CREATE|ALTER|DROP|RENAME|SET|SHOW|LOAD) `)
)

// refusal is the error for a statement that nobody takes. It quotes only keywords, since the rest may hold a password.
func refusal(text string) error {
	kind := firstWords(text, 2)
	remedy := "docs/clients.md and docs/sql.md list the statements that are"
	if aboutAccounts.MatchString(kind) {
		remedy = "accounts are the users of the topology file"
	}
	if !twoWordKinds.MatchString(kind) {
		kind = firstWords(text, 1)
	}
	return schema.ErrUnsupported.Errorf("this %s statement is not supported; %s", kind, remedy)
}
