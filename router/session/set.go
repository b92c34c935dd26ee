package session

import (
	"context"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/algebra"
	"kintsugi/router/parse"
	"kintsugi/schema"
)

// honoured are the variables that the router or the endpoint obeys, beside those of assignCharset.
var honoured = []string{
	"autocommit", "cte_max_recursion_depth", "group_concat_max_len", "kintsugi_cache", "kintsugi_join", "kintsugi_pushdown", "kintsugi_reduce",
	"max_execution_time", "net_read_timeout", "net_write_timeout", "wait_timeout", "sql_mode", "sql_safe_updates", "sql_select_limit",
	"time_zone", "transaction_isolation", "transaction_read_only", "kintsugi_embedded", "kintsugi_mirror", "kintsugi_replicas", "kintsugi_views", storedPrograms,
}

// harmless matches the variables that change no answer, which are kept and otherwise ignored.
// A variable that is neither honoured nor harmless cannot be changed.
var harmless = regexp.MustCompile(`^(innodb_|optimizer_|session_track_|binlog_|profiling|show_gipk|sql_log_|terminology_|` +
	`(foreign_key|unique)_checks$|sql_(notes|warnings|big_selects|buffer_result)$|big_tables$|max_join_size$|` +
	`information_schema_stats_expiry$|long_query_time$|max_error_count$|default_(tmp_)?storage_engine$)|` +
	`(_timeout|_buffer_size|_table_size)$`)

// set evaluates every right-hand side before it changes anything, as MySQL does.
func (x *execution) set(ctx context.Context, set *sqlparser.Set) error {
	current := &x.transactions.current
	next, nextTransaction := x.settings.clone(), current.characteristics
	assigned := map[string]*algebra.Const{}
	for _, item := range set.Exprs {
		name, scope := item.Var.Name.Lowered(), item.Var.Scope
		if scope == sqlparser.VariableScope {
			value, err := x.evaluate(ctx, item.Expr)
			if err != nil {
				return err
			}
			assigned[name] = asUserVariable(value, x.settings.Collation)
			continue
		}
		if scope == sqlparser.GlobalScope && name == "gtid_purged" && x.account.admin() {
			x.warnings = append(x.warnings, errNoGTIDs)
			continue
		}
		if scope != sqlparser.NoScope && scope != sqlparser.SessionScope && scope != sqlparser.NextTxScope {
			return schema.ErrUnsupported.Errorf("SET GLOBAL is not supported; set %s in each session", name)
		}
		value, err := x.settingValue(ctx, name, item.Expr)
		switch {
		case err != nil:
		case name == parse.NamedRole:
			return x.account.setRole(value.Value.Text())
		case scope != sqlparser.NextTxScope:
			err = next.assign(name, value)
		case current.open():
			err = schema.ErrInTransaction.Errorf("Transaction characteristics can't be changed while a transaction is in progress")
		default:
			err = nextTransaction.assign(x.settings.variables, name, value)
		}
		if err != nil {
			return err
		}
	}
	next.derive()
	current.characteristics = nextTransaction
	if next.Autocommit && !x.settings.Autocommit {
		if err := x.transactions.end(ctx, true); err != nil {
			return err
		}
	}
	maps.Copy(x.userVariables, assigned)
	x.settings = *next
	if !next.restores {
		x.restore.End()
	}
	return nil
}

// assign checks a value as it would be checked for the whole session.
func (c *characteristics) assign(variables map[string]variable, name string, value *algebra.Const) error {
	checked := newSettings(variables)
	if err := checked.assign(name, value); err != nil {
		return err
	}
	switch name {
	case "transaction_read_only":
		c.readOnly = new(checked.enabled(name))
	case "transaction_isolation":
		c.isolation = checked.value(name).Text()
	}
	return nil
}

// setRole takes NONE, DEFAULT and ALL, which all mean no role, as no account is granted one.
func (a *account) setRole(named string) error {
	if named == "" {
		return nil
	}
	return schema.ErrRoleNotGranted.Errorf("`%s`@`%%` is not granted to %s", named, a)
}

// hintable are the honoured variables that a SET_VAR hint can set.
var hintable = []string{
	"cte_max_recursion_depth", "group_concat_max_len", "kintsugi_cache", "kintsugi_join", "kintsugi_pushdown", "kintsugi_reduce",
	"max_execution_time", "sql_mode", "sql_select_limit", "time_zone", "kintsugi_embedded", "kintsugi_mirror", "kintsugi_replicas", "kintsugi_views",
}

