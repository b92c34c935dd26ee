package session

import (
	"maps"
	"slices"
	"strings"
	"time"

	"kintsugi/algebra"
	"kintsugi/router/parse"
	"kintsugi/schema"
)

// settings are a session's system variables. SET changes a copy, so that it takes effect whole or not at all.
type settings struct {
	variables map[string]variable
	changed   map[string]*algebra.Const

	// The rest repeats, in a form that is quicker to read, the variables that every statement needs.
	Options
	mode      parse.Mode
	timeLimit time.Duration
	// unfollowed lists the modes in sql_mode that the router does not follow.
	unfollowed []string
	// spelled has the changed variables as one text, which is a part of the result cache's keys.
	spelled       string
	cachesResults bool
	// restores says that the checks are off which a dump turns off from its first line to its last.
	restores bool
}

// Options are the settings that the protocol follows.
type Options struct {
	// Client is the character set of statements, and Results that of answers. Collation is that of literals.
	Client, Results                        Encoding
	Collation                              schema.Collation
	Autocommit, NoBackslashEscapes         bool
	IdleTimeout, ReadTimeout, WriteTimeout time.Duration
}

func newSettings(variables map[string]variable) settings {
	return settings{variables: variables, changed: map[string]*algebra.Const{}}
}

func (s *settings) clone() *settings {
	next := *s
	next.changed = maps.Clone(s.changed)
	return &next
}

// derive must follow a change to the variables.
func (s *settings) derive() {
	s.mode = parse.ModeOf(s.value("sql_mode").Text())
	s.unfollowed = slices.DeleteFunc(slices.Clone(unfollowedModes), func(mode string) bool { return !s.hasMode(mode) })
	s.timeLimit = time.Duration(s.value("max_execution_time").Int()) * time.Millisecond
	s.Autocommit, s.NoBackslashEscapes = s.enabled("autocommit"), s.hasMode("NO_BACKSLASH_ESCAPES")
	s.IdleTimeout, s.ReadTimeout, s.WriteTimeout = s.seconds("wait_timeout"), s.seconds("net_read_timeout"), s.seconds("net_write_timeout")
	s.restores = !s.enabled("unique_checks") && !s.enabled("foreign_key_checks")
	s.spelled, s.cachesResults = s.spell(), strings.EqualFold(s.value("kintsugi_cache").Text(), "on")
}

func (s *settings) spell() string {
	var spelled []byte
	for _, name := range slices.Sorted(maps.Keys(s.changed)) {
		spelled = schema.AppendKey(append(spelled, name...), s.changed[name].Value, schema.BytewiseText)
	}
	return string(spelled)
}

func (s *settings) lookup(name string) (variable, error) {
	v, ok := s.variables[name]
	if !ok {
		return v, schema.ErrUnknownSystemVariable.Errorf("Unknown system variable '%s'", name)
	}
	return v, nil
}

func (s *settings) current(name string) *algebra.Const {
	if value, ok := s.changed[name]; ok {
		return value
	}
	return s.variables[name].initial
}

func (s *settings) value(name string) schema.Value { return s.current(name).Value }

func (s *settings) enabled(name string) bool { return s.value(name).Int() != 0 }

func (s *settings) seconds(name string) time.Duration {
	const year = 365 * 24 * 60 * 60
	return time.Duration(min(max(s.value(name).Uint(), 1), year)) * time.Second
}

func (s *settings) hasMode(mode string) bool {
	return strings.Contains(s.value("sql_mode").Text(), mode)
}

func (s *settings) storeText(name, value string) { s.changed[name] = systemConst(text(value)) }
