package differential

func init() {
	family("arithmetic",
		of("+,-,*,/,div,%", "$number $f $number", "$odd $f $int", "$money $f $odd"),
		of("+,-,*,/", "$everyday $f $everyday").pushed(),
		of("mod", "MOD($int, $money)"),
		of("negate", "-$anything", "- -$number"),
	)
}
