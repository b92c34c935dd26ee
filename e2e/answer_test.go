package e2e

import (
	"context"
	"slices"

	"kintsugi/verify"
)

type row = verify.Row

// answer is a result or an error, with its rows at hand.
type answer struct {
	whole *verify.Answer
	names []string
	kinds []string
	rows  []row
	err   error
}

func answerOf(a *verify.Answer) *answer {
	return &answer{whole: a, names: a.Names, kinds: a.Kinds, rows: slices.Collect(a.Rows()), err: a.Err}
}

func (a *answer) errorNumber() int { return a.whole.ErrorNumber() }

func (c client) askWhole(query string, args ...any) *verify.Answer {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	return verify.Ask(ctx, c.db, query, args...)
}

func (c client) ask(query string, args ...any) *answer { return answerOf(c.askWhole(query, args...)) }
