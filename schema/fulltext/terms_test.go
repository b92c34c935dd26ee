package fulltext_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"kintsugi/schema"
	"kintsugi/schema/fulltext"
	"kintsugi/testenv/randomtext"
)

// Shards store terms and signatures, so a change here would hide their rows from every search.
func TestStoredFormsAreFrozen(t *testing.T) {
	const long = "zzlonglonglonglonglonglonglonglonglonglonglonglo4d92472414d7e059"
	texts := []string{"The Café, the cafe; an x_1", "Straße 東京都 " + strings.Repeat("long", 20)}
	for name, want := range map[string]string{
		"utf8mb4_0900_ai_ci": " zz_fb40_e771_fb40_ceac_fb41_90fd zzcafe " + long + " zzstrasse zzx_020b1 ",
		"utf8mb4_general_ci": " zz_6771_4eac_90fd zzcafe " + long + " zzstrase zzx_005f1 ",
		"utf8mb4_bin":        " zz_000043af_0000e9 zz_000053tra_0000dfe zz_006771_004eac_0090fd zzcafe " + long + " zzx_00005f1 ",
	} {
		tokenizer, _ := tokenizerOf(t, name)
		if got := tokenizer.Terms(texts); got != want {
			t.Errorf("%s: the terms are %q", name, got)
		}
	}
	if got := fmt.Sprint(fulltext.MarksOf("zzcafe")); got != "[{6 384} {15 8448} {20 140737488359424} {27 281474976776192}]" {
		t.Errorf("the marks are %s", got)
	}
}

func TestTheIndexAdmitsEveryRowThatASearchFinds(t *testing.T) {
	for _, name := range []string{"utf8mb4_0900_ai_ci", "utf8mb4_0900_as_cs", "utf8mb4_bin", "latin1_swedish_ci", "utf8mb4_czech_ci"} {
		tokenizer, collation := tokenizerOf(t, name)
		texts := randomtext.New(rand.New(rand.NewPCG(2, 3)), collation, 20)
		for range 2000 {
			row, text := []string{texts.Text(12)}, texts.Search()
			search, err := tokenizer.Parse(text, true)
			if schema.HasCode(err, schema.ErrSyntax) {
				continue
			}
			required := search.Requirement()
			found, admitted := search.Finds(row), required.Terms().Admits(tokenizer.Terms(row))
			if found && !admitted || required.Suffices && found != admitted {
				t.Fatalf("%s: %q finds %q: %t; %+v admits it: %t", name, text, row, found, required, admitted)
			}
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(`+(app* "red pie" @3) -x.y ~z`, "Red apple pie")
	f.Fuzz(func(t *testing.T, text, row string) {
		tokenizer, texts := fulltext.For(schema.DefaultCollation), []string{strings.ToValidUTF8(row, "")}
		search, err := tokenizer.Parse(strings.ToValidUTF8(text, ""), len(text)%4 > 0)
		if err == nil && search.Finds(texts) && !search.Requirement().Terms().Admits(tokenizer.Terms(texts)) {
			t.Error("the index would miss a row that the search finds")
		}
	})
}
