package differential

import (
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"testing"

	"kintsugi/algebra"
	"kintsugi/algebra/functions"
	"kintsugi/rewrite"
	"kintsugi/schema"
)

func init() {
	values("utf16", "VARCHAR(9) CHARACTER SET utf16", "''", "'Café '", "'cafe'", "'東京😀'", "'12,a'", `'a\t'`)
	values("utf32", "TEXT COLLATE utf32_unicode_ci", "''", "'Straße'", "'a😀'", "'2024-02-29'")
	values("ucs2", "CHAR(9) COLLATE ucs2_bin", "''", "'Éa'", "'a'", "'Ā'")
	values("cyrillic", "VARCHAR(9) CHARACTER SET cp1251", "''", "'Ёж a'", "'ёЖ A '", "'a'")
	values("japanese", "VARCHAR(9) CHARACTER SET sjis", "''", "'表ａｱ'", "'A'", `'a\\'`)
	union("foreign", "utf16", "utf32", "ucs2", "cyrillic", "japanese")
	family("charsets",
		of("length,char_length,lower,upper,reverse,ascii,ord,hex,quote,soundex,md5,trim,json_quote,weight_string", "$f($foreign)"),
		of("convert using", spelled("HEX(CONVERT($stringy USING …))", "utf16le", "utf32", "ucs2", "cp1250", "euckr")...),
		of("convert using", "CONVERT($foreign USING latin1)", "CONVERT($foreign USING utf8mb3)", "CONVERT($foreign USING ucs2)",
			"HEX(CAST($int AS CHAR(3) CHARACTER SET utf16))", "HEX(_utf32 X'41')", "_koi8r X'E1'", "_utf16 'ab' COLLATE utf16_bin"),
		of("concat", "HEX(CONCAT($foreign, 1, 'a'))", "COLLATION(CONCAT($foreign, $foreign))", "COLLATION(CONCAT($foreign, $word))"),
		of("=", "$foreign = 'CAFE'", "$foreign IN ('a', '')", "$foreign < $word", "$utf16 < $utf16", "$foreign = 12", "LOWER($foreign) = 'a'"),
		of("like", "$foreign LIKE '%A%'", "$foreign LIKE '_a%'", "$foreign LIKE $1", "UPPER($foreign) LIKE 'A%'"),
		of("regexp_replace", "$f($foreign, 'a', 'b')", "$foreign REGEXP '^.a'"),
		of("locate,find_in_set", "$f('a', $foreign)"),
		of("replace", "$f($foreign, 'a', 'bc')", "LPAD($foreign, 7, 'x')", "INSERT($foreign, 2, 1, 'x')", "SUBSTRING_INDEX($foreign, 'a', -1)"),
		of("date_format", "$f($foreign, '%Y')", "CAST($foreign AS SIGNED)", "JSON_ARRAY($foreign)", "CAST('\"a\"' AS JSON) = $foreign", "HEX(CAST($foreign AS BINARY(3)))"),
	)
}

// supportedCollations lists the server's collations outside UTF-8 that the product takes.
func supportedCollations(t *testing.T, s *servers) (found []schema.Collation) {
	names, _, err := s.askReference(t, "SELECT collation_name FROM information_schema.collations WHERE collation_name NOT LIKE 'utf8%'")
	must(t, err)
	for _, row := range names {
		if collation, err := schema.CollationNamed(row[0].text); err == nil {
			found = append(found, collation)
		}
	}
	return found
}

