package parse

// respeller edits a statement into one that Vitess's grammar reads as MySQL reads the original.
// What the grammar would drop goes into the Parsed.
type respeller struct {
	*source
	parsed *Parsed
	// levels has the state of the statement, and of each parenthesis that is open.
	levels []level
	// pastFirstSelect says that the statement has had a SELECT outside any subquery.
	pastFirstSelect bool
	// restore, where set, puts the tree right after a rule has disguised the statement.
	restore func()
	// err is set by a rule that refuses the statement.
	err error
}

// level is what the rules know about the text within one pair of parentheses.
type level struct {
	// inClause says that a clause with expressions has begun, so that a query in parentheses is a subquery.
	inClause bool
	// isSubquery says that the parentheses do more than group the statement's own query.
	isSubquery bool
	// openJoins lists the joins that an ON or a USING may still belong to, and lastJoin is the latest of any kind.
	openJoins []int
	lastJoin  int
	// intervalEnd is where the last INTERVAL n unit + ... ends.
	intervalEnd int
	// inSelect says that a SELECT has begun, here or around these parentheses. hasWindows says that it has a WINDOW clause.
	inSelect, hasWindows bool
	// inOrderBy says that the latest list to follow a BY is one of sort keys.
	inOrderBy bool
	// lastOpened is the latest parenthesis of this level, and lastCall the word before the latest one that is no WITHIN GROUP.
	lastOpened, lastCall int
}

// rule edits the tokens around the one at i, if they need it.
type rule func(r *respeller, i int)

// rules gives the rule that a word or a sign sets off.
var rules = map[string]rule{
	// query.go
	"select":    (*respeller).selectBlock,
	"table":     (*respeller).tableQuery,
	"(":         (*respeller).parenthesizedQuery,
	"intersect": (*respeller).setOperation,
	"except":    (*respeller).setOperation,
	"update":    (*respeller).startClause,
	"delete":    (*respeller).startClause,
	"window":    (*respeller).namedWindows,
	"for":       (*respeller).lockingClause,
	":=":        (*respeller).strayAssignment,

	// outcome.go
	"into": (*respeller).into,

	// refuse.go
	"_ucs2":    (*respeller).wideIntroducer,
	"_utf16":   (*respeller).wideIntroducer,
	"_utf16le": (*respeller).wideIntroducer,
	"_utf32":   (*respeller).wideIntroducer,

	// join.go
	"join":          (*respeller).join,
	"straight_join": (*respeller).join,
	"on":            (*respeller).joinCondition,
	"using":         (*respeller).joinCondition,

	// expression.go
	"{":          (*respeller).odbcEscape,
	"||":         (*respeller).pipes,
	"!":          (*respeller).doubledNot,
	"extract":    (*respeller).extract,
	"error":      (*respeller).onError,
	"^":          (*respeller).tightOperand,
	"like":       (*respeller).like,
	"sounds":     (*respeller).soundsLike,
	"member":     (*respeller).memberOf,
	"interval":   (*respeller).interval,
	"default":    (*respeller).defaultOfColumn,
	"all":        (*respeller).aggregateOfAll,
	"grouping":   (*respeller).plainFunction,
	"mid":        (*respeller).mid,
	"get_format": (*respeller).getFormat,
	"separator":  (*respeller).separator,

	// types.go
	"cast":      (*respeller).cast,
	"convert":   (*respeller).cast,
	"returning": (*respeller).returning,
	"columns":   (*respeller).jsonTableColumns,
	"char":      (*respeller).charSet,

	// names.go
	"as":   (*respeller).emptyAlias,
	"from": (*respeller).quotedDual,

	// analytic_tables.go
	"full":        (*respeller).full,
	"tablesample": (*respeller).tableSample,

	// analytic_clauses.go
	"group":   (*respeller).groupBy,
	"qualify": (*respeller).qualify,
	"by":      (*respeller).by,
	"nulls":   (*respeller).nulls,

	// analytic_calls.go
	"filter":                (*respeller).filter,
	"date_trunc":            (*respeller).dateTrunc,
	"median":                (*respeller).addedAggregate,
	"percentile_cont":       (*respeller).addedAggregate,
	"percentile_disc":       (*respeller).addedAggregate,
	"corr":                  (*respeller).addedAggregate,
	"covar_pop":             (*respeller).addedAggregate,
	"covar_samp":            (*respeller).addedAggregate,
	"approx_count_distinct": (*respeller).addedAggregate,
	"approx_percentile":     (*respeller).addedAggregate,
}

// respell applies the rule for the kind of statement, and then those of each word that is left.
func (r *respeller) respell() error {
	r.levels = []level{{}}
	if r.isAny(0, "insert", "replace", "update", "delete") {
		r.hints(0)
	}
	r.statement()
	for i := 0; i < len(r.tokens) && r.err == nil; i++ {
		word := r.word(i)
		if apply := rules[word]; apply != nil && !r.isReplaced(i) {
			apply(r, i)
		}
		if (plainNames[word] || functionNames[word]) && !r.isReplaced(i) {
			r.unreservedWord(i)
		}
		switch word {
		case "(", "{":
			r.open(i)
		case ")", "}":
			r.levels = r.levels[:len(r.levels)-1]
		}
	}
	return r.err
}

// open enters the parenthesis at i.
func (r *respeller) open(i int) {
	outer := r.level()
	outer.lastOpened = i
	if !r.is(i-2, "within", "group") {
		outer.lastCall = i - 1
	}
	r.levels = append(r.levels, level{inClause: r.is(i-1, "group_concat"), isSubquery: !r.groupsQuery(i), inSelect: outer.inSelect})
}

func (r *respeller) level() *level { return &r.levels[len(r.levels)-1] }
