package differential

import "slices"

func init() {
	values("amount", "INT", "0", "1", "-1", "13", "-400", "100000", "2147483647")
	values("compound", "VARCHAR(30)", "'1'", "'1:2'", "'-1 2:3:4'", "'1.5'", "'1 2 3 4 5'", "'x'", "''")
	values("mode", "INT", "0", "1", "2", "3", "4", "5", "6", "7", "-1")
	values("period", "INT", "202402", "9912", "6901", "101", "202413", "0")
	values("daynumber", "INT", "366", "719528", "739310", "3652424", "3652425")
	values("epoch", "BIGINT", "0", "1", "-1", "1698539400", "1698543000", "1709250306", "32536771199", "32536771200")
	values("zone", "VARCHAR(30)", "'+00:00'", "'-05:30'", "'Europe/Paris'", "'america/new_york'", "'UTC'", "'Nowhere'", "''")
	values("layout", "VARCHAR(60)", "'%Y-%m-%d'", "'%H:%i:%s.%f'", "'%W %M %D'", "'%%%q%'", "''")
	values("written", "VARCHAR(40)", "'2024-02-29'", "'2023-02-30'", "'2024-2-9 7:05:09'", "'2024-02-29 23:59:59.5'", "'29/02/2024'", "'March 5, 99'",
		"'07:05:09 PM'", "'20240229'", "'2024-02-29 00:00:00'", "'202409 Monday'", "''", "'x'")
	simple := []string{"YEAR", "QUARTER", "MONTH", "WEEK", "DAY", "HOUR", "MINUTE", "SECOND", "MICROSECOND"}
	compound := []string{"YEAR_MONTH", "DAY_HOUR", "DAY_MINUTE", "DAY_SECOND", "DAY_MICROSECOND", "HOUR_MINUTE", "HOUR_SECOND",
		"HOUR_MICROSECOND", "MINUTE_SECOND", "MINUTE_MICROSECOND", "SECOND_MICROSECOND"}
	zones := []string{"Europe/Paris", "Australia/Lord_Howe", "Asia/Kolkata", "America/Sao_Paulo", "Asia/Kathmandu"}
	const parts = "year,quarter,month,day,dayofmonth,dayofyear,dayofweek,weekday,week,weekofyear,yearweek,dayname,monthname," +
		"hour,minute,second,microsecond,date,time,timestamp,last_day,to_days,to_seconds,time_to_sec,unix_timestamp"
	layouts := []string{"%Y-%m-%d %H:%i:%s.%f", "%y %c %e %j %w %k %h %I %l %S %p", "%U %u %V %v %X %x", "%M %b %W %a", "%T|%r", `%Y%m%d"Q"%%%q\\\\`, "%Y-%m-01"}
	family("dates",
		of(parts, "$f($dated)").pushed(),
		of(parts, "$f($stamp)", "$f($time)", "$f($span)", "$f($datetext)", "$f($datenumber)"),
		of("week,yearweek", "$f($date, $mode)"),
		of("week,yearweek", spelled("$f($date, …)", "0", "1", "2", "3", "4", "5", "6", "7")...).pushed(),
		of("extract", spelled("EXTRACT(… FROM $datelike)", slices.Concat(simple, compound)...)...),
		of("date_add,date_sub", spelled("$f($datelike, INTERVAL $amount …)", simple...)...),
		of("date_add", spelled("$instant + INTERVAL $compound …", compound...)...),
		of("date_add", "$date + INTERVAL $money DAY", "$datetime + INTERVAL $money SECOND", "$date - INTERVAL $numeral MONTH", "$time + INTERVAL $compound HOUR_MINUTE",
			"$datetime + INTERVAL $double SECOND", "$date + INTERVAL $ubig DAY", "$datetime + INTERVAL $money MINUTE"),
		of("date_add,date_sub", spelled("$f($dated, INTERVAL 3 …)", simple...)...).pushed(),
		of("adddate,subdate", "$f($dated, $amount)", "$f($date, INTERVAL 1 MONTH)").pushed(),
		of("timestampadd", "TIMESTAMPADD(MONTH, $amount, $dated)", "TIMESTAMPADD(SQL_TSI_HOUR, 5, $dated)").pushed(),
		of("timestampdiff", spelled("TIMESTAMPDIFF(…, $dated, $dated)", simple...)...).pushed(),
		of("timestampdiff", "TIMESTAMPDIFF(HOUR, $datelike, $date)"),
		of("datediff,timediff,addtime,subtime,timestamp", "$f($datelike, $datelike)"),
		of("datediff", "DATEDIFF($dated, $dated)").pushed(),
		of("from_days", "FROM_DAYS($daynumber)").pushed(),
		of("makedate", "MAKEDATE($year, $amount)", "MAKEDATE($int, $tiny)").pushed(),
		of("maketime", "MAKETIME($int, $tiny, $tiny)", "MAKETIME($tiny, 5, $money)", "MAKETIME($ubig, 1, $numeral)"),
		of("sec_to_time", "SEC_TO_TIME($number)", "SEC_TO_TIME($numeral)"),
		of("period_add", "PERIOD_ADD($period, $tiny)"),
		of("period_diff", "PERIOD_DIFF($period, $period)"),
		of("date_format", spelled("DATE_FORMAT($dated, '…')", layouts...)...).pushed(),
		of("date_format,time_format", "$f($datelike, $layout)", "$f($temporal, '%H %k %h %i %s %f %p %T %r')", "$f($temporal, '%H:%i')", "$f($dated, '%D')"),
		of("str_to_date", spelled("STR_TO_DATE($written, '…')", "%Y-%m-%d", "%Y-%m-%d %H:%i:%s", "%Y-%m-%d %T.%f", "%d/%m/%Y", "%M %e, %y", "%r", "%Y%m%d", "%X%V %W")...),
		of("str_to_date", "STR_TO_DATE($written, $layout)"),
		of("get_format", spelled("GET_FORMAT(…)", "DATE, 'usa'", "TIME, 'EUR'", "DATETIME, 'INTERNAL'", "TIMESTAMP, 'ISO'", "DATE, $word")...),
		of("convert_tz", "CONVERT_TZ($datetime, $zone, $zone)", "CONVERT_TZ($datelike, '+00:00', 'Europe/Paris')", "CONVERT_TZ($instant, 'Europe/Paris', '-05:00')"),
		of("convert_tz", "CONVERT_TZ($dated, '+00:00', '-05:00')", "CONVERT_TZ($dated, 'UTC', 'Europe/Paris')", "CONVERT_TZ($dated, 'America/New_York', 'UTC')").pushed(),
		of("convert_tz", slices.Concat(
			spelled("CONVERT_TZ(FROM_UNIXTIME($epoch) - INTERVAL $tiny MONTH + INTERVAL $mode HOUR, 'UTC', '…')", zones...),
			spelled("CONVERT_TZ(FROM_UNIXTIME($epoch) - INTERVAL $tiny WEEK + INTERVAL $mode HOUR, '…', '+01:00')", zones...))...),
		of("from_unixtime", "FROM_UNIXTIME($epoch)", "FROM_UNIXTIME($money)", "FROM_UNIXTIME($epoch, '%Y-%m')").pushed(),
		of("from_unixtime", "FROM_UNIXTIME($number)", "FROM_UNIXTIME($numeral)"),
		of("greatest,least", "$f($dated, '2023-06-01')", "$f($dated, '2023-06-01') + 0", "CAST($f($dated, '2023-06-01') AS SIGNED)", "$f($date, '2023-06-01') = 20230601",
			"$f($date, '2023-06-01') DIV 100", "$f($time, '10:00:00') + 0"),
		of("date_add", "($written + INTERVAL 1 DAY) + 0", "CAST($written + INTERVAL 1 DAY AS SIGNED)", "ADDTIME($written, '1:00:00') + 0",
			"IF($tiny, $date, 'x') + 0", "CAST(IF($tiny, $date, 'x') AS DECIMAL(12,1))", "NULLIF($date, '2024-02-29') + 0", "COALESCE($date, 'x') + 0",
			"IF($tiny, $date, $datetime) + 0", "CAST(COALESCE($date, $instant) AS SIGNED)"),
		of("sysdate", "SYSDATE() > '2024-01-01'"),
	)
	for _, zone := range []string{"Europe/Paris", "-05:30"} {
		family("dates",
			of("now,current_timestamp,localtime,localtimestamp,curtime,current_time,utc_timestamp,utc_time", "$f()", "$f(3)").in(zone),
			of("curdate,current_date,utc_date,unix_timestamp", "$f()").in(zone),
			of("unix_timestamp,date,hour,timestamp", "$f($temporal)", "$f('2024-02-29 23:30:00+09:00')").in(zone),
			of("from_unixtime", "FROM_UNIXTIME($epoch)", "FROM_UNIXTIME($money)").in(zone),
			of("=,<,>=", "DATE($stamp) $f '2023-10-29'", "YEAR($stamp) $f 1970", "$stamp $f '2023-10-29 02:30:00'", "$stamp $f $dated", "$stamp $f '2024-03-01 00:30:00.999'", "$datetime $f '2024-02-29 00:00:00+01:00'").in(zone),
		)
	}
	// What BI tools write to put dates in buckets.
	family("dates",
		of("str_to_date",
			"STR_TO_DATE(CONCAT(DATE_FORMAT($dated, '%Y-%m'), '-01'), '%Y-%m-%d')",
			"STR_TO_DATE(DATE_FORMAT($dated, '%Y-%m-%d %H'), '%Y-%m-%d %H')",
			"STR_TO_DATE(CONCAT(YEARWEEK($dated), ' Sunday'), '%X%V %W')",
			"STR_TO_DATE(CONCAT(YEAR($dated), '-', QUARTER($1) * 3 - 2, '-01'), '%Y-%m-%d')").pushed(),
		of("date_format",
			"ADDDATE(DATE_FORMAT($dated, '%Y-%m-01 00:00:00'), INTERVAL 0 SECOND)",
			"CAST(DATE_FORMAT($dated, '%Y-01-01') AS DATE)",
			"DATE(DATE_FORMAT($dated, '%Y-%m-01'))",
			"TIMESTAMP(DATE_FORMAT($dated, '%Y-%m-%d %H:00:00'))").pushed(),
		of("date_add",
			"DATE(DATE_SUB($dated, INTERVAL DAYOFWEEK($1) - 1 DAY))",
			"DATE(DATE_SUB($dated, INTERVAL DAYOFWEEK(DATE_SUB($1, INTERVAL 1 DAY)) - 1 DAY))",
			"DATE(DATE_SUB($dated, INTERVAL DAYOFMONTH($1) - 1 DAY))",
			"DATE_ADD(DATE($dated), INTERVAL (HOUR($1) * 60 + MINUTE($1)) MINUTE)",
			"MAKEDATE(YEAR($dated), 1) + INTERVAL QUARTER($1) QUARTER - INTERVAL 1 QUARTER",
			"FROM_DAYS(TO_DAYS($dated) - (DAYOFWEEK($1) - 1))").pushed(),
		of("unix_timestamp", "UNIX_TIMESTAMP($dated) DIV 3600 * 3600", "FLOOR(UNIX_TIMESTAMP($dated) / 300) * 300",
			"FLOOR(UNIX_TIMESTAMP($dated) / 86400)", "FLOOR($integer / 10)", "FLOOR($int / 19999)", "FLOOR($int / 1000000)",
			"FROM_UNIXTIME(FLOOR(UNIX_TIMESTAMP($dated) / 60) * 60)").pushed(),
		of("=,<>,<,<=,>,>=", "YEAR($dated) $f 2023", "2024 $f YEAR($dated)", "DATE($dated) $f '2023-01-31'", "'2023-12-31' $f DATE($dated)",
			"DATE($dated) $f '2023-01-31 12:00:00'", "YEAR($dated) $f 9999").pushed(),
		of("year", "YEAR($dated) * 100 + MONTH($1)", "YEAR($dated) - YEAR($dated)", "YEAR($dated) = 2024", "YEAR($dated) IN (24, 1969)", "YEAR($dated) BETWEEN 1970 AND 2023",
			"FLOOR((MONTH($dated) - 1) / 3) + 1").pushed(),
	)
}
