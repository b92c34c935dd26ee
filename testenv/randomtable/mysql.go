package randomtable

import "strings"

// literals splits a list that has " | " between its members.
func literals(list string) []string { return strings.Split(list, " | ") }

// plain is a type that the router can create as it is declared.
func plain(declared string, class Class, values string) Type {
	return Type{Declared: declared, Target: declared, Class: class, Values: literals(values)}
}

func (t Type) into(target string) Type {
	t.Target = target
	return t
}

func (t Type) unfit(values string) Type {
	t.Unfit = literals(values)
	return t
}

func (t Type) only(support Support) Type {
	t.Support = support
	return t
}

const (
	asciiTexts  = `'' | ' ' | 'a' | 'A' | 'a ' | 'ab' | '10' | '9' | 'it''s' | 'a\\b' | 'a\tb' | 'NULL'`
	latinTexts  = asciiTexts + ` | 'é' | 'E' | 'ß' | 'ss' | '€'`
	basicTexts  = latinTexts + ` | 'Ж' | 'ж' | '中'`
	mysqlTexts  = basicTexts + ` | '😀' | '😁'`
	mysqlBytes  = `'' | 0x00 | 0x0000 | 'a' | 'A' | 'a ' | 0x6100 | 0xFF | 0xC3A9 | 0x5C27`
	mysqlPoints = `POINT(0, 0) | POINT(-1.5, 1e100)`
	mysqlJSON   = `'null' | 'true' | '1' | '-1.5' | '18446744073709551615' | '"a"' | '"A"' | '""' | '[]' | '{}' | '[1, [2, null]]' | ` +
		`'{"bb": 1, "a": {"é": "\\"\\n😀"}}'`
)

