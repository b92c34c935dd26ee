package session

import (
	"context"
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/router/parse"
	"kintsugi/schema"
)

// This file has the statements of a dump that concern what a MySQL server has and the router lacks.

// storedPrograms is the variable that says whether triggers, routines and events are refused or skipped.
const storedPrograms = "kintsugi_stored_programs"

// errNoGTIDs is a warning.
var errNoGTIDs = schema.ErrUnsupported.Errorf("gtid_purged is ignored, as the router keeps no binary log")

func (x *execution) storedProgram(ctx context.Context, program *parse.Program) error {
	if err := x.transactions.admitWrite(func() string { return program.Verb }); err != nil {
		return err
	}
	kind, skips := strings.ToLower(program.Kind), x.settings.value(storedPrograms).Text() == "skip"
	switch {
	case program.Verb == "DROP" && (program.IfExists || skips):
		x.warnings = append(x.warnings, noSuchProgram(program))
	case program.Verb == "DROP":
		return noSuchProgram(program)
	case skips:
		x.warnings = append(x.warnings, schema.ErrUnsupported.Errorf("%s %s is skipped, and will never run", kind, program.Name))
	default:
		return schema.ErrUnsupported.Errorf("%s %s is not supported, as stored programs cannot run here; "+
			"to skip each with a warning, SET %s = 'skip' first, as by mysql --init-command", kind, program.Name, storedPrograms)
	}
	return x.transactions.commit(ctx)
}

func noSuchProgram(program *parse.Program) error {
	code := schema.ErrDoesNotExist
	switch program.Kind {
	case "TRIGGER":
		code = schema.ErrNoSuchTrigger
	case "EVENT":
		code = schema.ErrNoSuchEvent
	}
	return code.Errorf("%s %s does not exist", program.Kind, program.Name)
}

// flush only commits, as in MySQL: the router has no logs or caches that a client could see.
func (x *execution) flush(ctx context.Context, flush *sqlparser.Flush) error {
	switch {
	case !x.account.admin():
		return schema.ErrPrivilegeNeeded.Errorf("Access denied; FLUSH takes an admin account")
	case flush.WithLock || flush.ForExport:
		return schema.ErrUnsupported.Errorf("FLUSH TABLES with a lock is not supported; " +
			"use LOCK TABLES ... READ, or START TRANSACTION WITH CONSISTENT SNAPSHOT")
	}
	return x.transactions.commit(ctx)
}
