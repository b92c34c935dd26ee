package functions

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"kintsugi/schema"
)

type legKind uint8

const (
	memberLeg     legKind = iota // .name
	cellLeg                      // [1]
	rangeLeg                     // [1 to 2]
	allMembersLeg                // .*
	allCellsLeg                  // [*]
	descentLeg                   // **
)

// pathLeg is one step of a JSON path.
type pathLeg struct {
	kind legKind
	// key is a member's name, and label the same as a document prints it.
	key, label string
	// A negative index counts from the end: -1 is last.
	first, last int
}

// jsonPath is a path after its $.
type jsonPath []pathLeg

var jsonPaths memo[string, jsonPath]

func parsePath(text string) (jsonPath, error) {
	return jsonPaths.get(text, len(text), func() (jsonPath, error) {
		p := &pathParser{text: text}
		path, ok := p.path()
		if !ok {
			return nil, schema.ErrInvalidJSONPath.Errorf("Invalid JSON path expression. The error is around character position %d.", p.at)
		}
		return path, nil
	})
}

// parseSinglePath reads a path that may match one value at most.
func parseSinglePath(text string) (jsonPath, error) {
	path, err := parsePath(text)
	if err == nil && path.plural() {
		err = schema.ErrJSONPathWildcard.Errorf(
			"In this situation, path expressions may not contain the * and ** tokens or an array range.")
	}
	return path, err
}

type pathParser struct {
	text string
	at   int
}

func (p *pathParser) skipSpace() bool {
	before := p.at
	p.at = len(p.text) - len(strings.TrimLeft(p.text[p.at:], whitespace))
	return p.at > before
}

func (p *pathParser) take(word string) bool {
	found := strings.HasPrefix(p.text[p.at:], word)
	if found {
		p.at += len(word)
	}
	return found
}

// expect moves past the next character, whether or not it is the right one.
func (p *pathParser) expect(character string) bool {
	found := p.take(character)
	if !found {
		p.at = min(p.at+1, len(p.text))
	}
	return found
}

func (p *pathParser) path() (path jsonPath, ok bool) {
	if p.skipSpace(); !p.expect("$") {
		return nil, false
	}
	for p.skipSpace(); p.at < len(p.text); p.skipSpace() {
		leg, ok := pathLeg{kind: descentLeg}, false
		switch {
		case p.take("["):
			leg, ok = p.cells()
		case p.take("."):
			leg, ok = p.member()
		case p.take("*"):
			ok = p.expect("*") && !strings.HasPrefix(p.text[p.at:], "*")
		}
		if !ok {
			return nil, false
		}
		path = append(path, leg)
	}
	return path, len(path) == 0 || path[len(path)-1].kind != descentLeg
}

func (p *pathParser) cells() (leg pathLeg, ok bool) {
	if p.skipSpace(); p.take("*") {
		p.skipSpace()
		return pathLeg{kind: allCellsLeg, last: -1}, p.expect("]")
	}
	if leg.first, ok = p.index(); !ok {
		return leg, false
	}
	leg.kind, leg.last = cellLeg, leg.first
	if p.skipSpace() && p.take("to") {
		if leg.kind = rangeLeg; !p.skipSpace() {
			return leg, false
		}
		if leg.last, ok = p.index(); !ok || leg.first > leg.last && (leg.first < 0) == (leg.last < 0) {
			return leg, false
		}
		p.skipSpace()
	}
	return leg, p.expect("]")
}

func (p *pathParser) index() (int, bool) {
	fromEnd := p.take("last")
	if end := p.at; fromEnd {
		if p.skipSpace(); !p.take("-") {
			p.at = end
			return -1, true
		}
		p.skipSpace()
	}
	end := afterDigits(p.text, p.at)
	n, err := strconv.ParseUint(p.text[p.at:end], 10, 32)
	if err != nil {
		return 0, false
	}
	if p.at = end; fromEnd {
		return -1 - int(n), true
	}
	return int(n), true
}

// identifier matches the names that a path may hold without quotes.
var identifier = regexp.MustCompile(`^[\pL\p{Nl}$_][\pL\p{Nl}$_\x{300}-\x{36f}\p{Nd}\p{Pc}\x{200c}\x{200d}]*$`)

