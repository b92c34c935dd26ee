package differential

func init() {
	family("arithmetic",
		of("+,-,*,/,div,%", "$number $f $number", "$odd $f $int", "$money $f $odd"),
		of("+,-,*,/", "$everyday $f $everyday").pushed(),
		of("/", "$rate / COALESCE($int, 0.5)", "IF($tiny, $int, 2.500000) / 3", "2.00000 / IF($tiny, 3, 0.7)"),
		of("mod", "MOD($int, $money)"),
		of("negate", "-$anything", "- -$number"),
	)
}

func init() {
	union("comparable", "int", "big", "ubig", "money", "wide", "huge", "double", "float", "numeral")
	family("comparison",
		of("=,<", "$anything $f $typical", "$comparable $f $comparable", "$datelike $f $temporal", "$word $f $rawword", "$choice $f $word",
			"$datetext $f DATE'2023-01-31'", "$date $f '2023-01-31 23:59:59'", "$date $f '2024-02-31'"),
		of("<>,<=,>,>=,<=>", "$typical $f $typical", "$huge $f $wide", "$word $f $word"),
		of("=,<>,<,<=,>,>=,<=>", "$everyday $f $everyday", "$dated $f $dated", "$dated $f '2024-02-29'", "$word $f 'a'").pushed(),
		of("in", "$typical IN ($typical, 1)", "$anything NOT IN (1, '2', 2.5)", "$temporal IN ('2024-02-29', '12:05:09')", "$huge IN ($wide, 3)", "$word IN ($word, NULL)"),
		of("in", "$everyday IN (1, 2.5, -7)", "$word IN ('a', 'STRASSE')", "$dated IN ('2024-02-29', '2023-12-31')").pushed(),
		of("between", "$typical BETWEEN $typical AND 15", "$anything NOT BETWEEN '1' AND '2024-02-29'", "$datetext BETWEEN $date AND '2025-01-01'"),
		of("between", "$everyday BETWEEN 0.01 AND 15", "$dated BETWEEN '2023-01-31' AND '2024-02-29'", "$word BETWEEN 'a' AND 'B'").pushed(),
		of("interval", "INTERVAL($typical, -1, 1, 2.5, 100)", "INTERVAL($int, $int, 20)"),
		of("greatest,least", "$f($typical, $typical)", "$f($exact, $exact)", "$f($temporal, $temporal)", "$f($odd, $odd)", "$f($word, 'b', $word)"),
		of("greatest,least", "$f($everyday, $everyday, 0)", "$f($dated, $dated)").pushed(),
	)
	family("logic",
		of("and,or,xor", "$typical $f $tiny", "$tiny > 0 $f $word = 'a' $f $double"),
		of("not", "NOT $anything", "!$int", "NOT ($int < $money)"),
		of("is null,is not null,is true,is not true,is false,is not false", "$anything $f", "($int > 0) $f"),
		of("isnull", "ISNULL($typical)"),
	)
	family("control",
		of("coalesce", "COALESCE($anything, $typical)", "COALESCE($number, $number)", "COALESCE($odd, $odd)", "COALESCE($temporal, $temporal)"),
		of("ifnull,nullif", "$f($typical, $typical)", "$f($word, $word)", "$f($odd, 1)"),
		of("ifnull,nullif,coalesce", "$f($everyday, 0)").pushed(),
		of("if", "CONCAT(IF($int, 1, 2.50))", "IF($tiny, $typical, 0)", "IF($typical, 'yes', NULL)", "IF($int > 0, $1, 1 / 3)"),
		of("case", "CASE $typical WHEN 1 THEN 'one' WHEN '2024-02-29' THEN 2 END", "CASE WHEN $big < 100 THEN $1 + 1 ELSE 0 END",
			"CASE WHEN $int = 12345 THEN 9223372036854775807 + 1 END"),
		of("case", "CASE WHEN $word = 'a' THEN $money * (1 - $rate) ELSE 0 END", "CASE $int WHEN 1 THEN 'one' ELSE 'more' END",
			"CASE WHEN $int > 0 THEN $money ELSE 0.5 END / 3").pushed(),
	)
	family("cast",
		of("cast", spelled("CAST($anything AS …)", "SIGNED", "UNSIGNED", "DECIMAL", "DECIMAL(5,2)", "DECIMAL(38,10)", "DOUBLE", "FLOAT", "CHAR", "CHAR(3)",
			"BINARY", "BINARY(3)", "DATE", "DATETIME", "DATETIME(3)", "TIME", "TIME(2)", "YEAR")...),
		of("cast", spelled("CAST($datelike AS …)", "DATE", "DATETIME", "DATETIME(1)", "DATETIME(6)", "TIME", "TIME(6)")...),
		of("cast", "CAST($everyday AS SIGNED)", "CAST($exact AS DECIMAL(14,1))", "CAST($number AS DOUBLE)", "CAST($exact AS CHAR)", "CAST($dated AS DATE)",
			"CAST($dated AS DATETIME)", "CAST($dated AS CHAR)").pushed(),
	)
}
