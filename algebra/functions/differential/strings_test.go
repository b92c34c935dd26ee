package differential

func init() {
	values("phrase", "VARCHAR(40)", "''", "'a'", "'  aXa  '", "'a,b,,A'", "'www.MySQL.com'", "'Straße, ÉCOLE'", "'aaa'", `'50%_\\x'`, `'it''s\n'`, "'😀é\u0301ǅİ'")
	values("needle", "VARCHAR(9)", "''", "'a'", "'A'", "'aa'", "','", "'ss'", "'e'", "' '")
	values("count", "INT", "0", "1", "2", "5", "-1", "-3", "50")
	values("western", "VARCHAR(9) CHARACTER SET latin1", "''", "'Éa '", "'ÿß€'", "'a'")
	values("padded", "VARCHAR(9) COLLATE utf8mb4_general_ci", "''", "' '", "'ÉA '", "'ß'", "'a'", "'😀'", `'a\t'`)
	values("bytewise", "VARCHAR(9) COLLATE utf8mb4_0900_bin", "''", "'a'", "'A'", "'é'", "'É'", "'a '", "'K'")
	values("exactword", "VARCHAR(9) COLLATE utf8mb4_bin", "''", "'a'", "'A'", "'a  '", `'a\t'`)
	// A TEXT column has no stored weight.
	values("prose", "TEXT", "''", "' '", "'strasse'", "'STRAßE'", "'stra\u200bsse'", "'st\x01rasse'", "'ﬆrasse'", "'strasse '", "'strasser'", "'13'", "'１３'", "'⑬'",
		"'1\x013'", "'ß'", "'e\u0301'", "'É'", "'中'", "'한'", "'\u1112\u1161\u11ab'", "'{0}'", "'a.b'", "'K'", "'ſ'", "'PROMO tin'", "'prómo'", `'special\nREQUESTS'`)
	values("members", "TEXT", "''", "','", "'a'", "'b,A,a'", "'b,,a '", "'x,Straße,É'", "'á,b'", "'a，b'", "'１３,13'", "'\x01,b\x01'", "' a,a,'")
	values("likeness", "VARCHAR(20)", "''", "'%'", "'_'", "'a%'", "'%A'", "'%x%'", "'%a_b%'", `'%\\%\\_%'`, `'%\\'`, "'stra_e%e'", "'%ss%'")
	values("base", "INT", "2", "10", "16", "36", "-10", "1", "37")
	values("encoded", "VARCHAR(30)", "''", "'4d79'", "'F'", "'zz'", "'YWJj'", "'YQ=='", "'YQ'", "'Y W\nJj'")
	values("address", "VARCHAR(50)", "''", "'10.0.5.9'", "'010.0.5.09'", "'1.2'", "'1..2'", "'1.'", "'256.1.1.1'", "'1.2.3.4.5'", "'::1'", "'::1%a'", "'::1.2.3.4'",
		"'::ffff:1.2.3.4'", "'1:0:3:4:5:6:7:8'", "'0:2:3:4:5:6:7:8'", "'fdfe::5a55:0:0:9089'", "'::'")
	values("uuid", "VARCHAR(40)", "'6ccd780c-baba-1026-9564-5b8c656024db'", "'{6CCD780C-BABA-1026-9564-5B8C656024DB}'", "'6ccd780cbaba102695645b8c656024db'", "'6ccd'")
	union("stringy", "phrase", "western", "padded", "rawword", "money", "date", "choice")
	union("collated", "prose", "western", "padded", "bytewise", "exactword")
	constants := []string{"''", "'a'", "'Strasse'", "'13'", "'ss'", "'é'", "'ea '", "'{0}'", "'k'"}
	family("strings",
		of("length,octet_length,bit_length,char_length,character_length,trim,ltrim,rtrim", "$f($phrase)").pushed(),
		of("length,bit_length,char_length,trim,lower,upper,lcase,ucase,reverse,ascii,ord,hex,quote,soundex,to_base64,crc32", "$f($stringy)"),
		of("charset,collation,coercibility", "$f($stringy)", "$f(CONCAT($phrase, $stringy))", "$f(LOWER($int))", "$f(HEX($western))", "$f(QUOTE($western))",
			"$f(LPAD($western, 3, 'x'))", "$f(REPLACE($padded, 'a', $phrase))", "$f(FORMAT($int, 1))", "$f(JSON_UNQUOTE($phrase))", "$f(CHAR($int))",
			"$f(ELT($count, $padded, 'a'))", "$f(CONVERT($phrase USING latin1))", "$f(REGEXP_SUBSTR($padded, 'a'))", "$f(SHA2($phrase, 0))"),
		of("concat", "CONCAT($phrase, $padded) = 'A'", "CONCAT($needle, $padded) = CONCAT($1, $2)"),
		of("convert using", spelled("CONVERT($stringy USING …)", "utf8mb4", "utf8mb3", "latin1", "ascii", "binary")...),
		of("weight_string", "$f($collated)", "$f($rawword)"),
		of("concat", "CONCAT($phrase, '-', $int, $money)").pushed(),
		of("concat,concat_ws", "$f($needle, $stringy, $word)", "$f(',', $anything)"),
		of("substring,substr,mid", "$f($phrase, 2, 3)", "$f($phrase, -2, 1)", "$f($phrase, 0, 1)").pushed(),
		of("substring", "SUBSTRING($stringy, $count)", "SUBSTRING($phrase FROM $count FOR $count)", "SUBSTRING($phrase, $exact)"),
		of("left,right,repeat", "$f($stringy, $count)"),
		of("lpad,rpad", "$f($phrase, $count, $needle)", "$f($stringy, 7, 'ab')"),
		of("space", "SPACE($count)"),
		of("substring_index", "$f($phrase, $needle, $count)", "$f($stringy, 'a', -1)", "$f($phrase, '.', 1)"),
		of("trim", spelled("TRIM(… $needle FROM $phrase)", "BOTH", "LEADING", "TRAILING")...),
		of("replace", "REPLACE($phrase, $needle, $needle)", "REPLACE($stringy, 'a', 'é')"),
		of("insert", "INSERT($phrase, $count, $count, 'é')", "INSERT($stringy, 2, 1, $needle)"),
		of("locate", "LOCATE($needle, $phrase, $count)", "LOCATE($needle, $stringy)", "LOCATE('ss', $collated)", "LOCATE('a', LOWER($collated))"),
		of("instr,find_in_set,strcmp", "$f($phrase, $needle)", "$f($needle, $collated)", "$f($rawword, $needle)"),
		of("find_in_set", spelled("FIND_IN_SET('…', $members)", "", "a", "B", "strasse", "a ", "a,b", "é", "13")...).onPostgres(),
		of("find_in_set", "FIND_IN_SET($word, 'b,A,,STRASSE,a,10')", "FIND_IN_SET($prose, 'ss,13,e,')", "FIND_IN_SET($word, '')",
			"FIND_IN_SET($exactword, 'A,a,a  ')", "FIND_IN_SET($bytewise, $members)", "FIND_IN_SET($int, '1,15,-7')").onPostgres(),
		of("find_in_set", "FIND_IN_SET($padded, 'a,ÉA,ß')", "FIND_IN_SET('a', $collated)", "FIND_IN_SET($choice, 'a,10')", "FIND_IN_SET('a', $choice)"),
		of("crc32", "CRC32($phrase)", "CRC32($exact)", "CRC32($rawword)", "CRC32($big) % 100 < 50", "CRC32(CONCAT_WS('|', $int, $phrase, $money))",
			"CRC32(CRC32($int))").onPostgres(),
		of("crc32", "CRC32($anything)", "CRC32($prose)"),
		of("position", "POSITION($needle IN $phrase)"),
		of("field", "FIELD($word, 'b', $needle, 'STRASSE')", "FIELD($everyday, 1, $everyday, $numeral)", "FIELD($money, 1, $everyday)"),
		of("elt,make_set", "$f($count, 'a', $word, $int)"),
		of("export_set", "$f($int, 'Y', $needle)", "$f($int, '1', '0', $needle, $count)"),
		of("hex,bin,oct,char", "$f($exact)", "$f($odd)", "$f($rawword)", "$f(2.5e0)"),
		of("char", "CHAR($int, 65 USING utf8mb4)", "CHAR(233, $tiny USING latin1)"),
		of("conv", "CONV($numeral, $base, $base)", "CONV($integer, 10, $base)", "CONV($encoded, $base, 10)", "CONV(X'41', $base, 10)"),
		of("format", "FORMAT($number, $count)", "FORMAT($odd, 2)"),
		of("format", spelled("FORMAT($money, 1, …)", "'de_DE'", "'en_in'", "'fr_FR'", "'de_CH'", "'ru_RU'", "'xx'", "NULL")...),
		of("unhex,from_base64", "$f($encoded)"),
		of("sha2", spelled("SHA2($stringy, …)", "0", "224", "256", "384", "512", "1")...),
		of("inet_aton,inet6_aton,is_ipv4,is_ipv6", "$f($address)"),
		of("inet6_ntoa,is_ipv4_compat,is_ipv4_mapped", "$f(INET6_ATON($address))", "$f($address)"),
		of("inet_ntoa", "$f($integer)"),
		of("is_uuid,uuid_to_bin", "$f($uuid)"),
		of("bin_to_uuid", "BIN_TO_UUID(UUID_TO_BIN($uuid, 1), $tiny)", "BIN_TO_UUID($rawword)"),
	)
	values("growing", "TEXT", "'Ⱥbc'", "'aȺ'", `'aȾ\n'`, "'Ⱥİc'", "'aɐbc'", "'aɐ'", "'ébc'")
	family("strings",
		of("lower,upper", "$f($growing)", "$f('İȺbc')"),
		of("lower,upper", "$f($growing) LIKE '%c'", "$f($growing) LIKE 'a_'", "$f($growing) IN ('a', 'ⱥ', 'aⱯ')", "LOCATE('c', $f($growing))").onPostgres(),
		of("substring,char", "$f($phrase, $numeral)"),
		of("substring", "$f('abc', '18446744073709551616')", "$f('abc', $ubig)", "$f('abc', 1, $ubig)", "$f('abc', CONCAT($numeral))", "$f('abc', $huge)"),
		of("hex,char", "$f($float)"),
		of("field", "FIELD($ubig, 1, $int)", "FIELD($ubig, 1.0, $int)", "FIELD($big, NULL, 9007199254740992)"),
		of("strcmp", "STRCMP($needle, $date)", "STRCMP($datetime, 'x')", "STRCMP('2024-2-29', $date)", "STRCMP('x', $time)"),
		of("md5,sha1,sha", "$f($collated)", "$f($rawword)", "$f(CONCAT($money))"),
	)
	family("filters",
		of("like", "$phrase LIKE $likeness", "$stringy LIKE $likeness", "$phrase LIKE $likeness ESCAPE 'a'"),
		of("like", spelled("$collated LIKE '…'", "", "a", "%", "s%", "PROMO%", "%SSE", "%special%requests%", "stra_e", "_", "%é%", "1_", "%.%", "k")...).pushed(),
		of("like", spelled("$phrase LIKE '…'", "a", "A%", "straße%", "stra_e%", "  a%", "w%", "%Q%", "%x%")...).pushed(),
		of("like", "$prose NOT LIKE '%a%'", `$phrase LIKE '50\%\_%'`, "$phrase LIKE '50|%%' ESCAPE '|'").pushed(),
		of("lower,upper", "$f($collated) LIKE '%a%'", "$f($collated) LIKE 'É%'", "$f($collated) LIKE 'k'").pushed(),
		of("locate", spelled("LOCATE('…', $prose)", "s", "Ras", "strasse", "e ", "1", "13", "special requests")...).onPostgres(),
		of("instr", "INSTR(LOWER($prose), 'ss') > 0", "INSTR(LOWER($bytewise), 'é')", "INSTR(LOWER($exactword), 'a ')").onPostgres(),
		of("=", spelled("$collated = …", constants...)...).onPostgres(),
		of("=", "$prose = '中'", "'한' = $prose", "$prose <> 'ss'", "$prose COLLATE utf8mb4_unicode_ci = 'strasse'", "$prose COLLATE utf8mb4_unicode_520_ci = 'e'").onPostgres(),
		of("lower,upper,trim", spelled("$f($collated) = …", constants...)...).onPostgres(),
		of("in", "$prose IN ('strasse', '13', 'e')", "SUBSTRING($prose, 1, 2) IN ('13', '31', 'st')", "LEFT($prose, 2) IN ('13', '31')",
			"LEFT($collated, 1) <> 'k'", "UPPER(LEFT($collated, 1)) IN ('E', 'S')",
			"CONCAT($prose, $needle) NOT IN ('ßa', 'a')").onPostgres(),
	)
}
