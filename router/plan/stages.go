package plan

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"kintsugi/algebra"
	"kintsugi/algebra/functions"
	"kintsugi/rewrite"
	"kintsugi/router/normalize"
)

var gathered = algebra.Exchange{Limit: algebra.NoLimit}

// newStage ends a fragment with an exchange. Rows that only pass the router do not go through its engine.
func newStage(o option, exchange algebra.Exchange) *algebra.Stage {
	if from := soleSource(o.rel); from != nil && o.place.distribution == onRouter {
		stage := *from
		exchange.Order, exchange.Offset, exchange.Limit = from.Exchange.Order, from.Exchange.Offset, from.Exchange.Limit
		stage.Exchange = exchange
		return &stage
	}
	root := o.rel
	if len(root.Columns()) == 0 {
		root = normalize.Simplify(algebra.WithItems(root, algebra.NewItem("one", algebra.IntConst(1))))
	}
	anyOne := o.place.distribution == copies && len(o.place.shards) > 1
	return &algebra.Stage{Root: root, Shards: o.place.shards, AnyOne: anyOne, Exchange: exchange, Rows: o.rows}
}

// soleSource returns the stage that a tree only receives, perhaps dropping columns. It returns nil for any other tree,
// and for a stage that other trees read too.
func soleSource(r algebra.Rel) *algebra.Stage {
	if project, ok := r.(*algebra.Project); ok && algebra.All(project.Items, algebra.Item.Passes) {
		return soleSource(project.Input)
	}
	if received, ok := r.(*algebra.Receive); ok && received.From.Loop == nil && slices.Equal(received.Cols, received.From.Root.Columns()) {
		return received.From
	}
	return nil
}

func receive(stage *algebra.Stage) *algebra.Receive {
	return &algebra.Receive{From: stage, Cols: stage.Root.Columns()}
}

func (p *planner) gather(o option) option {
	if o.place.distribution == onRouter {
		return o
	}
	total := o.cost.plus(p.gatherCost(p.volumeOf(o), o.place))
	return option{rel: receive(newStage(o, gathered)), cost: total, rows: o.rows, grouped: o.grouped}
}

// cheapestToGather is the option that is cheapest with its rows brought to the router.
func (p *planner) cheapestToGather(options []option) option {
	if len(options) == 1 {
		return options[0]
	}
	return cheapest(options, func(o option) cost { return o.cost.plus(p.sendCost(p.volumeOf(o), o.place)) })
}

func (p *planner) atRouter(options []option) option { return p.gather(p.cheapestToGather(options)) }

// cheapestStage gathers exactly these columns.
func (p *planner) cheapestStage(options []option, columns []*algebra.Column) *algebra.Stage {
	o := p.cheapestToGather(options)
	o.rel = algebra.Only(o.rel, columns)
	if stage := newStage(o, gathered); len(columns) == 0 || slices.Equal(stage.Root.Columns(), columns) {
		return stage
	}
	return &algebra.Stage{Root: o.rel, Exchange: gathered, Rows: o.rows}
}

// result makes the last stage. It has at least these columns.
func (p *planner) result(r algebra.Rel, columns []*algebra.Column) *algebra.Stage {
	if values, ok := r.(*algebra.Values); ok {
		return newStage(option{rel: values, rows: float64(len(values.Rows))}, gathered)
	}
	o := p.cheapestToGather(p.options(r))
	o.rel = algebra.Only(o.rel, algebra.Reads(algebra.AsExprs(columns)...))
	return newStage(o, gathered)
}

// inOrder lists each of some stages after all that it needs.
func inOrder(ends ...*algebra.Stage) (stages []*algebra.Stage) {
	seen := map[*algebra.Stage]bool{}
	var visit func(*algebra.Stage)
	visit = func(stage *algebra.Stage) {
		if !seen[stage] {
			seen[stage] = true
			for _, source := range stage.Sources() {
				visit(source)
			}
			stages = append(stages, stage)
		}
	}
	for _, end := range ends {
		visit(end)
	}
	return stages
}

// finish puts the stages in order, names their exchanges and prints them.
func (p *planner) finish(checks []*algebra.Stage, last *algebra.Stage) ([]*algebra.Stage, error) {
	if p.InSlices {
		sliceJoins(inOrder(last))
	}
	stages := inOrder(append(checks, last)...)
	prefix := exchangePrefix(stages)
	p.askForJSONTypes(stages)
	for i, stage := range stages {
		if isKept(stage) {
			continue
		}
		if stage != last {
			stage.Exchange.Name = prefix + strconv.Itoa(p.exchangeNames+i+1)
		}
		p.chooseLeadingTable(stage)
		if err := p.print(stage); err != nil {
			return nil, err
		}
	}
	return stages, nil
}

// askForJSONTypes marks the stages whose documents may be stored, or reach a later stage that compares or converts them.
func (p *planner) askForJSONTypes(stages []*algebra.Stage) {
	needed := !p.ForClient
	for i, stage := range slices.Backward(stages) {
		if !isKept(stage) {
			stage.TypedJSON = needed
		}
		if !needed && i > 0 {
			needed = functions.ReadsJSONTypes(stage.Root) || stage.Loop != nil
		}
	}
}

var exchangeName = regexp.MustCompile(`^(?i)x+\d+$`)

// exchangePrefix picks the x of x1, x2 and so on, repeated until no table of the query has such a name.
func exchangePrefix(stages []*algebra.Stage) string {
	length := 1
	for _, stage := range stages[min(1, len(stages)):] {
		algebra.ContainsRel(stage.Root, func(r algebra.Rel) bool {
			if scan, ok := r.(*algebra.Scan); ok && exchangeName.MatchString(scan.Table.Name) {
				length = max(length, len(scan.Table.Name))
			}
			return false
		})
	}
	return strings.Repeat("x", length)
}

func (p *planner) print(stage *algebra.Stage) (err error) {
	if _, known := stage.Root.(*algebra.Values); known {
		return nil
	}
	err = printStage(stage, p.Dialects)
	if loop := stage.Loop; loop != nil && err == nil {
		loop.Previous.Exchange.Name = stage.Exchange.Name + "_last"
		loop.Fragment, err = rewrite.AtRouter(loop.Step)
	}
	return err
}

// printStage prints a stage in the dialect of each of its shards, or of the router.
func printStage(stage *algebra.Stage, dialects []*rewrite.Dialect) (err error) {
	stage.Root = pruneParts(stage.Root)
	stage.Fragments = map[string]algebra.Fragment{}
	if len(stage.Shards) == 0 {
		stage.Fragments[rewrite.DuckDB.Name], err = rewrite.AtRouter(stage.Root)
		return err
	}
	for _, shard := range stage.Shards {
		dialect := dialects[shard]
		if _, printed := stage.Fragments[dialect.Name]; printed {
			continue
		}
		stage.Fragments[dialect.Name], err = dialect.OnShard(stage.Root, stage.TypedJSON)
		if err != nil {
			return err
		}
	}
	return nil
}
