package config

import (
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
)

// fields reads a mapping whose keys are among the known ones, in any letter case.
func (n *node) fields(what string, known ...string) (map[string]*node, error) {
	if n.shape != mapping {
		return nil, n.Errorf("%s must be a mapping of key: value; its keys are %s", what, strings.Join(known, ", "))
	}
	found := map[string]*node{}
	for _, e := range n.entries {
		name := strings.ReplaceAll(strings.ToLower(e.key.text), "-", "_")
		switch isKnown := slices.Contains(known, name); {
		case !isKnown && (e.value.shape == empty || !plainName.MatchString(name)):
			// This may be a piece of a password, cut off at a comma, so it is not repeated.
			return nil, e.key.Errorf("%s: this is none of the keys %s; "+
				"put a space after a key's colon, and quote a value that holds a comma",
				what, strings.Join(known, ", "))
		case !isKnown:
			return nil, e.key.Errorf("%s: unknown key %q; the keys are %s", what, e.key.text, strings.Join(known, ", "))
		case found[name] != nil:
			return nil, e.key.Errorf("%s: %s is given on line %d already; keep one", what, name, found[name].Line)
		}
		found[name] = e.value
	}
	return found, nil
}

// named reads an optional mapping whose keys are the user's own names.
func (n *node) named(what, example string) ([]entry, error) {
	if n == nil || n.shape == empty {
		return nil, nil
	}
	if n.shape != mapping {
		return nil, n.Errorf("%s must be a mapping, such as %s", what, example)
	}
	lines := map[string]int{}
	for _, e := range n.entries {
		name := strings.ToLower(e.key.text)
		if line, seen := lines[name]; seen {
			return nil, e.key.Errorf("%s: %s is given on line %d already; keep one", what, e.key.text, line)
		}
		lines[name] = e.key.Line
	}
	return n.entries, nil
}

// list reads an optional list.
func (n *node) list(what, example string) ([]*node, error) {
	if n == nil || n.shape == empty {
		return nil, nil
	}
	if n.shape != list {
		return nil, n.Errorf("%s must be a list, such as %s", what, example)
	}
	return n.items, nil
}

// word reads a value that must not be empty.
func (n *node) word(what string) (string, error) {
	text, err := n.expand(what, verbatim)
	if text = strings.TrimSpace(text); err == nil && text == "" {
		return "", n.Errorf("%s is empty; give it a value", what)
	}
	return text, err
}

// flag reads an optional boolean.
func (n *node) flag(what string) (bool, error) {
	if n == nil {
		return false, nil
	}
	text, err := n.word(what)
	if err != nil {
		return false, err
	}
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		return true, nil
	case "false", "no", "off":
		return false, nil
	}
	return false, n.Errorf("%s must be true or false", what)
}

var (
	plainName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,62}$`)
	reference = regexp.MustCompile(`\$\$\{|\$\{(?:([A-Za-z_]\w*)(:-[^}]*)?\})?`)
	ipv6Host  = regexp.MustCompile(`^\[[0-9A-Fa-f:.]+\](:\d+)?$`)
)

// expand reads a scalar, and replaces ${NAME}, ${NAME:-default} and $${. It runs after parsing,
// so no variable can change the file's structure. Escape fits a value to the text before it.
func (n *node) expand(what string, escape func(before, value string) string) (string, error) {
	switch n.shape {
	case empty:
		return "", n.Errorf("%s has no value; give it one, in quotes if it starts with a sign such as # or &", what)
	case list, mapping:
		return "", n.Errorf("%s must be a single value; put it in quotes if it holds brackets or a colon", what)
	}
	var out strings.Builder
	done := 0
	for _, match := range reference.FindAllStringSubmatchIndex(n.text, -1) {
		out.WriteString(n.text[done:match[0]])
		done = match[1]
		if n.text[match[0]:done] == "$${" {
			out.WriteString("${")
			continue
		}
		if match[2] < 0 {
			return "", n.Errorf("%s: write a variable as ${NAME} or ${NAME:-default}, and a literal ${ as $${", what)
		}
		name := n.text[match[2]:match[3]]
		value, set := os.LookupEnv(name)
		if hasDefault := match[4] >= 0; hasDefault && value == "" {
			value = n.text[match[4]+len(":-") : match[5]]
		} else if !set {
			return "", n.Errorf("%s: the environment variable %s is not set; export it, or write ${%[2]s:-default}", what, name)
		}
		out.WriteString(escape(out.String(), value))
	}
	return out.String() + n.text[done:], nil
}

func verbatim(_, value string) string { return value }

// withinURL keeps a value from being read as more than the part of the URL where it stands.
// One that opens the URL is a URL itself, and colons stay so that host:port works.
func withinURL(before, value string) string {
	startsHost := strings.HasSuffix(before, "@") || strings.HasSuffix(before, "//")
	if !strings.Contains(before, "://") || startsHost && ipv6Host.MatchString(value) {
		return value
	}
	return strings.NewReplacer("+", "%20", "%3A", ":").Replace(url.QueryEscape(value))
}