// withHints adds the SET_VAR hints of a statement. Of two for one variable, the first counts.
func (s *settings) withHints(hints []parse.Setting) (*settings, error) {
	if hints == nil {
		return s, nil
	}
	next := s.clone()
	for _, hint := range slices.Backward(hints) {
		if harmless.MatchString(hint.Name) {
			continue
		}
		if !slices.Contains(hintable, hint.Name) {
			return nil, schema.ErrUnsupported.Errorf("SET_VAR(%s) is not supported; the hint can set %s",
				hint.Name, strings.Join(hintable, ", "))
		}
		value := systemConst(text(hint.Value))
		if n, err := strconv.ParseUint(hint.Value, 10, 64); err == nil {
			value = unsignedConst(n)
		}
		if err := next.assign(hint.Name, value); err != nil {
			return nil, err
		}
	}
	next.derive()
	return next, nil
}

// settingValue evaluates what is assigned to a system variable, where a bare word is a string.
func (x *execution) settingValue(ctx context.Context, name string, e sqlparser.Expr) (*algebra.Const, error) {
	switch e := e.(type) {
	case *sqlparser.Default:
		if name == "names" || name == "charset" {
			name = "character_set_client"
		}
		v, err := x.settings.lookup(name)
		return v.initial, err
	case *sqlparser.ColName:
		if e.Qualifier.IsEmpty() {
			return systemConst(text(e.Name.String())), nil
		}
	}
	return x.evaluate(ctx, e)
}

// asUserVariable converts a value to one of the few types that a user variable can have.
func asUserVariable(c *algebra.Const, connection schema.Collation) *algebra.Const {
	value, t := c.Value, schema.Type{Base: schema.BigInt, Unsigned: c.T.Unsigned}
	switch kind := c.T.Kind(); kind {
	case schema.KindNull:
		return unsetVariable()
	case schema.KindInt:
		if t.Unsigned && !value.IsNull() {
			value = schema.UintValue(value.Uint())
		}
	case schema.KindUint:
		t.Unsigned = true
	case schema.KindDecimal:
		t = schema.DecimalType(c.T.Length, c.T.Scale)
	case schema.KindFloat:
		t = schema.Type{Base: schema.Double}
	case schema.KindBytes:
		t = schema.Type{Base: schema.LongBlob}
	default:
		t = schema.Type{Base: schema.LongText, Collation: c.T.Collation}
		if kind == schema.KindJSON {
			t.Collation = schema.JSONCollation
		} else if kind.Temporal() {
			t.Collation = connection
		}
		if !value.IsNull() {
			value = text(schema.Format(value, c.T))
		}
	}
	return &algebra.Const{Value: value, T: t}
}

func (s *settings) assign(name string, given *algebra.Const) error {
	if handled, err := s.assignCharset(name, given.Value); handled {
		return err
	}
	v, err := s.lookup(name)
	switch {
	case err != nil:
		return err
	case v.IsReadOnly():
		return schema.ErrVariableScope.Errorf("Variable '%s' is a read only variable", name)
	case v.IsGlobalOnly():
		return schema.ErrGlobalVariable.Errorf("Variable '%s' is a GLOBAL variable, and those cannot be set", name)
	}
	value, err := v.convert(given)
	if err != nil {
		return err
	}
	if !slices.Contains(honoured, name) && !harmless.MatchString(name) && !strings.EqualFold(v.show(value), v.show(v.initial)) {
		return schema.ErrUnsupported.Errorf("%s = %s is not supported, because answers would not follow it; leave it at %s",
			name, v.show(value), v.show(v.initial))
	}
	s.changed[name] = value
	return nil
}

// convert checks a value against the variable's type, and gives it its proper spelling.
func (v variable) convert(given *algebra.Const) (*algebra.Const, error) {
	kind, spelled := given.Value.Kind(), schema.Format(given.Value, given.T)
	integer := kind == schema.KindInt || kind == schema.KindUint
	wrong := schema.ErrWrongValueForVariable.Errorf("Variable '%s' can't be set to the value of '%s'", v.Name, spelled)
	switch {
	case given == v.initial:
		return given, nil
	case v.isInteger() && !integer, v.isFlag() && kind.Numeric() && !integer:
		return nil, schema.ErrWrongTypeForVariable.Errorf("Incorrect argument type to variable '%s'", v.Name)
	case kind == schema.KindNull, kind == schema.KindInt && given.Value.Int() < 0:
		return nil, wrong
	case v.Name == "sql_mode":
		mode, err := normalizeSQLMode(when(spelled != "0", spelled))
		return v.constant(mode), err
	case v.Name == "time_zone":
		if spelled == "" {
			return nil, wrong
		}
		if _, err := schema.ParseZone(spelled); err != nil {
			return nil, err
		}
		if strings.EqualFold(spelled, "system") {
			return v.initial, nil
		}
		return v.constant(spelled), nil
	}
	var raw any = spelled
	switch {
	case integer && given.Value.Uint() > math.MaxInt64:
		raw = given.Value.Uint()
	case integer:
		raw = given.Value.Int()
	}
	converted, _, err := v.Type.Convert(context.Background(), raw)
	if err != nil {
		return nil, wrong
	}
	return v.constant(fmt.Sprint(converted)), nil
}