var mysqlTypes = []Type{
	plain("TINYINT", Exact, "-128 | -1 | 0 | 1 | 127"),
	plain("TINYINT(1)", Exact, "0 | 1 | 2 | -1"),
	plain("TINYINT UNSIGNED", Exact, "0 | 1 | 128 | 255"),
	plain("SMALLINT", Exact, "-32768 | 0 | 9 | 10 | 32767"),
	plain("SMALLINT UNSIGNED", Exact, "0 | 32768 | 65535"),
	plain("MEDIUMINT", Exact, "-8388608 | -1 | 0 | 8388607"),
	plain("MEDIUMINT UNSIGNED", Exact, "0 | 8388608 | 16777215"),
	plain("INT", Exact, "-2147483648 | -1 | 0 | 2147483647"),
	plain("INT UNSIGNED", Exact, "0 | 2147483648 | 4294967295"),
	plain("BIGINT", Exact, "-9223372036854775808 | 0 | 9007199254740992 | 9007199254740993 | 9223372036854775807"),
	plain("BIGINT UNSIGNED", Exact, "0 | 9223372036854775808 | 18446744073709551614 | 18446744073709551615"),
	plain("INT(5) ZEROFILL", Exact, "0 | 7 | 2134 | 1234567").into("INT UNSIGNED"),
	plain("BIT(1)", Exact, "0 | 1"),
	plain("BIT(13)", Exact, "0 | 1 | 256 | 8191"),
	plain("BIT(64)", Exact, "0 | 0x8000000000000000 | 0xFFFFFFFFFFFFFFFF"),
	plain("YEAR", Exact, "0 | 1901 | 1999 | 2024 | 2155"),
	plain("DECIMAL(10,2)", Exact, "-99999999.99 | -0.01 | 0 | 0.1 | 1 | 99999999.99"),
	plain("DECIMAL(5,5)", Exact, "-0.99999 | 0 | 0.00001"),
	plain("DECIMAL(9,0) UNSIGNED", Exact, "0 | 1 | 999999999").into("DECIMAL(9,0)"),
	plain("DECIMAL(6,2) ZEROFILL", Exact, "0 | 1.5 | 9999.99").into("DECIMAL(6,2)"),
	plain("DECIMAL(36,10)", Exact, "-99999999999999999999999999.9999999999 | 0 | 0.0000000001 | 12345678901234567890.0123456789"),
	plain("DECIMAL(65,30)", Exact, "0 | -1.5 | 0.000000000000000000000000000001").into("DECIMAL(38,30)").
		unfit("99999999999999999999999999999999999"),
	plain("FLOAT", Single, "0 | 0.1 | -1.5 | 16777216 | 1.17549e-38 | 3.40282e30"),
	plain("FLOAT(7,2)", Single, "0 | 5.3 | -0.07 | 9999.99").into("FLOAT"),
	plain("DOUBLE", Double, "0 | 0.1 | -1.5 | 0.30000000000000004 | 1e15 | 1e-300 | 1e300"),
	plain("DOUBLE(8,3) ZEROFILL", Double, "0 | 0.001 | 1.5 | 99999.999").into("DOUBLE"),
	plain("DOUBLE(10,2)", Double, "0 | 0.1 | 0.2 | -99999999.99").into("DOUBLE"),

	plain("CHAR(5)", Text, mysqlTexts),
	plain("CHAR(0)", Text, "''").into("CHAR(1)"),
	plain("VARCHAR(300)", Text, mysqlTexts+" | REPEAT('é', 300)"),
	plain("VARCHAR(9) COLLATE utf8mb4_bin", Text, mysqlTexts),
	plain("VARCHAR(9) COLLATE utf8mb4_0900_bin", Text, mysqlTexts),
	plain("VARCHAR(9) COLLATE utf8mb4_0900_as_cs", Text, mysqlTexts),
	plain("VARCHAR(9) COLLATE utf8mb4_general_ci", Text, mysqlTexts),
	plain("VARCHAR(9) COLLATE utf8mb4_unicode_ci", Text, mysqlTexts),
	plain("VARCHAR(9) COLLATE utf8mb4_unicode_520_ci", Text, mysqlTexts),
	plain("VARCHAR(9) CHARACTER SET utf8mb3", Text, basicTexts),
	plain("VARCHAR(9) CHARACTER SET latin1", Text, latinTexts),
	plain("CHAR(9) COLLATE latin1_german2_ci", Text, latinTexts),
	plain("VARCHAR(9) CHARACTER SET ascii", Text, asciiTexts),
	plain("TINYTEXT", Text, mysqlTexts),
	plain("TEXT", Text, mysqlTexts),
	plain("MEDIUMTEXT CHARACTER SET latin1", Text, latinTexts),
	plain("LONGTEXT", Text, mysqlTexts+" | REPEAT('xy', 40000)"),
	plain(`ENUM('z', 'a', '', '1', 'it''s', 'é,\\')`, Text, `'z' | 'a' | '' | '1' | 'it''s' | 'é,\\'`),
	plain("ENUM('small', 'große') CHARACTER SET latin1", Text, "'small' | 'große'"),
	plain("SET('z', 'a', 'é')", Text, "'' | 'z' | 'a' | 'a,z' | 'z,a,é'"),
	plain("JSON", JSON, mysqlJSON),

	plain("BINARY(3)", Bytes, mysqlBytes),
	plain("VARBINARY(9)", Bytes, mysqlBytes),
	plain("TINYBLOB", Bytes, mysqlBytes),
	plain("BLOB", Bytes, mysqlBytes),
	plain("MEDIUMBLOB", Bytes, mysqlBytes),
	plain("LONGBLOB", Bytes, mysqlBytes+" | REPEAT(0x00FF, 40000)"),
	plain("POINT", Bytes, mysqlPoints).into("LONGBLOB"),
	plain("GEOMETRY", Bytes, mysqlPoints+" | LINESTRING(POINT(0, 0), POINT(1, 1))").into("LONGBLOB"),
	plain("VECTOR(2)", Bytes, "TO_VECTOR('[1, 2]') | TO_VECTOR('[-0.5]')").into("LONGBLOB"),

	plain("DATE", Temporal, "'0001-01-01' | '1000-01-01' | '1582-10-10' | '1969-12-31' | '2024-02-29' | '9999-12-31'").
		unfit("'0000-00-00' | '2024-00-00' | '2024-02-00'"),
	plain("DATETIME", Temporal, "'1000-01-01' | '1969-12-31 23:59:59' | '2024-03-10 02:30:00' | '9999-12-31 23:59:59'").
		unfit("'0000-00-00 00:00:00' | '0000-00-00 10:00:00' | '2024-02-00 10:00:00'"),
	plain("DATETIME(6)", Temporal, "'1969-12-31 23:59:59.5' | '2024-02-29' | '2024-02-29 00:00:00.000001' | '9999-12-31 23:59:59.999999'"),
	plain("TIMESTAMP", Temporal, "'1970-01-01 00:00:01' | '2024-11-03 05:30:00' | '2038-01-19 03:14:07'").unfit("'0000-00-00 00:00:00'"),
	plain("TIMESTAMP(3)", Temporal, "'1970-01-01 00:00:01.001' | '2024-03-10 02:30:00.5' | '2038-01-19 03:14:07.999'"),
	plain("TIME", Temporal, "'-838:59:59' | '-00:00:01' | '00:00:00' | '09:00:00' | '24:00:00' | '838:59:59'"),
	plain("TIME(2)", Temporal, "'-838:59:58.01' | '-00:00:00.01' | '00:00:00' | '100:00:00.5'"),
	plain("TIME(6)", Temporal, "'-01:00:00.000001' | '-00:00:00.999999' | '23:59:59.999999'"),
}
