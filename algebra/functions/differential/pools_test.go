package differential

func init() {
	values("tiny", "TINYINT", "0", "1", "-1", "7", "127", "-128")
	values("int", "INT", "0", "1", "-1", "2", "-7", "15", "250", "2147483647", "-2147483648")
	values("uint", "INT UNSIGNED", "0", "1", "25", "4294967295")
	values("big", "BIGINT", "0", "-1", "3", "-15", "9007199254740993", "9223372036854775807", "-9223372036854775808")
	values("ubig", "BIGINT UNSIGNED", "0", "1", "15", "9223372036854775808", "18446744073709551615")
	values("money", "DECIMAL(12,2)", "0.00", "0.01", "1.00", "-0.50", "2.50", "-2.55", "3.00", "1234.45", "9999999999.99", "-9999999999.99")
	values("rate", "DECIMAL(5,5)", "0.00000", "0.00001", "0.50000", "-0.33335", "0.99999")
	values("wide", "DECIMAL(30,10)", "0.0000000000", "0.0000000005", "-1.5000000000", "7.0000000000", "12345678901234567890.0123456789", "-99999999999999999999.9999999999")
	values("huge", "DECIMAL(38,0)", "0", "3", "-25", "18446744073709551616", "99999999999999999999999999999999999999")
	values("double", "DOUBLE", "0e0", "1e0", "-1e0", "0.5e0", "2.5e0", "-3.5e0", "0.1e0", "1234.5678e0", "1e15", "1e19", "-1e300", "1e-300")
	values("float", "FLOAT", "0e0", "0.1e0", "-2.5e0", "16777216e0", "3e38")
	values("numeral", "VARCHAR(30)", "''", "'0'", "'1'", "'-7'", "' 2.5 '", "'1e2'", "'12abc'", "'abc'", "'.5'", "'9007199254740993'", "'18446744073709551616'")
	values("word", "VARCHAR(20)", "''", "'a'", "'A'", "'á'", "'a '", "'b'", "'Straße'", "'strasse'", "'10'", "'😀'")
	values("rawword", "VARBINARY(20)", "_binary''", "_binary'a'", "_binary'A'", "_binary'10'", "_binary'b '")
	values("choice", "ENUM('b','a','10')", "'b'", "'a'", "'10'")
	values("year", "YEAR", "1901", "1999", "2024", "2155")
	values("bits", "BIT(10)", "0", "1", "65", "1023")
	values("date", "DATE", "DATE'2024-02-29'", "DATE'2023-01-31'", "DATE'2023-12-31'", "DATE'2021-01-03'", "DATE'2024-12-30'", "DATE'1970-01-01'",
		"DATE'1969-12-31'", "DATE'1900-03-01'", "DATE'1000-01-01'", "DATE'9999-12-31'")
	values("datetime", "DATETIME", "TIMESTAMP'2024-02-29 00:00:00'", "TIMESTAMP'2023-01-31 23:59:59'", "TIMESTAMP'2024-03-31 02:30:00'",
		"TIMESTAMP'2023-10-29 02:30:00'", "TIMESTAMP'1969-12-31 12:05:09'", "TIMESTAMP'1000-01-01 00:00:00'", "TIMESTAMP'9999-12-31 23:59:59'")
	values("instant", "DATETIME(6)", "TIMESTAMP'2024-02-29 00:00:00.000000'", "TIMESTAMP'2023-12-31 23:59:59.500000'", "TIMESTAMP'1969-07-20 20:17:40.000001'",
		"TIMESTAMP'2038-01-19 03:14:08.123456'", "TIMESTAMP'9999-12-31 23:59:59.999999'")
	values("stamp", "TIMESTAMP(3)", "TIMESTAMP'1970-01-01 00:00:01.000'", "TIMESTAMP'2023-10-29 00:30:00.250'", "TIMESTAMP'2023-10-29 01:30:00.000'",
		"TIMESTAMP'2024-02-29 23:30:00.999'", "TIMESTAMP'2038-01-19 03:14:07.000'")
	values("time", "TIME", "TIME'00:00:00'", "TIME'12:05:09'", "TIME'23:59:59'", "TIME'-01:30:00'", "TIME'100:00:01'", "TIME'838:59:59'", "TIME'-838:59:59'")
	values("span", "TIME(6)", "TIME'00:00:00.000001'", "TIME'-00:00:00.500000'", "TIME'23:59:59.999999'", "TIME'-25:10:10.123456'")
	values("datetext", "VARCHAR(40)", "'2024-02-29'", "'2023-01-31 23:59:59'", "'2023-1-5 1:2:3.25'", "'20231231'", "'99/12/31'", "'2023-02-30'",
		"'12:05:09'", "'2024-02-29x'", "'abc'", "''")
	values("datenumber", "BIGINT", "20240229", "20230131235959", "991231", "120509", "20230230", "-1")

	union("integer", "int", "uint", "big", "ubig")
	union("decimal", "money", "rate", "wide", "huge")
	union("exact", "integer", "decimal")
	union("number", "exact", "double", "float")
	union("everyday", "int", "big", "money", "rate", "double")
	union("dated", "date", "datetime", "instant")
	union("temporal", "dated", "stamp", "time", "span")
	union("datelike", "temporal", "datetext", "datenumber")
	union("odd", "tiny", "numeral", "choice", "year", "bits", "date", "datetime", "time")
	union("anything", "number", "tiny", "numeral", "word", "rawword", "choice", "year", "bits", "temporal")
	union("typical", "int", "ubig", "money", "double", "numeral", "date", "instant", "time")
}
