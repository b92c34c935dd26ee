package differential

func init() {
	values("places", "INT", "0", "1", "2", "5", "-1", "-2", "-18", "31", "400", "-400")
	values("shift", "INT", "0", "1", "9", "63", "64", "-1")
	values("blob", "VARBINARY(4)", "_binary''", "_binary X'00ff'", "_binary X'8001'", "_binary X'7f'")
	union("bitlike", "integer", "money", "numeral")
	family("numeric",
		of("abs,sign,floor,ceil,ceiling", "$f($number)", "$f($tiny)").pushed(),
		of("abs,sign,floor,ceil,round", "$f($odd)", "$f($span)"),
		of("round,truncate", spelled("$f($everyday, …)", "0", "1", "2", "4")...).pushed(),
		of("round,truncate", "$f($exact, -1)", "$f($exact, -3)", "$f($wide, 9)", "$f($number, $places)", "$f($money, '1.9')", "$f($money, $ubig)", "$f($money, $rate)"),
		of("round", "ROUND($number)", "ROUND($money / $int * 100, 2)", "ROUND($int / 7e0, 3)").pushed(),
		of("sqrt,ln,log,log10,sin,cos,tan,asin,acos,atan,exp,degrees,radians", "$f($everyday)").pushed().roughly(),
		of("sqrt,log2,cot,degrees", "$f($typical)", "$f($float)").roughly(),
		of("log,pow,power,atan,atan2", "$f($int, $double)", "$f($double, $money)", "$f($rate, $tiny)").roughly(),
		of("pow", "POW($money, 2)").pushed().roughly(),
		of("log10", "FLOOR(LOG10(1000))", "CEIL(LOG10($int * 1000))", "LOG2(8)", "LOG(10, 100)", "POW(10, 15)", "POW(1.1, 2)"),
		of("atan2", "ATAN2($double)").roughly(),
		of("pi", "PI()", "PI() * 1e0", "ROUND(PI() * $int, 9)"),
		of("rand", "RAND() BETWEEN 0 AND 1", "RAND() = RAND()", "RAND($big)", "RAND($numeral)"),
	)
	family("miscellaneous",
		of("uuid", "LENGTH(UUID())", "UUID() = UUID()", "SUBSTRING(UUID(), 15, 1)"),
		of("uuid_short", "UUID_SHORT() = UUID_SHORT()", "UUID_SHORT() * 0"),
		of("name_const", "NAME_CONST('n', 2.50)", "NAME_CONST('n', $int)"),
		of("sleep", "SLEEP(0.001)", "SLEEP(-1)", "SLEEP(NULL)"),
	)
	family("bits",
		of("&,|,^", "$integer $f $integer").pushed(),
		of("&,|,^", "$odd $f $int", "$decimal $f 255", "$double $f 255", "$blob $f $blob", "$blob $f X'0f0f'", "$blob $f $int", "X'0f' $f X'ff01'"),
		of("<<,>>", "$bitlike $f $shift", "$blob $f $shift"),
		of("<<,>>", "$integer $f 3").pushed(),
		of("~,bit_count", "$f($bitlike)", "$f($blob)", "$f(X'ff')"),
	)
}
