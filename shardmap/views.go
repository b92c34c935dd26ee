package shardmap

import (
	"errors"
	"fmt"

	"kintsugi/schema"
)

// ViewRemedy says what to do about a shard's view that cannot be served.
const ViewRemedy = "query the tables behind it, or CREATE VIEW through the router; " +
	"if each of its rows comes from the rows of one shard, list it with {together: COLUMN}"

// CheckView refuses the placement of a shard's own view if the shards' results, taken as it says, may not be the
// view of all rows. A guess must follow from the view's definition. A declared placement stands unless that contradicts it.
// LayoutOf gives the trusted layout of a table, or nil for one that is not served.
func (p Placement) CheckView(view *schema.Table, layoutOf func(table string) *Layout) error {
	check := p.contradiction
	if p.Guess {
		check = p.unproven
	}
	if err := check(view, layoutOf); err != nil {
		return ErrDoubt.Errorf("view %s is computed by each shard from its own rows, and %v; %s", view.Name, err, ViewRemedy)
	}
	return nil
}

// AwaitingCopies is the layout of a view, which bars reads while the view depends on copies that are in doubt.
func (l *Layout) AwaitingCopies(view *schema.Table, layoutOf func(table string) *Layout) *Layout {
	if view.Definition == nil {
		return l
	}
	for _, name := range view.Definition.Reads {
		if source := layoutOf(name); source != nil && source.Spread == Replicated && source.InDoubt() {
			barred := l.inDoubt(source.Doubt.remedy)
			barred.Doubt.Barred = source.Refusal("each shard computes view " + view.Name + " from its own copy")
			return barred
		}
	}
	return l
}

// unproven accepts a view of copies, and one that gives rows for each row of one table by itself.
func (p Placement) unproven(view *schema.Table, layoutOf func(string) *Layout) error {
	d := view.Definition
	if d == nil || d.Hidden {
		return errors.New("its definition cannot be read, for which MySQL needs the SHOW VIEW privilege")
	}
	var parted []string
	for _, name := range d.Reads {
		switch source := layoutOf(name); {
		case source == nil:
			return fmt.Errorf("it reads %s, which has no placement", name)
		case source.Spread == Scattered, source.Spread.Keyed():
			parted = append(parted, name)
		}
	}
	switch {
	case len(parted) == 0 && (p.Spread == Replicated || p.Spread == Pinned):
		return nil
	case len(parted) == 0:
		return errors.New("each has all of the rows that it reads")
	case d.Groups:
		return fmt.Errorf("it aggregates or de-duplicates %s", parted[0])
	case d.Limits:
		return fmt.Errorf("it limits or ranks %s", parted[0])
	case len(parted) > 1:
		return fmt.Errorf("it joins %s and %s", parted[0], parted[1])
	case d.Nests:
		return fmt.Errorf("it has an outer join, a subquery, a union or a stored function beside %s", parted[0])
	case p.Spread == Replicated, p.Spread == Pinned:
		return fmt.Errorf("none has all of %s", parted[0])
	}
	return nil
}

// contradiction takes a shard key as the user's word that the view's rows are whole on each shard.
func (p Placement) contradiction(view *schema.Table, layoutOf func(string) *Layout) error {
	d := view.Definition
	if d == nil || p.Spread == Pinned {
		return nil
	}
	var parted []*Layout
	for _, name := range d.Reads {
		source := layoutOf(name)
		if source == nil || source.Spread == Replicated || len(source.Shards) == 1 {
			continue
		}
		if source.Doubt.guess {
			source = source.Stated() // Whoever declared the view has vouched for that much.
		}
		parted = append(parted, source)
	}
	switch {
	case p.Spread == Replicated && len(parted) > 0:
		return fmt.Errorf("none has all of %s", parted[0].table)
	case p.Spread == Replicated:
		return nil
	case d.Limits:
		return errors.New("it limits or ranks them")
	case p.Spread.Keyed() || len(p.Local) > 0:
		return nil
	case d.Groups && d.Hidden:
		return errors.New("it may aggregate them, which only the SHOW VIEW privilege would show")
	case d.Groups:
		return errors.New("it aggregates or de-duplicates them")
	}
	// A query that starts from copies may keep their rows, where one that starts from parts only looks them up.
	for i, name := range d.Reads {
		source := layoutOf(name)
		if d.Nests && len(parted) > 0 && (i == 0 || d.Unites) && source != nil && source.Spread == Replicated {
			return fmt.Errorf("its outer join, subquery or union may give rows of %s on each", name)
		}
	}
	for _, other := range parted[min(1, len(parted)):] {
		if d.Joins && !parted[0].mayJoinLocally(other) {
			return fmt.Errorf("it joins %s and %s, whose rows need not share a shard", parted[0].table, other.table)
		}
	}
	return nil
}

func (l *Layout) mayJoinLocally(other *Layout) bool {
	return l.Rule != "" && l.Rule == other.Rule || len(l.LocalIDs) > 0 && len(other.LocalIDs) > 0
}
