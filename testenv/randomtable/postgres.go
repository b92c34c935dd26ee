package randomtable

const postgresSetup = `CREATE EXTENSION citext; CREATE EXTENSION hstore; CREATE EXTENSION ltree;
CREATE TYPE mood AS ENUM ('sad', 'it''s ok', 'Glad', '', '1'); CREATE TYPE pair AS (n int, word text);
CREATE DOMAIN price AS numeric(8,2); CREATE DOMAIN email AS citext;
CREATE COLLATION any_case (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
CREATE COLLATION any_accent (provider = icu, locale = 'en-US@colStrength=primary', deterministic = false);
CREATE COLLATION by_number (provider = icu, locale = 'und-u-kn', deterministic = false)`

const (
	postgresTexts = `'' | ' ' | 'a' | 'A' | 'a ' | 'ab' | 'B' | '10' | '9' | 'it''s' | 'a\b' | E'a\tb' | 'NULL' | 'é' | 'ß' | 'ss' | '中' | '😀'`
	anyCaseTexts  = `'' | 'ann' | 'Ann' | 'ANN' | 'ann ' | 'Bob' | 'e' | 'é' | 'É' | 'ж' | 'Ж'`
	postgresJSON  = `'null' | 'true' | '1' | '-1.50' | '1e2' | '"a"' | '[]' | '{}' | '[1, [2, null]]' | '{"bb":1,  "a": {"\u00e9": "\"\n😀"}}'`
	oddFloats     = "'NaN' | 'Infinity' | '-Infinity'"
	oddDates      = "'infinity' | '-infinity' | '10000-01-01' | '0044-03-15 BC'"
)

func (t Type) printed(expression string) Type {
	t.Printed = expression
	return t
}

// bytewise is a text type, which the router compares by its bytes.
func bytewise(declared, target, values string) Type {
	t := plain(declared, Text, values).into(target + " COLLATE utf8mb4_0900_bin")
	t.Collate = ` COLLATE "C"`
	return t
}

// foreign is a type that MySQL lacks, and that the router shows as PostgreSQL prints it.
func foreign(declared string, support Support, values string) Type {
	return plain(declared, Text, values).into("LONGTEXT").only(support)
}

