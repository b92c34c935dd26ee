package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"kintsugi/config"
	"kintsugi/rewrite"
	"kintsugi/shardmap"
)

// Draft is a topology for existing databases.
type Draft struct {
	// Text is the commented file. It holds no password.
	Text string
	// Variables names the environment variables that stand for the passwords.
	Variables []string
	Proposals []*Proposal
}

// NewDraft reads the databases, which become the shards s1, s2 and so on. Without a name, the default database is called after them.
func NewDraft(ctx context.Context, urls []string, database string) (_ *Draft, err error) {
	scratch, err := os.MkdirTemp("", "kintsugi-init-")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()
	urls, families, err := expandFamilies(urls)
	if err != nil {
		return nil, err
	}
	topology, err := config.Parse("", []byte(heading(urls, cmp.Or(database, "main"))), scratch)
	if err != nil {
		return nil, errors.New(place.ReplaceAllString(err.Error(), ""))
	}
	if slices.ContainsFunc(topology.Shards, func(s config.Shard) bool { return rewrite.Newest(s.Engine).Embedded }) {
		return nil, errors.New("an embedded shard has no tables to read yet; give mysql:// and postgres:// URLs")
	}
	e := &estate{topology: topology, families: families, defaultName: database}
	if err := e.read(ctx); err != nil {
		return nil, err
	}
	d := &Draft{Proposals: e.proposals}
	d.Text = heading(d.hidePasswords(urls), e.defaultName) + e.describe()
	return d, nil
}

// familyURL matches a MySQL URL whose database has a range of numbers.
var familyURL = regexp.MustCompile(`^(\s*(?i:mysql)://[^/?]*/)([^/?]*\{\d+\.\.\d+\}[^/?]*)(\?.*)?$`)

// expandFamilies points each such URL at its first database, and lists all of its databases.
func expandFamilies(given []string) (urls []string, families [][]string, err error) {
	urls, families = slices.Clone(given), make([][]string, len(given))
	for i, address := range given {
		match := familyURL.FindStringSubmatch(address)
		if match == nil {
			continue
		}
		if families[i], err = shardmap.Expand(match[2]); err != nil {
			return nil, nil, fmt.Errorf("database %s: %w", match[2], err)
		}
		urls[i] = match[1] + families[i][0] + match[3]
	}
	return urls, families, nil
}

const warehouseEntry = `  - {name: w1, url: "embedded:"}

# The warehouse holds the catalog and all that is made through the router, so the other shards need only SELECT.
# An embedded one is a file in ./data, which one router at a time can open. For several routers, give w1 a server's URL.
warehouse: [w1]
`

// describe goes on from the heading's list of shards.
func (e *estate) describe() string {
	var out strings.Builder
	if !e.hasCatalog {
		out.WriteString(warehouseEntry)
	}
	out.WriteString("\ntables:\n" + e.entries("", ""))
	if len(e.databases) > 1 {
		out.WriteString("\ndatabases:\n")
	}
	for _, database := range e.databases[1:] {
		if note := e.notes[database.Name]; note != "" {
			out.WriteString(comment("CHECK: " + note))
		}
		fmt.Fprintf(&out, "  %s:\n    shards: [%s]\n", config.SpellValue(database.Name), strings.Join(database.Shards, ", "))
		if database.Schema != "" {
			fmt.Fprintf(&out, "    schema: %s\n", config.SpellValue(database.Schema))
		}
		out.WriteString("    tables:\n" + e.entries(database.Name, "    "))
	}
	return out.String()
}

// entries lists the proposals for a database's tables, with a blank line between two.
func (e *estate) entries(database, indent string) string {
	var entries []string
	for _, proposal := range e.proposals {
		if proposal.Database != database {
			continue
		}
		var entry strings.Builder
		for line := range strings.Lines(proposal.entry()) {
			entry.WriteString(indent + line)
		}
		entries = append(entries, entry.String())
	}
	return strings.Join(entries, "\n")
}

// place is the line and column in a file that the user has not seen.
var place = regexp.MustCompile(`^:\d+:\d+: `)

func heading(urls []string, database string) string {
	var shards strings.Builder
	for i, address := range urls {
		fmt.Fprintf(&shards, "  - {name: s%d, url: %q}\n", i+1, address)
	}
	return fmt.Sprintf(`# Written by kintsugi init, from the rows as they were then.
# The router relies on no placement that is marked as a guess. Correct those that the application does not keep to.
# Then kintsugi check --confirm tests them all, and removes the marks.
version: 1
listen: %s
http: %s
database: %s

# Without users, the router takes root with no password, on loopback only.
# users:
#   - {name: root, password: "${ROOT_PASSWORD}", role: admin}

# The order of the shards is part of every modulo and range placement.
shards:
%s`, config.DefaultListen, config.DefaultHTTP, config.SpellValue(database), &shards)
}

// password finds what stands for the password in a URL, after the user or among the options.
var password = regexp.MustCompile(`^(\s*\w+://[^:/?]*:)([^/?]+)(@)|([?&](?:ssl)?password=)([^&]+)()`)

// hidePasswords puts a variable for each password that is not one already. Equal passwords share theirs.
func (d *Draft) hidePasswords(urls []string) (hidden []string) {
	variables := map[string]string{}
	for i, address := range urls {
		hidden = append(hidden, password.ReplaceAllStringFunc(address, func(match string) string {
			parts := password.FindStringSubmatch(match)
			secret := parts[2] + parts[5]
			if onlyVariable.MatchString(secret) {
				return match
			}
			if variables[secret] == "" {
				name := fmt.Sprintf("S%d_PASSWORD", i+1)
				for slices.Contains(d.Variables, name) {
					name += "_2"
				}
				variables[secret], d.Variables = name, append(d.Variables, name)
			}
			return parts[1] + parts[4] + "${" + variables[secret] + "}" + parts[3]
		}))
	}
	return hidden
}

var onlyVariable = regexp.MustCompile(`^\$\{\w+\}$`)

func (p *Proposal) entry() string {
	lines := comment(p.Reason)
	if p.Doubt != "" {
		lines += comment("CHECK: " + p.Doubt)
	}
	if p.Placement == nil {
		return lines + comment(p.Table)
	}
	return lines + "  " + config.SpellKey(p.Table) + ": " + config.SpellPlacement(*p.Placement) + "\n"
}

// comment wraps a text, and keeps the names and values in it from ending the comment.
func comment(text string) (lines string) {
	const width = 110
	line := ""
	for word := range strings.FieldsSeq(text) {
		if line != "" && len(line)+len(word) > width {
			lines, line = lines+"  #"+line+"\n", ""
		}
		line += " " + strings.Map(func(r rune) rune {
			if !strconv.IsPrint(r) {
				return '?'
			}
			return r
		}, word)
	}
	if line != "" {
		lines += "  #" + line + "\n"
	}
	return lines
}
