package endpoint

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestErrorCodesAreMySQLs(t *testing.T) {
	judge := newTwins(t).judge.connect(t, "")
	known := must(judge.ask("SELECT error_number, sql_state, error_name FROM performance_schema.events_errors_summary_global_by_error"))(t)
	source := string(must(os.ReadFile("../../schema/codes.go"))(t))
	codes := regexp.MustCompile(`Code\{(\d+), "(\w+)"\} +// (\w+)`).FindAllStringSubmatch(source, -1)
	if len(codes) == 0 || len(codes) != strings.Count(source, "Code{") {
		t.Fatalf("only %d codes have a number, a SQLSTATE and a symbol", len(codes))
	}
	for _, code := range codes {
		if row := strings.Join(code[1:], "|"); !strings.Contains(known+"\n", "\n"+row+"\n") {
			t.Errorf("MySQL has no error %s", row)
		}
	}
}
