package differential

func init() {
	values("subject", "VARCHAR(40)", "''", "'abc'", "'ABCabc'", `'ab\n'`, `'ab\r\n'`, `'a\nb'`, "'ann@example.org'", "'Straße ﬁrﬆ'", "'first'", "'😀a😀b'", "'x ٣ 42'", "'K\u00a0é'", "'a-]^'")
	values("pattern", "VARCHAR(40)", "'b'", "'^b'", "'b$'", "'x*'", "'(a)(b)?'", "'.'", "'[^@]+(?=@)'", "'(?<=a)b'", `'\\b\\w'`, "'ss'", `'(\\p{L})\\1|\\d+'`)
	values("faulty", "VARCHAR(40)", "''", "'('", "'['", "'*'", "'a{2,1}'", "'a{'")
	values("faultier", "VARCHAR(40)", `'\\'`, `'\\2'`, "'(?<=a*)'", "'[b-a]'", `'\\p{Foo}'`, "'a{99999999999}'")
	values("matchtype", "VARCHAR(9)", "''", "'c'", "'ci'", "'ic'", "'m'", "'n'", "'mu'", "'x'")
	values("replacement", "VARCHAR(40)", "''", "'[$0]'", "'$2$1'", "'$10'", `'\\$\\n\\u0041\\'`, "'$'", "'$3'", "'${first}'", "'${none}'")
	values("place", "INT", "0", "1", "2", "4", "5", "-1")
	family("regexp",
		of("regexp_like", "REPEAT('a', 40) REGEXP '(a*)*b'", "REPEAT('a', 40) REGEXP '(a|a)+b'"),
		of("regexp_like", "$subject REGEXP $pattern", "$subject NOT RLIKE 'b'", "REGEXP_LIKE($subject, $pattern, $matchtype)", "$stringy REGEXP 'a|1'",
			"$rawword REGEXP _binary'A'", "'a' REGEXP $faulty", "NULL REGEXP $faultier", "$collated REGEXP 'a'",
			"REPEAT('a', 700) REGEXP '.*b'", "REPEAT('a', 40) REGEXP '(a*)*(?=b)'"),
		of("regexp_like", spelled("$subject REGEXP '…'", "^(ann|ABC)", "^^[A-P].*$", "b$|^x", "strasse", "first", "^.{3}$", `\\d\\s\\d+`, `^\\w+@\\w+\\.org$`,
			"[[:upper:]][^a-c]", "k.", "a.b", `[\\]^-]{2,}`, "(?:ab)+?c", "^$", "a|")...).pushed(),
		of("regexp_like", "REGEXP_LIKE($subject, '^A|é', 'c')", "REGEXP_LIKE($bytewise, '[a-k]', 'i')").pushed(),
		of("regexp_like", spelled("$subject REGEXP '…'", `\\s$`, "(b$)", "a*+b", "(?i)É", "ffi", "[]a]")...),
		of("regexp_instr,regexp_substr", "$f($subject, $pattern)", "$f($subject, $pattern, $place)", "$f($subject, $pattern, 2, $place)", "$f($stringy, $1)"),
		of("regexp_instr", "$f($subject, 'b+', 1, 1, $place, $matchtype)"),
		of("regexp_substr", "$f($subject, '^b.?', 1, 1, $matchtype)", "HEX($f(_binary X'41e980', _binary'..$'))"),
		of("regexp_replace", "$f($subject, $pattern, '-')", "$f($subject, '(?<first>a)(b)?', $replacement)", "$f($subject, $pattern, '-', $place)",
			"$f($subject, $pattern, '-', 1, $place)", "$f($subject, 'b$', '', 1, 0, $matchtype)", "$f($western, 'a', 'é')", "$f($rawword, _binary'a', $1)"),
	)
}
