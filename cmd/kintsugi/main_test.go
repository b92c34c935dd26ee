package main

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"kintsugi/testenv"
)

// asProgram makes the test binary run main, which spares the tests a second link of every dependency.
const asProgram = "KINTSUGI_TEST_AS_PROGRAM"

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		main()
		return
	}
	testenv.Main(m)
}

// kintsugi is the program, to be run in an empty folder.
func kintsugi(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	program, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = t.TempDir(), append(os.Environ(), asProgram+"=1")
	return cmd
}

func succeeds(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	var complaints strings.Builder
	cmd.Stderr = &complaints
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, output, &complaints)
	}
	return string(output)
}

// fails wants exit status 1, which a panic does not give, and a message with the texts and no password. It returns standard output.
func fails(t testing.TB, cmd *exec.Cmd, says ...string) string {
	t.Helper()
	var complaints strings.Builder
	cmd.Stderr = &complaints
	output, err := cmd.Output()
	if cmd.ProcessState.ExitCode() != 1 || strings.Contains(string(output)+complaints.String(), testenv.Password) {
		t.Errorf("%s: %v\n%s%s", cmd, err, output, &complaints)
	}
	contains(t, complaints.String(), says...)
	return string(output)
}

func contains(t testing.TB, output string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(output, text) {
			t.Errorf("no %q in\n%s", text, output)
		}
	}
}

// healthy starts the program, and waits until /healthz answers 200.
func healthy(t testing.TB, cmd *exec.Cmd, address string) *testenv.Process {
	t.Helper()
	process := testenv.Spawn(t, cmd)
	if err := process.Await(func(ctx context.Context) error {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+"/healthz", nil)
		if err != nil {
			return err
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return err
		}
		if err := response.Body.Close(); err != nil || response.StatusCode == http.StatusOK {
			return err
		}
		return fmt.Errorf("status %d", response.StatusCode)
	}); err != nil {
		t.Fatal(err)
	}
	return process
}

func serving(t testing.TB, c *testenv.Cluster) *testenv.Process {
	t.Helper()
	return healthy(t, kintsugi(t, "serve", "--topology", c.Path), c.HTTP)
}

func terminate(t testing.TB, process *testenv.Process) {
	t.Helper()
	if err := process.End(syscall.SIGTERM); err != nil {
		t.Fatalf("after SIGTERM: %v\n%s", err, process.Output())
	}
}

func query(t testing.TB, c *testenv.Cluster, sql string) *exec.Cmd {
	return kintsugi(t, "query", "--topology", c.Path, "--format", "csv", sql)
}

func answers(t testing.TB, cmd *exec.Cmd, want string) {
	t.Helper()
	if got := succeeds(t, cmd); got != want {
		t.Errorf("%s\ngot\n%swant\n%s", cmd, got, want)
	}
}

func freeAddress(t testing.TB) string { return fmt.Sprintf("127.0.0.1:%d", testenv.FreePort(t)) }

func rewriteFile(t testing.TB, path string, pairs ...string) {
	t.Helper()
	text, err := os.ReadFile(path)
	if err == nil {
		err = os.WriteFile(path, []byte(strings.NewReplacer(pairs...).Replace(string(text))), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
}