// TestCollationsOrderAsMySQL ranks texts of many scripts under each collation.
func TestCollationsOrderAsMySQL(t *testing.T) {
	s := startServers(t)
	texts := strings.Split(`|a|A|a |a\t|a b|ab|ch|CZ|d|i|I|ı|İ|z|[|_|~|1|é|É|ä|ae|ß|ss|č|ł|ő|Ж|ж|ё|я|α|Ω|ά|א|ب|ա|ა|あ|ア|ｱ|ａ|Ａ|中|文|한|갂|갢|€|😀`, "|")
	for _, collation := range supportedCollations(t, s) {
		ranked, _, err := s.askReference(t, fmt.Sprintf(`SELECT c, DENSE_RANK() OVER (ORDER BY c) FROM (SELECT CONVERT(u USING %s) COLLATE %s AS c
			FROM JSON_TABLE('["%s"]', '$[*]' COLUMNS (u VARCHAR(3) PATH '$')) AS j) AS t ORDER BY c`,
			collation.Charset(), collation, strings.ReplaceAll(strings.Join(texts, `", "`), `\`, `\\`)))
		must(t, err)
		for i := 1; i < len(ranked); i++ {
			before, after := ranked[i-1], ranked[i]
			if order := collation.Compare(before[0].text, after[0].text); order > 0 || (order == 0) != (before[1].text == after[1].text) {
				t.Errorf("%s: %q of rank %s against %q of rank %s gives %d", collation, before[0].text, before[1].text, after[0].text, after[1].text, order)
			}
		}
	}
}

// TestCharsetsConvertAsMySQL tries the alphabets and a sample of the other characters, or with -exhaustive all of the basic plane.
func TestCharsetsConvertAsMySQL(t *testing.T) {
	s := startServers(t)
	var codes []string
	for r := range 0x10000 {
		cased := r < 0x590 || r >= 0x2100 && r < 0x2190 || r >= 0x24b0 && r < 0x24f0 || r >= 0xff00
		if (cased || r%199 == 0 || *exhaustive) && (r < 0xd800 || r > 0xdfff) {
			codes = append(codes, fmt.Sprint(r))
		}
	}
	for _, collation := range supportedCollations(t, s) {
		if usual, _ := schema.CharsetCollation(collation.Charset()); collation != usual {
			continue
		}
		rows, _, err := s.askReference(t, fmt.Sprintf(`SELECT u, HEX(c), HEX(LOWER(c)), HEX(UPPER(c)) FROM (SELECT u, CONVERT(u USING %s) AS c FROM
			(SELECT CHAR(n USING utf32) AS u FROM JSON_TABLE('[%s]', '$[*]' COLUMNS (n INT PATH '$')) AS j) AS u) AS c`,
			collation.Charset(), strings.Join(codes, ",")))
		must(t, err)
		var faults []string
		for _, row := range rows {
			raw, _ := collation.Encode(row[0].text)
			got := []string{hex.EncodeToString(raw)}
			if text, valid := collation.Decode(string(raw)); valid && text != "?" {
				for _, name := range []string{"lower", "upper"} {
					changed, err := functions.Eval(functions.Must(name, algebra.TextConst(text, collation)))
					if refused(outcome{err: err}) {
						break
					}
					must(t, err)
					raw, _ = collation.Encode(changed.Text())
					got = append(got, hex.EncodeToString(raw))
				}
			}
			want := algebra.Map(row[1:1+len(got)], func(o outcome) string { return strings.ToLower(o.text) })
			if !slices.Equal(got, want) {
				faults = append(faults, fmt.Sprintf("%+q: got %s, want %s", row[0].text, got, want))
			}
		}
		if len(faults) > 0 {
			t.Errorf("%s: %d faults, such as %s", collation, len(faults), strings.Join(faults[:min(len(faults), 12)], "; "))
		}
	}
}

func TestTextWithoutAnExactUnicodeFormIsRefused(t *testing.T) {
	s := startServers(t)
	for charset, code := range map[string]string{"cp1250": "81", "cp932": "EEE0"} {
		collation, err := schema.CharsetCollation(charset)
		must(t, err)
		s.onReference(t, fmt.Sprintf("CREATE TABLE %[1]s (c VARCHAR(9) CHARACTER SET %[1]s) SELECT _%[1]s X'%s' AS c", charset, code))
		table := &schema.Table{Name: charset, Adopted: true, Columns: []schema.Column{{Name: "c", Type: schema.TextType(9, collation)}}}
		_, err = s.onShard(t, rewrite.MySQL, rewrite.MySQL.SelectStored(table), table.Types())
		if err == nil || !strings.Contains(err.Error(), "no exact Unicode form") {
			t.Errorf("%s %s: got %v", charset, code, err)
		}
	}
}
