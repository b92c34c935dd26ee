package meta

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"strconv"
	"strings"

	"kintsugi/rewrite"
	"kintsugi/schema"
)

// LockTimedOut is the error of a wait for a lock that took too long.
func LockTimedOut[Text ~string](name Text) error {
	return schema.ErrLockTimeout.Errorf("Lock wait timeout exceeded; try restarting transaction: another connection is using %s", name)
}

// lockNumber stands for a name among a server's advisory locks. It is above 1.
func lockNumber(name schema.Name) int64 {
	sum := sha256.Sum256([]byte(ReservedPrefix + string(name)))
	return int64(binary.BigEndian.Uint64(sum[:])>>1) | 2
}

// Lock takes the lock of a name for as long as the connection is in use.
func (c *Conn) Lock(ctx context.Context, name schema.Name, wait bool) error {
	locks := c.Shard.Dialect().Locks
	if wait {
		return c.TakeLock(ctx, locks.Await, name)
	}
	return c.TakeLock(ctx, locks.Try, name)
}

// TakeLock runs a lock's statement, and sees to it that the connection's locks end when it is released.
func (c *Conn) TakeLock(ctx context.Context, statement rewrite.LockCall, name schema.Name) error {
	if statement.OutlastsTransaction {
		c.backend.BeforeRelease(c.Shard.Dialect().Locks.FreeAll)
	}
	done, err := c.CallLock(ctx, statement, name)
	if err == nil && !done {
		return errors.Join(context.Cause(ctx), LockTimedOut(strings.TrimPrefix(string(name), ReservedPrefix)))
	}
	return err
}

// CallLock reports whether the call has succeeded. One that the engine has no need of always does.
func (c *Conn) CallLock(ctx context.Context, call rewrite.LockCall, name schema.Name) (bool, error) {
	if call.SQL == "" {
		return true, nil
	}
	rows, err := c.Query(ctx, "SELECT "+call.On(strconv.FormatInt(lockNumber(name), 10)), NumberType)
	return err == nil && rows[0][0].Int() == 1, err
}
