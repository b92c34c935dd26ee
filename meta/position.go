package meta

import "context"

// Position reads a pipeline's position, with the epoch of the lease that stored it. The epoch is 0 where there is none.
func (c *Conn) Position(ctx context.Context, name string) (position []byte, epoch int64, err error) {
	epoch, err = get(ctx, c, kindPosition, name, &position)
	return position, epoch, err
}

// LockPosition reads a position once no other transaction has its row, and keeps the row until this one ends.
func (c *Conn) LockPosition(ctx context.Context, name string) (position []byte, epoch int64, err error) {
	err = c.Exec(ctx, "UPDATE "+c.identifier(TableName)+" SET version = version WHERE kind = '"+kindPosition+"' AND name = "+c.quote(name))
	if err != nil {
		return nil, 0, err
	}
	return c.Position(ctx, name)
}

// PutPosition replaces a pipeline's position.
func (c *Conn) PutPosition(ctx context.Context, name string, epoch int64, position []byte) error {
	return put(ctx, c, kindPosition, name, epoch, position)
}

// PositionNames lists the pipelines whose positions the shard has.
func (c *Conn) PositionNames(ctx context.Context) (names []string, err error) {
	if found, err := c.HasMeta(ctx); !found {
		return nil, err
	}
	rows, err := c.Query(ctx, "SELECT name FROM "+c.identifier(TableName)+" WHERE kind = '"+kindPosition+"'", TextType)
	for _, row := range rows {
		names = append(names, row[0].Text())
	}
	return names, err
}
