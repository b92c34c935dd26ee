package session

import (
	"fmt"
	"maps"
	"math"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dolthub/go-mysql-server/sql"
	"github.com/dolthub/go-mysql-server/sql/types"
	"github.com/dolthub/vitess/go/sqltypes"

	"kintsugi/algebra"
	"kintsugi/config"
	"kintsugi/schema"
)

// variable is a system variable: go-mysql-server's definition, and the value that a session starts with.
type variable struct {
	*sql.MysqlSystemVariable
	initial *algebra.Const
}

// notInMySQL matches go-mysql-server's variables that a stock MySQL 9.6 lacks.
var notInMySQL = regexp.MustCompile(`^(authentication_windows_|avoid_temporal|check_constraint|debug_sync|default_authentication|` +
	`disable_merge|dragnet|gtid_domain|gtid_seq|inmemory|internal_tmp_disk|join_complexity|lock_warnings|log_syslog|mecab|` +
	`metadata_locks|myisam_repair|mysql_native|named_pipe|ndbinfo|new$|old$|query_cache|regexp_buffer|shared_memory|show_external|` +
	`show_old|skip_parallel|sql_if_exists|strict_mysql|syseventlog|system_versioning|temptable_use|thread_pool|tx_|uptime|validate_)`)

// initialValues are MySQL 9.6's defaults, or facts about this server, where go-mysql-server has others.
var initialValues = map[string]string{
	"sql_mode":                 "ONLY_FULL_GROUP_BY,STRICT_TRANS_TABLES,NO_ZERO_IN_DATE,NO_ZERO_DATE,ERROR_FOR_DIVISION_BY_ZERO,NO_ENGINE_SUBSTITUTION",
	"character_set_client":     "utf8mb4",
	"character_set_connection": "utf8mb4",
	"character_set_database":   "utf8mb4",
	"character_set_results":    "utf8mb4",
	"character_set_server":     "utf8mb4",
	"character_set_system":     "utf8mb3",
	"collation_connection":     schema.DefaultCollation.String(),
	"collation_database":       schema.DefaultCollation.String(),
	"collation_server":         schema.DefaultCollation.String(),
	"sql_select_limit":         strconv.FormatUint(math.MaxUint64, 10),
	"max_prepared_stmt_count":  strconv.Itoa(maxPrepared),
	"time_zone":                "SYSTEM",
	"system_time_zone":         "UTC",
	"lc_time_names":            "en_US",
	"lc_messages":              "en_US",
	"version":                  Version,
	"version_comment":          "Kintsugi",
	"performance_schema":       "0",
	"secure_file_priv":         "NULL",
	"log_replica_updates":      "0",
	"log_slave_updates":        "0",
	"local_infile":             "1",
	"have_statement_timeout":   "1",
	"innodb_lock_wait_timeout": "50",
	"tls_version":              "TLSv1.2,TLSv1.3",
	"transaction_isolation":    "READ-COMMITTED",
	"log_bin":                  "0",
	"sql_log_bin":              "1",
}

