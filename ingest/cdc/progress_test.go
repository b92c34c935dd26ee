package cdc

import (
	"strings"
	"testing"
)

func TestProgressFormatIsFrozen(t *testing.T) {
	const stored = `{"format":1,"id":"abcd2345","engine":"postgres","generation":2,"started":true,"position":"0/1A2B3C4","as_of":1700000000000000,"feeds":[` +
		`{"from":"t","to":"u","shape":{"source":"16384 16390","target":"x","key":"1","values":"2","implicit":["id"]},"phase":"copying","at":5,"first":true,"again":true,"cursor":["NDI="]}]}`
	p, err := decodeProgress([]byte(stored))
	if err != nil || string(p.encode()) != strings.Replace(stored, `"format":1`, `"format":2`, 1) || p.Feeds[0].Phase != copying || string(p.Feeds[0].Cursor[0]) != "42" {
		t.Errorf("%+v, %v", p, err)
	}
	for text, says := range map[string]string{`{"format":3,"feeds":{}}`: "upgrade Kintsugi", `{"format":1,`: "damaged", `{}`: "damaged"} {
		if _, err := decodeProgress([]byte(text)); !lasts(err) || !strings.Contains(err.Error(), says) {
			t.Errorf("%s: %v", text, err)
		}
	}
}
