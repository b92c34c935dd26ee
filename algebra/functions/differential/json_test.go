package differential

func init() {
	documents := []string{"'null'", "'true'", "'1'", "'1.0'", "'-2.5'", "'4294967296'", `'"a"'`, `'"é\\"\\n"'`, "'[]'", "'{}'", `'[1, "a", [2, 1], {"a": null}]'`,
		`'{"a": 1, "b c": [true, "A"], "ab": {"a": [1e100, "x, ]"]}}'`, `'{"a": {"b": "a"}, "z": "\\u0001\\\\u0a0"}'`, `'{"a": [1, 2], "ab": null}'`}
	values("document", "JSON", documents...)
	values("nul", "JSON", `'{"a": "\\u0000", "b": "\\\\u0000"}'`)
	values("jsontext", "VARCHAR(60)", `'{"b":1,"a":[1.50,1e2]}'`, "'[1'", "''", `'"a"'`, `'"a"b"'`, "'a'", "' 1 '")
	values("path", "VARCHAR(30)", "'$'", "'$.a'", `'$."b c"[1]'`, "'$.ab.a[last]'", "'$[0]'", "'$[1]'", "'$[2][0]'", "'$[last-1]'", "'$[9]'", "'$[0].a'", "'$.a[0]'",
		"'$.a[1]'", "'$.new'", "'$[0][0]'", "'$.a[last-5]'")
	values("wildpath", "VARCHAR(30)", "'$.*'", "'$[*]'", "'$**.a'", "'$**[0]'", "'$[1 to last]'", "'$[0 to 0]'", "'$.*[*]'", "' $ [ last - 1 to 9 ] '", "'$**.a**[1]'")
	values("badpath", "VARCHAR(30)", "''", "'a'", "'$['", "'$**'", "'$.1a'", "'$[2 to 1]'")
	values("scalar", "JSON", "'1'", "'1.5'", "'2.5'", "'-1'", "'300'", "'1e30'", "'20200102'", "'true'", "'null'", "'[1]'", `'""'`, `'"7"'`, `'" 7"'`, `'"1.55"'`, `'"1x"'`, `'"abc"'`,
		`'"2020-01-02"'`, `'"2020-01-02 10:11:12"'`, `'"2020-13-01"'`, `'"10:11:12"'`)
	union("anypath", "path", "wildpath")
	values("typed", "JSON", append(spelled("CAST(… AS JSON)", "1.50", "2.5", "-2.5", "2.5e0", "CAST(3 AS DECIMAL)", "3", "CAST(3 AS UNSIGNED)", "5000000000",
		"12345678901234567890.0123456789", "DATE'2024-02-29'", `'"2024-02-29"'`, "TIMESTAMP'2024-02-29 00:00:00'", "TIMESTAMP'2023-01-31 23:59:59.5'",
		"TIME'100:00:00'", "TIME'20:00:00'", "TIME'-01:00:00'", "TIME'-00:00:00.5'", "_binary'ab'", "_binary'b'", "'true'", `'"1E0 \\\\u0031"'`),
		"JSON_ARRAY(2.5, DATE'2024-02-29', '1E0', NULL)", "JSON_OBJECT('a', JSON_ARRAY(TIME'20:00:00', 1.0), 'b', JSON_OBJECT('a', 7.25))", "JSON_ARRAY()")...)
	family("json",
		of("json_type,json_unquote,json_pretty,json_length", "$f($typed)", "$f(JSON_EXTRACT($typed, '$[0]'))", "$f(JSON_EXTRACT($typed, '$.a[1]'))"),
		of("json_unquote", "JSON_UNQUOTE(JSON_EXTRACT($typed, '$.a'))", "JSON_UNQUOTE($typed)").onPostgres(),
		of("json_type", "JSON_TYPE(CAST($anything AS JSON))", "JSON_TYPE(JSON_EXTRACT(JSON_OBJECT('a', JSON_ARRAY($anything)), '$.a[0]'))"),
		of("json_extract", "JSON_EXTRACT($typed, '$[0]') < $typed", "JSON_EXTRACT($typed, '$[0]') = $typical", "JSON_EXTRACT($typed, '$[0]') <= $rawword",
			"JSON_EXTRACT(JSON_ARRAY($temporal), '$[0]') < $temporal", "JSON_EXTRACT(JSON_ARRAY($stamp), '$[0]') = CAST($1 AS DATETIME(3))"),
		of("json_extract", spelled("CAST(JSON_EXTRACT($typed, '$[0]') AS …)", "SIGNED", "DECIMAL(30,10)", "DOUBLE", "CHAR", "BINARY", "DATE", "DATETIME(1)", "TIME(1)")...),
		of("json_contains,json_overlaps,json_merge_preserve", "$f($typed, $typed)", "$f(CAST($stamp AS JSON), CAST(CAST($1 AS DATETIME(3)) AS JSON))"),
		of("member of", "$typical MEMBER OF ($typed)", "$rawword MEMBER OF ($typed)"),
		of("json_search", "$f($typed, 'all', '%')"),
		of("json_value", spelled("JSON_VALUE($typed, '$[0]' RETURNING …)", "SIGNED", "DECIMAL(30,10)", "CHAR", "DATE", "DATETIME", "TIME(1)")...),
	)
	family("json",
		of("json_object", "JSON_OBJECT($double, 1)"),
		of("json_extract,json_length,json_keys", "$f($document, $anypath)", "$f('[1]', $badpath)", "$f($jsontext, '$.a')"),
		of("json_extract", "JSON_EXTRACT($document, $path, '$.*')", "JSON_EXTRACT($int, '$')", "JSON_EXTRACT($document, '$.a') = 1"),
		of("json_extract", spelled("JSON_EXTRACT($document, '…')", "$", "$.a", `$."b c"[1]`, "$.ab.a[last]", "$[0].a", "$[last-1][0]", "$.z")...).onPostgres(),
		of("json_extract", "JSON_EXTRACT($nul, '$.a')", "JSON_EXTRACT($nul, '$.b')", "JSON_UNQUOTE(JSON_EXTRACT($nul, '$.b'))").onPostgres(),
		of("json_unquote", "JSON_UNQUOTE($scalar)", "JSON_UNQUOTE(JSON_EXTRACT($document, '$.a'))", "JSON_UNQUOTE(JSON_EXTRACT($document, '$[0]')) = 'a'").onPostgres(),
		of("json_unquote,json_quote,json_valid,json_type,json_depth,json_length,json_keys,json_pretty", "$f($document)", "$f($jsontext)", "$f($int)"),
		of("json_array", "JSON_ARRAY()", "JSON_ARRAY($anything)", "JSON_ARRAY($document, $int > 0)"),
		of("json_object", "JSON_OBJECT()", "JSON_OBJECT($word, $document, 'a', 1)", "JSON_OBJECT($exact, $1)", "JSON_OBJECT($date, $time)"),
		of("json_contains,json_overlaps,json_merge,json_merge_preserve,json_merge_patch", "$f($document, $document)", "$f($document, '[1, [1]]')", `$f($document, '{"a": 2}')`),
		of("json_merge_patch,json_merge_preserve", `$f($document, '{"a": {"b": null, "c": 1}}', $document)`),
		of("json_contains", "JSON_CONTAINS($document, '1', $anypath)"),
		of("json_contains_path", "$f($document, 'one', $anypath, '$.ab')", "$f($document, 'ALL', '$.a', $path)", "$f('1', $word, '$')"),
		of("member of", "$everyday MEMBER OF ($document)", "$word MEMBER OF ($document)", "$document MEMBER OF ($document)"),
		of("json_search", "$f($document, 'all', $likeness)", "$f($document, 'all', 'a')", "$f($document, 'one', '_', NULL, $anypath)", "$f($document, 'all', '%', '|', '$.ab', $anypath)"),
		of("json_set,json_insert,json_replace,json_array_append,json_array_insert", "$f($document, $anypath, 9)", "$f('[[1]]', '$[0][0]', $typical, '$[1]', $word)"),
		of("json_remove", "$f($document, $anypath)", "$f($document, '$[0]', '$[0]')"),
		of("json_value", "JSON_VALUE($document, '$.a')", "JSON_VALUE($jsontext, '$.a[0]')", "JSON_VALUE($document, '$[*]' DEFAULT 'none' ON EMPTY DEFAULT 'many' ON ERROR)",
			"JSON_VALUE($document, '$.*' ERROR ON EMPTY ERROR ON ERROR)", "JSON_VALUE($scalar, '$' RETURNING SIGNED DEFAULT '9' ON ERROR)",
			"JSON_VALUE($scalar, '$' RETURNING UNSIGNED ERROR ON ERROR)"),
		of("json_value", spelled("JSON_VALUE($scalar, '$' RETURNING …)", "SIGNED", "DECIMAL(3,1)", "DOUBLE", "CHAR(2)", "CHAR", "DATE", "DATETIME", "TIME", "JSON")...),
	)
}
