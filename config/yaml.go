package config

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"kintsugi/shardmap"
)

type shape uint8

const (
	empty shape = iota
	scalar
	list
	mapping
)

// node is a YAML value. A scalar keeps its text as written, so 007 and 1.10 lose nothing.
type node struct {
	shardmap.Position
	shape   shape
	text    string
	items   []*node
	entries []entry
}

type entry struct{ key, value *node }

// maxNesting is well above what a topology needs. The YAML parser's time grows with its square.
const maxNesting = 32

func parseYAML(file string, raw []byte) (*node, error) {
	start := shardmap.Position{File: file, Line: 1, Column: 1}
	decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	if err != nil || !utf8.Valid(decoded) || slices.Contains(decoded, 0) {
		return nil, start.Errorf("the file is not UTF-8 text; save it as UTF-8")
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(decoded))
	c := converter{file: file, anchors: map[string]*node{}}
	tokens := rejoinTimes(lexer.Tokenize(text))
	if err := c.checkNesting(tokens); err != nil {
		return nil, err
	}
	parsed, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if err != nil {
		return nil, c.syntaxError(err, text)
	}
	documents := slices.DeleteFunc(parsed.Docs, func(d *ast.DocumentNode) bool {
		return d.Body == nil || d.Body.Type() == ast.DirectiveType
	})
	switch len(documents) {
	case 0:
		return nil, start.Errorf("the file is empty; a topology needs at least shards and database")
	case 1:
		return c.convert(documents[0].Body)
	}
	return nil, c.at(documents[1].Body.GetToken()).Errorf("a topology is one YAML document; remove the --- above this line")
}

var cutTime = regexp.MustCompile(`\d:\d`)

// rejoinTimes mends a bound such as 18:30:00, whose first colon the lexer takes for a key's inside {...}.
func rejoinTimes(tokens token.Tokens) (joined token.Tokens) {
	for i := 0; i < len(tokens); i++ {
		t := tokens[i]
		if i+2 < len(tokens) && tokens[i+1].Type == token.MappingValueType {
			before, after := t.Origin, tokens[i+2].Origin
			if cutTime.MatchString(before[max(len(before)-1, 0):] + ":" + after[:min(len(after), 1)]) {
				t = token.String(t.Value+":"+tokens[i+2].Value, before+":"+after, t.Position)
				i += 2
			}
		}
		joined.Add(t)
	}
	return joined
}

type converter struct {
	file    string
	anchors map[string]*node
}

func (c converter) at(t *token.Token) shardmap.Position {
	if t == nil {
		return shardmap.Position{File: c.file, Line: 1, Column: 1}
	}
	return shardmap.Position{File: c.file, Line: t.Position.Line, Column: t.Position.Column}
}

func (c converter) checkNesting(tokens token.Tokens) error {
	depth := 0
	for _, t := range tokens {
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			depth++
		case token.SequenceEndType, token.MappingEndType:
			depth--
		}
		if depth > maxNesting {
			return c.at(t).Errorf("more than %d brackets are open; close them", maxNesting)
		}
	}
	return nil
}

var (
	needsQuotes = regexp.MustCompile(`^[^"']*(\$\{|embedded:)`)
	bareStar    = regexp.MustCompile(`[\s\[]\*\s*($|[,\]}#])`)
	quotedText  = regexp.MustCompile(`escape character '.*'`)
)

// syntaxError leaves out the parser's excerpt of the file, which may hold a password.
func (c converter) syntaxError(err error, text string) error {
	var syntax yaml.Error
	if !errors.As(err, &syntax) {
		return c.at(nil).Errorf("the file is not valid YAML")
	}
	at := c.at(syntax.GetToken())
	lines := strings.Split(text, "\n")
	line := lines[min(max(at.Line, 1), len(lines))-1]
	remedy := "check the indentation, quotes and brackets here and just above"
	switch {
	case strings.HasPrefix(strings.TrimLeft(line, " "), "\t"):
		remedy = "indent with spaces, not tabs"
	case strings.ContainsAny(line, "\u00a0\u202f\u3000"):
		remedy = "this line holds a no-break or wide space, as pasted text may; retype its spaces"
	case strings.HasPrefix(line, "```"):
		remedy = "remove the lines of ``` that came with the pasted text"
	case strings.Contains(line, `\`):
		remedy = "put a value that holds a backslash in single quotes"
	case bareStar.MatchString(line):
		remedy = "put a value that starts with * in quotes"
	case needsQuotes.MatchString(line):
		remedy = `put a value that holds ${...} or ends in a colon in "quotes"`
	}
	return at.Errorf("not valid YAML: %s; %s", quotedText.ReplaceAllString(syntax.GetMessage(), "escape"), remedy)
}

func (c converter) convert(source ast.Node) (*node, error) {
	n := &node{Position: c.at(source.GetToken())}
	switch source := source.(type) {
	case *ast.NullNode:
	case *ast.AnchorNode:
		value, err := c.convert(source.Value)
		c.anchors[source.Name.GetToken().Value] = value
		return value, err
	case *ast.AliasNode:
		if value := c.anchors[source.Value.GetToken().Value]; value != nil {
			return value, nil
		}
		return nil, n.Errorf("no anchor above has this name; put a value that starts with * in quotes")
	case *ast.TagNode:
		if source.Start.Value != string(token.StringTag) {
			return nil, n.Errorf("YAML tags are not supported; put a value that starts with ! in quotes")
		}
		return c.convert(source.Value)
	case *ast.LiteralNode:
		n.shape, n.text = scalar, strings.TrimSuffix(source.Value.Value, "\n")
	case *ast.SequenceNode:
		n.shape = list
		for _, value := range source.Values {
			item, err := c.convert(value)
			if err != nil {
				return nil, err
			}
			n.items = append(n.items, item)
		}
	case *ast.MappingNode:
		return n, c.fillMapping(n, source)
	case ast.ScalarNode:
		n.shape, n.text = scalar, source.GetToken().Value
	default:
		return nil, n.Errorf("this form of YAML is not supported; write key: value")
	}
	return n, nil
}

func (c converter) fillMapping(n *node, source *ast.MappingNode) error {
	n.shape = mapping
	for _, pair := range source.Values {
		key, err := c.convert(pair.Key)
		if err != nil {
			return err
		}
		if key.shape != scalar || pair.Key.IsMergeKey() {
			return key.Errorf("a key must be a plain name; merges with << are not supported")
		}
		value, err := c.convert(pair.Value)
		if err != nil {
			return err
		}
		if value.shape == empty {
			value = &node{Position: key.Position}
		}
		n.entries = append(n.entries, entry{key, value})
	}
	if !source.IsFlowStyle && len(n.entries) > 0 {
		n.Position = n.entries[0].key.Position
	}
	return nil
}
