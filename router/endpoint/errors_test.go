package endpoint

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"kintsugi/testenv"
)

func TestErrorNumbersAreMySQLs(t *testing.T) {
	source := string(must(os.ReadFile("../../schema/codes.go"))(t))
	codes := regexp.MustCompile(`Code\{(\d+), "\w+"\} +// (\w+)`).FindAllStringSubmatch(source, -1)
	if len(codes) == 0 || len(codes) != strings.Count(source, "Code{") {
		t.Fatalf("only %d codes have a number, a SQLSTATE and a symbol", len(codes))
	}
	perror := exec.CommandContext(t.Context(), filepath.Join(filepath.Dir(testenv.MySQLClient(t)), "perror"))
	for _, code := range codes {
		perror.Args = append(perror.Args, code[1])
	}
	known := string(must(perror.Output())(t))
	for _, code := range codes {
		symbol := code[2]
		if strings.HasPrefix(symbol, "HA_") {
			symbol = "handler" // perror does not name a storage engine's errors.
		}
		if !strings.Contains(known, fmt.Sprintf("%s (%s)", code[1], symbol)) {
			t.Errorf("MySQL's error %s is not %s", code[1], code[2])
		}
	}
}
