package bind

import (
	"context"
	"reflect"
	"slices"

	"kintsugi/algebra"
	"kintsugi/schema"
)

// Inputs is what binding has read besides the statement's text, its parameters and the catalog.
type Inputs struct {
	// Unrepeatable says that the answer rests on the clock, on chance, or on a table that describes the server.
	Unrepeatable bool
	values       []sessionValue
}

// sessionValue is a variable, or a function that describes the session, with the value that it had.
type sessionValue struct {
	kind  valueKind
	name  string
	value *algebra.Const
}

type valueKind uint8

const (
	sessionVariable valueKind = iota
	globalVariable
	userVariable
	sessionInfo
)

func (v sessionValue) in(session Session) *algebra.Const {
	switch v.kind {
	case userVariable:
		return session.User(v.name)
	case sessionInfo:
		return session.Info(v.name)
	}
	value, _ := session.System(v.name, v.kind == globalVariable) // It is nil after a failure, and so differs.
	return value
}

// HoldIn reports whether a session has the values that were read.
func (i *Inputs) HoldIn(session Session) bool {
	return algebra.All(i.values, func(v sessionValue) bool { return reflect.DeepEqual(v.value, v.in(session)) })
}

// Values lists the values that were read.
func (i *Inputs) Values() []*algebra.Const {
	return algebra.Map(i.values, func(v sessionValue) *algebra.Const { return v.value })
}

func (i *Inputs) note(kind valueKind, name string, value *algebra.Const) *algebra.Const {
	isKnown := func(v sessionValue) bool { return v.kind == kind && v.name == name }
	if value != nil && !slices.ContainsFunc(i.values, isKnown) {
		i.values = append(i.values, sessionValue{kind, name, value})
	}
	return value
}

// notingSession adds all that is read from a session to the inputs.
type notingSession struct {
	Session
	inputs *Inputs
}

func (s notingSession) System(name string, global bool) (*algebra.Const, error) {
	kind := sessionVariable
	if global {
		kind = globalVariable
	}
	value, err := s.Session.System(name, global)
	return s.inputs.note(kind, name, value), err
}

func (s notingSession) User(name string) *algebra.Const {
	return s.inputs.note(userVariable, name, s.Session.User(name))
}

func (s notingSession) Info(name string) *algebra.Const {
	return s.inputs.note(sessionInfo, name, s.Session.Info(name))
}

func (s notingSession) SystemTable(ctx context.Context, database, name string) (*schema.Table, [][]schema.Value, error) {
	s.inputs.Unrepeatable = true
	return s.Session.SystemTable(ctx, database, name)
}
