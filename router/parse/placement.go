package parse

import (
	"regexp"
	"strings"
)

// A placement stands in a comment for a version that no MySQL or MariaDB has. Servers skip such a comment,
// and unlike a plain one, no client strips it.
var placementComment = regexp.MustCompile(`(?is)^/\*!999999\s+PLACEMENT\b(.*)\*/$`)

// PlacementComment wraps a placement, which must hold no end of a comment.
func PlacementComment(placement string) string { return "/*!999999 PLACEMENT " + placement + " */" }

// Placements gives the text of each of the statement's placement comments.
func (p *Parsed) Placements() (placements []string) {
	if p.source == nil {
		return nil
	}
	for _, hidden := range p.source.hidden {
		if match := placementComment.FindStringSubmatch(p.source.sql[hidden.start:hidden.end]); match != nil {
			placements = append(placements, strings.TrimSpace(match[1]))
		}
	}
	return placements
}