func extraVariables() []*sql.MysqlSystemVariable {
	define := func(name string, scope sql.MysqlSVScopeType, t sql.Type, initial string) *sql.MysqlSystemVariable {
		return &sql.MysqlSystemVariable{Name: name, Scope: sql.GetMysqlScope(scope), Dynamic: true, Type: t, Default: initial}
	}
	choice := func(name string, values ...string) *sql.MysqlSystemVariable {
		return define(name, sql.SystemVariableScope_Both, types.NewSystemEnumType(name, values...), values[0])
	}
	counter := func(name string) *sql.MysqlSystemVariable {
		return define(name, sql.SystemVariableScope_Session, types.NewSystemUintType(name, 0, math.MaxUint64), "0")
	}
	flag := func(name string) *sql.MysqlSystemVariable {
		return define(name, sql.SystemVariableScope_Both, types.NewSystemBoolType(name), "0")
	}
	const defaultDatabase = "kintsugi_default_database"
	database := define(defaultDatabase, sql.SystemVariableScope_Global, types.NewSystemStringType(defaultDatabase), "")
	database.Dynamic = false
	return []*sql.MysqlSystemVariable{
		choice("kintsugi_cache", "on", "off"),
		database,
		choice("kintsugi_pushdown", "on", "off"),
		choice("kintsugi_views", "on", "off"),
		choice("kintsugi_join", "auto", "router", "broadcast", "shuffle", "sliced"),
		choice("kintsugi_mirror", "auto", "off", "only"),
		choice("kintsugi_embedded", "together", "apart"),
		choice("kintsugi_replicas", "on", "off"),
		choice("kintsugi_reduce", "auto", "off", "keys", "bloom"),
		choice(storedPrograms, "refuse", "skip"),
		counter("warning_count"), counter("error_count"), counter("identity"),
		choice("terminology_use_previous", "NONE", "BEFORE_8_0_26", "BEFORE_8_2_0"),
		flag("profiling"), flag("sql_generate_invisible_primary_key"), flag("show_gipk_in_create_table_and_information_schema"),
		define("optimizer_switch", sql.SystemVariableScope_Both, types.NewSystemStringType("optimizer_switch"), ""),
		define("sql_select_limit", sql.SystemVariableScope_Both, types.NewSystemUintType("sql_select_limit", 0, math.MaxUint64), ""),
	}
}

func newVariables(database string, addr *net.TCPAddr, limits config.Clients) map[string]variable {
	definitions := extraVariables()
	for name, v := range sql.SystemVariables.NewSessionMap() {
		if definition, ok := v.Var.(*sql.MysqlSystemVariable); ok && !notInMySQL.MatchString(name) {
			definitions = append(definitions, definition)
		}
	}
	initial := maps.Clone(initialValues)
	initial["port"], initial["bind_address"] = strconv.Itoa(addr.Port), addr.IP.String()
	if limits.Uncached {
		initial["kintsugi_cache"] = "off"
	}
	initial["kintsugi_default_database"] = database
	for name, n := range map[string]int{
		"max_allowed_packet": limits.MaxStatementMB << 20, "max_connections": limits.MaxConnections,
		"wait_timeout": int(limits.IdleTimeout.Seconds()), "interactive_timeout": int(limits.IdleTimeout.Seconds()),
		"net_read_timeout": int(limits.SlowClientTimeout.Seconds()), "net_write_timeout": int(limits.SlowClientTimeout.Seconds()),
	} {
		initial[name] = strconv.Itoa(n)
	}
	variables := map[string]variable{}
	for _, definition := range slices.Backward(definitions) {
		v := variable{MysqlSystemVariable: definition}
		value, ok := initial[v.Name]
		if !ok && v.Default != nil {
			value = fmt.Sprint(v.Default)
		}
		v.initial = v.constant(value)
		variables[v.Name] = v
	}
	return variables
}

func (v variable) sessionOnly() bool { return v.Scope.Type == sql.SystemVariableScope_Session }

func (v variable) isFlag() bool {
	_, ok := v.Type.(types.SystemBoolType)
	return ok
}

func (v variable) isInteger() bool { return !v.isFlag() && sqltypes.IsIntegral(v.Type.Type()) }

// constant types a valid value of the variable as MySQL does: most numbers are unsigned.
func (v variable) constant(value string) *algebra.Const {
	switch {
	case v.isFlag():
		return algebra.BoolConst(value == "1" || strings.EqualFold(value, "on") || value == "true")
	case v.isInteger():
		if n, err := strconv.ParseInt(value, 10, 64); err == nil && n < 0 {
			return algebra.IntConst(n)
		}
		n, _ := strconv.ParseUint(value, 10, 64)
		return unsignedConst(n)
	case sqltypes.IsFloat(v.Type.Type()):
		f, _ := strconv.ParseFloat(value, 64)
		return algebra.NewConst(schema.FloatValue(f), schema.Type{Base: schema.Double})
	}
	return systemConst(text(value))
}

// show spells a value as SHOW VARIABLES does.
func (v variable) show(value *algebra.Const) string {
	switch {
	case v.isFlag() && value.Value.Int() != 0:
		return "ON"
	case v.isFlag():
		return "OFF"
	}
	return string(schema.AppendFormat(nil, value.Value, value.T))
}