var postgresTypes = []Type{
	plain("boolean", Exact, "true | false").printed("CAST(%s AS int)"),
	plain("smallint", Exact, "-32768 | 0 | 9 | 10 | 32767"),
	plain("integer", Exact, "-2147483648 | -1 | 0 | 2147483647"),
	plain("bigint", Exact, "-9223372036854775808 | 0 | 9007199254740992 | 9007199254740993 | 9223372036854775807"),
	plain("oid", Exact, "0 | 9 | 10 | 4294967295").into("BIGINT"),
	plain("numeric(10,2)", Exact, "-99999999.99 | -0.01 | 0 | 1 | 99999999.99").unfit("'NaN'"),
	plain("numeric(3,-2)", Exact, "-99900 | 0 | 1200").into("DECIMAL(5,0)"),
	plain("numeric(2,5)", Exact, "-0.00099 | 0 | 0.00012").into("DECIMAL(5,5)"),
	plain("numeric(60,4)", Exact, "-1.5 | 0 | 123456789012345678901234567890.0001").into("DECIMAL(38,4)").unfit("1e50"),
	plain("numeric", Exact, "-0.5 | 0 | 1 | 1.0 | 1.000 | 0.0000001 | 12345678901234567890.25").into("DECIMAL(38,7)").
		unfit(oddFloats + " | 1e60 | 1e-40"),
	plain("price", Exact, "-999999.99 | 0 | 0.1").into("DECIMAL(8,2)"),
	plain("money", Exact, "'-92233720368547758.08' | '0' | '-0.01' | '1234.5'").into("DECIMAL(19,2)").printed("CAST(%s AS numeric)"),
	plain("real", Single, "0 | 0.1 | -1.5 | 16777216 | 1.17549e-38 | 3.40282e30").into("FLOAT").unfit(oddFloats),
	plain("double precision", Double, "0 | 0.1 | -1.5 | 0.30000000000000004 | 1e15 | 1e-300 | 1e300").into("DOUBLE").unfit(oddFloats),

	bytewise("text", "LONGTEXT", postgresTexts+" | repeat('xy', 40000)"),
	bytewise("varchar(9)", "VARCHAR(9)", postgresTexts),
	bytewise("varchar", "LONGTEXT", postgresTexts),
	bytewise("char(5)", "CHAR(5)", postgresTexts).printed("%s"),
	bytewise(`text COLLATE "und-x-icu"`, "TEXT", postgresTexts),
	bytewise("name", "VARCHAR(63)", postgresTexts),
	foreign(`"char"`, Sorts, "'a' | 'B' | '1'"),
	foreign("citext", Sorts, anyCaseTexts),
	foreign("email", Sorts, anyCaseTexts),
	foreign("text COLLATE any_case", Sorts, anyCaseTexts),
	foreign("varchar(9) COLLATE any_accent", Sorts, anyCaseTexts+" | 'ß' | 'ss'"),
	foreign("text COLLATE by_number", OnlyShows, "'a1' | 'a01' | 'a9' | 'a10'"),
	plain("mood", Text, `'sad' | 'it''s ok' | 'Glad' | '' | '1'`).into("VARCHAR(9)"),
	plain("uuid", Text, "'00000000-0000-0000-0000-000000000000' | 'A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11' | 'a0eebc999c0b4ef8bb6d6bb9bd380a11' | "+
		"'{9fffffff-ffff-ffff-ffff-ffffffffffff}'").into("CHAR(36)"),
	plain("bytea", Bytes, `'' | '\x00' | '\x0000' | 'a' | 'A' | '\xff' | '\x5c27'`).into("LONGBLOB").printed("encode(%s, 'hex')"),
	plain("json", JSON, postgresJSON),
	plain("jsonb", JSON, postgresJSON).into("JSON"),

	plain("date", Temporal, "'0001-01-01' | '1582-10-10' | '1969-12-31' | '2024-02-29' | '9999-12-31'").unfit(oddDates),
	plain("timestamp", Temporal, "'0001-01-01' | '1969-12-31 23:59:59.5' | '2024-03-10 02:30:00' | '9999-12-31 23:59:59.999999'").
		into("DATETIME(6)").unfit(oddDates),
	plain("timestamp(0)", Temporal, "'1999-12-31 23:59:59' | '2000-01-01'").into("DATETIME"),
	plain("timestamptz", Temporal, "'1900-01-01 00:00:00+00' | '2024-06-01 12:00:00.25+00' | '2024-11-03 05:30:00+00' | '2100-01-01 00:00:00+00'").
		into("DATETIME(6)").printed("%s AT TIME ZONE 'UTC'").unfit(oddDates),
	plain("time", Temporal, "'00:00:00' | '09:00:00' | '23:59:59.999999' | '24:00:00'").into("TIME(6)"),
	plain("time(0)", Temporal, "'00:00:01' | '12:00:00'").into("TIME"),
	foreign("timetz", Equates, "'10:00+02' | '09:00+00' | '08:00+00' | '24:00-12'"),
	foreign("interval", OnlyShows, "'0' | '70 minutes' | '1 day' | '24 hours' | '1 mon' | '30 days' | '-1 year 2 days 00:00:00.5' | '1000 hours'"),

	foreign("inet", Equates, "'192.0.2.7' | '192.0.2.7/32' | '192.0.2.10' | '192.0.2.7/24' | '2001:DB8:0::1' | '::ffff:192.0.2.7' | '::192.0.2.7'"),
	foreign("cidr", Equates, "'192.0.2.0/24' | '192.0.2.7' | '9.0.0.0/8' | '2001:db8::/32'"),
	foreign("macaddr", Sorts, "'08:00:2b:01:02:03' | '08-00-2B-01-02-03' | 'ff:ff:ff:ff:ff:ff'"),
	foreign("macaddr8", Sorts, "'08:00:2b:01:02:03:04:05' | '00:00:00:00:00:00:00:0A'"),
	foreign("bit(4)", Sorts, "'0000' | '0101' | '1111'"),
	foreign("varbit", Sorts, "'' | '0' | '00' | '1' | '101010101'"),
	foreign("integer[]", Equates, "'{}' | '{9}' | '{10}' | '{1,NULL}' | '{{1,2},{3,4}}' | '[0:0]={9}'"),
	foreign("text[]", Equates, `'{}' | '{a}' | '{"a"}' | '{"a b","",NULL,"NULL"}'`),
	foreign("numeric[]", OnlyShows, "'{1.0}' | '{1.00}' | '{NaN}'"),
	foreign("int4range", Equates, "'empty' | '[1,10)' | '[1,9]' | '[9,)' | '[10,11)'"),
	foreign("numrange", OnlyShows, "'[1.0,2)' | '[1.00,2)' | '(,)'"),
	foreign("tstzrange", Equates, "'[2024-01-01 00:00+02,infinity)' | 'empty'"),
	foreign("datemultirange", Equates, "'{}' | '{[2024-01-01,2024-02-01)}'"),
	foreign("pair", OnlyShows, `'(9,a)' | '(10,"b c")' | '(,)'`),
	foreign("hstore", OnlyShows, `'' | 'a=>1, b=>NULL'`),
	foreign("ltree", Equates, "'' | 'a.b' | 'a_b' | 'a'"),
	foreign("tsvector", Equates, "'' | 'b a' | 'a:1 b'"),
	foreign("tsquery", OnlyShows, "'a & b' | '!a'"),
	foreign("jsonpath", OnlyShows, "'$.a' | '$[*] ? (@ > 1)'"),
	foreign("xml", OnlyShows, `'<a b="1">é</a>' | 'plain'`),
	foreign("point", OnlyShows, "'(0,0)' | '(-1.5,1e100)'"),
	foreign("box", OnlyShows, "'(1,2),(0,0)' | '(2,1),(0,0)'"),
	foreign("circle", OnlyShows, "'<(0,0),1>' | '<(5,5),1>'"),
	foreign("line", OnlyShows, "'{1,-1,0}' | '{2,-2,0}'"),
	foreign("lseg", OnlyShows, "'[(0,0),(1,1)]'"),
	foreign("path", OnlyShows, "'[(0,0),(1,1)]' | '((0,0),(2,2))'"),
	foreign("polygon", OnlyShows, "'((0,0),(1,1),(1,0))'"),
	foreign("pg_lsn", Equates, "'0/9' | '0/10' | 'A/0'"),
	foreign("xid8", Equates, "'9' | '10' | '18446744073709551615'"),
	foreign("tid", Equates, "'(9,1)' | '(10,1)'"),
	foreign("regtype", OnlyShows, "'int4' | 'text'"),
}