func (p *pathParser) member() (pathLeg, bool) {
	if p.skipSpace(); p.take("*") {
		return pathLeg{kind: allMembersLeg}, true
	}
	rest := p.text[p.at:]
	quoted, end := strings.HasPrefix(rest, `"`), strings.IndexAny(rest+".", ".[*"+whitespace)
	written := `"` + rest[:end] + `"`
	if quoted {
		end = schema.JSONStringEnd(rest, 0)
		written = rest[:end]
	}
	p.at += end
	name, err := schema.ParseDocument(written)
	if err != nil || !quoted && !identifier.MatchString(name.Text) {
		return pathLeg{}, false
	}
	return pathLeg{key: name.Text, label: string(name.Append(nil))}, true
}

// plural reports whether the path may match several values.
func (path jsonPath) plural() bool {
	return slices.ContainsFunc(path, func(leg pathLeg) bool { return leg.kind > cellLeg })
}

// position places an index in an array of n elements. The result may lie outside it.
func position(index, n int) int {
	if index < 0 {
		return n + index
	}
	return index
}

func (leg pathLeg) span(n int) (from, to int) {
	from, to = max(position(leg.first, n), 0), min(position(leg.last, n)+1, n)
	return min(from, max(to, 0)), max(to, 0)
}

// wraps reports whether the leg matches a value that is no array, by reading it as an array of one.
func (leg pathLeg) wraps() bool {
	from, to := leg.span(1)
	return (leg.kind == cellLeg || leg.kind == rangeLeg) && from < to
}

// find lists the matches, each once, in MySQL's order.
func (path jsonPath) find(d *schema.Document) []*schema.Document { return path.walk(d, true) }

func (path jsonPath) walk(d *schema.Document, wrap bool) []*schema.Document {
	found := []*schema.Document{d}
	var seen map[*schema.Document]bool
	for _, leg := range path {
		if leg.kind == descentLeg || seen != nil {
			seen = map[*schema.Document]bool{}
		}
		var next []*schema.Document
		for _, parent := range found {
			leg.visit(parent, wrap, func(match *schema.Document) bool {
				if seen[match] {
					return false
				}
				if next = append(next, match); seen != nil {
					seen[match] = true
				}
				return true
			})
		}
		found = next
	}
	return found
}

// visit gives the leg's matches to add, which reports whether one is new.
func (leg pathLeg) visit(d *schema.Document, wrap bool, add func(*schema.Document) bool) {
	var matches []*schema.Document
	switch {
	case leg.kind == descentLeg:
		if add(d) {
			for _, item := range d.Items {
				leg.visit(item, wrap, add)
			}
		}
	case leg.kind == memberLeg:
		if member := d.Member(leg.key); member != nil {
			add(member)
		}
	case leg.kind == allMembersLeg:
		if d.Type == schema.JSONObject {
			matches = d.Items
		}
	case d.Type == schema.JSONArray:
		from, to := leg.span(len(d.Items))
		matches = d.Items[from:to]
	case wrap && leg.wraps():
		add(d)
	}
	for _, match := range matches {
		add(match)
	}
}

// matches lists the matches in a printed document. One that names a single value is found without taking the document apart.
func (path jsonPath) matches(printed string) ([]string, error) {
	if path.plural() {
		d, err := schema.JSONValue(printed).Document()
		if err != nil {
			return nil, err
		}
		var all []string
		for _, match := range path.find(d) {
			all = append(all, string(match.Append(nil)))
		}
		return all, nil
	}
	if match := path.pick(printed); match != "" {
		return []string{match}, nil
	}
	return nil, nil
}

// pick gives the one match of a path that is not plural, or "".
func (path jsonPath) pick(printed string) string {
	for _, leg := range path {
		parent, wanted := printed, leg.first
		switch printed = ""; {
		case parent == "":
		case leg.kind == memberLeg && parent[0] == '{':
			for item := range printedItems(parent) {
				if value, found := strings.CutPrefix(item, leg.label); found {
					printed = strings.TrimLeft(value, ": ")
					break
				}
			}
		case leg.kind == cellLeg && parent[0] == '[':
			if wanted < 0 {
				wanted += printedLengthOf(parent)
			}
			for item := range printedItems(parent) {
				if wanted--; wanted == -1 {
					printed = item
					break
				}
			}
		case leg.wraps():
			printed = parent
		}
	}
	return printed
}
