package backends

import "context"

type labelKey struct{}

// Labelled makes each statement that a server gets under the context start with a comment that holds an id of letters, digits and dashes.
func Labelled(ctx context.Context, id string) context.Context {
	return context.WithValue(ctx, labelKey{}, id)
}

func (c *conn) labelled(ctx context.Context, sql string) string {
	if id, ok := ctx.Value(labelKey{}).(string); ok && !c.dialect.Embedded {
		return "/* kintsugi " + id + " */ " + sql
	}
	return sql
}
