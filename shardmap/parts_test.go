package shardmap_test

import (
	"fmt"
	"strings"
	"testing"

	"kintsugi/shardmap"
)

func TestExpand(t *testing.T) {
	for pattern, want := range map[string]string{
		"t":                        "[t]",
		"t_{08..10}":               "[t_08 t_09 t_10]",
		"t_{9..10}":                "[t_9 t_10]",
		"s{1..2}:t_{0..1}":         "[s1:t_0 s1:t_1 s2:t_0 s2:t_1]",
		"t_{2..1}":                 "must ascend",
		"t_{0..99}_{0..99}":        "more than 4096",
		"t_{0..99999999999999999}": "more than 4096",
	} {
		names, err := shardmap.Expand(pattern)
		if got := fmt.Sprint(names, err); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", pattern, got, want)
		}
	}
}
