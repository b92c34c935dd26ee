package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"kintsugi/config"
	"kintsugi/rewrite"
)

// Draft is a topology for existing databases.
type Draft struct {
	// Text is the commented file. It holds no password.
	Text string
	// Variables names the environment variables that stand for the passwords.
	Variables []string
	Proposals []*Proposal
}

// NewDraft reads the databases, which become the shards s1, s2 and so on. Without a name, the database is called after them.
func NewDraft(ctx context.Context, urls []string, database string) (_ *Draft, err error) {
	scratch, err := os.MkdirTemp("", "kintsugi-init-")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()
	topology, err := config.Parse("", []byte(heading(urls, cmp.Or(database, "main"))), scratch)
	if err != nil {
		return nil, errors.New(place.ReplaceAllString(err.Error(), ""))
	}
	if slices.ContainsFunc(topology.Shards, func(s config.Shard) bool { return rewrite.Newest(s.Engine).Embedded }) {
		return nil, errors.New("an embedded shard has no tables to read yet; give mysql:// and postgres:// URLs")
	}
	d := &Draft{}
	if d.Proposals, err = propose(ctx, topology); err != nil {
		return nil, err
	}
	d.Text = heading(d.hidePasswords(urls), cmp.Or(database, commonName(topology.Shards))) + "\ntables:"
	for _, proposal := range d.Proposals {
		d.Text += "\n" + proposal.entry()
	}
	return d, nil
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
%s`, config.DefaultListen, config.DefaultHTTP, scalar(database), &shards)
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

// commonName is shop for the databases shop_1 and shop_2: the first one's name, without its number.
func commonName(shards []config.Shard) string {
	address, _ := url.Parse(shards[0].URL) // The topology has checked it.
	name := strings.Trim(address.Path, "/")
	if len(shards) == 1 {
		return name
	}
	return cmp.Or(strings.TrimRight(name, "0123456789_-"), name)
}

func (p *Proposal) entry() string {
	lines := comment(p.Reason)
	if p.Doubt != "" {
		lines += comment("CHECK: " + p.Doubt)
	}
	if p.Placement == nil {
		return lines + comment(p.Table)
	}
	spelled := *p.Placement
	spelled.Key = scalar(spelled.Key)
	if spelled.Group != "" {
		spelled.Group = scalar(spelled.Group)
	}
	spelled.Local = slices.Clone(spelled.Local)
	for i, name := range spelled.Local {
		spelled.Local[i] = scalar(name)
	}
	// A key of the file is never expanded.
	return lines + "  " + quoted(p.Table) + ": " + spelled.String() + "\n"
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

var plainWord = regexp.MustCompile(`^[A-Za-z_]\w*$`)

func quoted(name string) string {
	if plainWord.MatchString(name) && !strings.EqualFold(name, "null") {
		return name
	}
	return strconv.Quote(name)
}

// scalar spells a name as a value of the file.
func scalar(name string) string { return quoted(strings.ReplaceAll(name, "${", "$${")) }
