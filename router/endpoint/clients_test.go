package endpoint

import (
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// sameThrough runs a client's program against the router and against MySQL, and compares what it prints.
// The environment variable names a part of the client, and make test-clients sets it.
func sameThrough(t *testing.T, variable string, command func(part string) []string) {
	part := os.Getenv(variable)
	if part == "" {
		t.Skip(variable + " is not set; run make test-clients")
	}
	pair := newTwins(t, append(catalogTables, everyValue, "CREATE VIEW codes AS SELECT id, code FROM parent")...)
	run := func(l login) []string {
		host, port, _ := net.SplitHostPort(l.addr)
		words := append(command(part), host, port, l.user, l.database)
		program := exec.CommandContext(t.Context(), words[0], words[1:]...)
		program.Env = append(program.Environ(), "PASSWORD="+l.password, "LC_ALL=C.UTF-8")
		output, err := program.CombinedOutput()
		if err != nil || !strings.HasSuffix(string(output), "done\n") {
			t.Fatalf("%s: %v\n%s", l.user, err, output[max(len(output)-3000, 0):])
		}
		return strings.Split(string(output), "\n")
	}
	sameLines(t, variable, run(pair.ours.as("plain", "plain")), run(pair.judge))
}

func TestClientMariaDBConnectorJ(t *testing.T) {
	sameThrough(t, "MARIADB_JAR", func(jar string) []string {
		return []string{"java", "-cp", jar, "testdata/Metadata.java"}
	})
}

func TestClientsInPython(t *testing.T) {
	for client, script := range map[string]string{"SQLAlchemy": "reflect.py", "ConnectorPython": "connector.py", "ConnectorODBC": "odbc.py"} {
		t.Run(client, func(t *testing.T) {
			sameThrough(t, "CLIENTS_PYTHON", func(python string) []string { return []string{python, "testdata/" + script} })
		})
	}
}
