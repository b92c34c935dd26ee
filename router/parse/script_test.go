package parse_test

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"kintsugi/router/parse"
)

func TestScriptIsCutAsTheClientCutsIt(t *testing.T) {
	for text, want := range map[string]string{
		"SELECT 1;\r\n\r\n-- it's; a note\r\nSELECT ';', `a;b` # c;\r\n, 2 -- end":  "1 SELECT 1|4 SELECT ';', `a;b` # c;\r\n, 2|",
		";;/* ; */\nSELECT 'a\\';b'\\G SELECT 2\\g":                                 "2 SELECT 'a\\';b'|2 SELECT 2|",
		"/*!40101 SET @a = 1 */;\nSELECT /*! 1 */":                                  "1 /*!40101 SET @a = 1 */|2 SELECT /*! 1 */|",
		"delimiter $$\r\nCREATE x; END$$\nSELECT 1; SELECT 2$$\nDELIMITER ;\nDO 3;": "2 CREATE x; END|3 SELECT 1|3 SELECT 2|5 DO 3|",
		"SELECT a,\ndelimiter FROM t":                                               "1 SELECT a,\ndelimiter FROM t|",
		"SELECT 1;\nSELECT\n'a;":                                                    "1 SELECT 1|line 3: this quote is never closed",
		"\n/* a":                                                                    "line 2: this comment is never closed",
		"DELIMITER\n":                                                               "line 1: DELIMITER names no delimiter",
	} {
		var got strings.Builder
		script := parse.NewScript(text)
		statement, line, err := script.Next(parse.Mode{})
		for ; err == nil; statement, line, err = script.Next(parse.Mode{}) {
			fmt.Fprintf(&got, "%d %s|", line, statement)
		}
		if !errors.Is(err, io.EOF) {
			cause, _, _ := strings.Cut(err.Error(), ";")
			got.WriteString(cause)
		}
		if got.String() != want {
			t.Errorf("%q\ngot  %q\nwant %q", text, &got, want)
		}
	}
}
