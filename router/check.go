package router

import (
	"context"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/algebra"
	"kintsugi/audit"
	"kintsugi/schema"
)

var checkColumns = []string{"level", "subject", "message"}

const checkProcedure = "kintsugi_check"

var errOtherTopology = schema.ErrArguments.Errorf("this router has other shards or tables; send it SIGHUP to have it read its topology again")

// check answers CALL kintsugi_check(). Its optional argument is the fingerprint of the topology that the caller means.
func (s *statement) check(ctx context.Context) (*Result, error) {
	node := s.Parsed.AST.(*sqlparser.CallProc)
	for _, argument := range node.Params {
		fingerprint, err := s.evaluate(ctx, argument)
		if err != nil {
			return nil, err
		}
		if fingerprint.Value.Text() != s.store.Topology().Fingerprint() {
			return nil, errOtherTopology
		}
	}
	findings, err := audit.Check(ctx, s.store.Topology(), s.cluster, s.store)
	if err != nil {
		return nil, err
	}
	return textResult(checkColumns, algebra.Map(findings, func(f audit.Finding) []string {
		if clientOf(s.Session).Reader {
			f.Message = f.Redacted
		}
		return []string{string(f.Level), f.Subject, f.Message}
	})), nil
}
