package main

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/cookiejar"
	"strings"
	"syscall"
	"testing"

	"kintsugi/testenv"
)

const consoleUsers = "users:\n  - {name: root, password: \"\", role: admin}\n  - {name: ann, password: ann-secret, tables: [regions]}\n"

// call speaks to the console as its page does.
func (r *running) call(t *testing.T, token, route, body string, wantStatus int) string {
	t.Helper()
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequestWithContext(t.Context(), method, "http://"+r.HTTP+"/api/"+path, strings.NewReader(body))
	sure(t, err)
	request.Header.Set("Authorization", "Bearer "+token)
	status, answer := fetch(t, request)
	if status != wantStatus {
		t.Fatalf("%s: got %d %s, want %d", route, status, answer, wantStatus)
	}
	return answer
}

// runInConsole gives the report on a run that has ended.
func (r *running) runInConsole(t *testing.T, token, sql string) string {
	t.Helper()
	body, err := json.Marshal(map[string]string{"sql": sql})
	sure(t, err)
	report := r.call(t, token, "POST run", string(body), http.StatusOK)
	for !strings.Contains(report, `"ended":true`) {
		report = r.call(t, token, "GET run", "", http.StatusOK)
	}
	return report
}

func TestConsoleKeepsToAnAccountsLimits(t *testing.T) {
	r := run(t, testenv.NewCluster(t, "ee", shopTables+consoleUsers))
	r.exec(t, shopScript()[:4]...)
	field := func(answer, name string) string {
		_, rest, _ := strings.Cut(answer, `"`+name+`":"`)
		value, _, _ := strings.Cut(rest, `"`)
		return value
	}
	for _, route := range []string{
		"GET overview", "GET statements/1", "DELETE statements/1", "POST run", "GET run", "DELETE run", "POST ask", "POST download", "DELETE session",
	} {
		r.call(t, "none", route, `{"sql": "SELECT 1"}`, http.StatusUnauthorized)
	}
	r.call(t, "", "POST session", `{"user": "ann"}`, http.StatusUnauthorized)
	r.call(t, "", "POST session", `user=ann`, http.StatusBadRequest)
	renamed, err := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://"+r.HTTP+"/api/session", strings.NewReader(`{"user": "root"}`))
	sure(t, err)
	renamed.Host = "elsewhere.example"
	_, refusal := fetch(t, renamed)
	contains(t, refusal, "only at localhost")

	root := field(r.call(t, "", "POST session", `{"user": "root"}`, http.StatusOK), "token")
	ann := field(r.call(t, "", "POST session", `{"user": "ann", "password": "ann-secret"}`, http.StatusOK), "token")
	id := field(r.runInConsole(t, root, "SELECT COUNT(*) FROM orders"), "statement")
	contains(t, r.call(t, root, "GET statements/"+id, "", http.StatusOK), `"stages"`)
	r.call(t, ann, "GET statements/"+id, "", http.StatusNotFound)
	r.call(t, ann, "DELETE statements/"+id, "", http.StatusNotFound)
	r.call(t, ann, "POST download", `{"number": 1, "result": 0, "format": "csv"}`, http.StatusNotFound)
	link := "GET download/" + field(r.call(t, root, "POST download", `{"number": 1, "result": 0, "format": "csv"}`, http.StatusOK), "ticket")
	contains(t, r.call(t, "", link, "", http.StatusOK), "COUNT(*)\n0\n")
	r.call(t, "", link, "", http.StatusNotFound)
	until(t, func() string {
		overview := r.call(t, ann, "GET overview", "", http.StatusOK)
		if strings.Contains(overview, "orders") || strings.Contains(overview, "operations") {
			t.Fatalf("a reader sees %s", overview)
		}
		if !strings.Contains(overview, "regions") {
			return overview
		}
		return ""
	})
	contains(t, r.runInConsole(t, ann, "DELETE FROM regions"), "ERROR 1142")
	contains(t, r.call(t, ann, "POST ask", `["SELECT * FROM orders", "CALL kintsugi_pipeline('feed', 'pause')"]`, http.StatusOK), "SELECT command denied", "CALL command denied")
	r.gives(t, "SELECT COUNT(*) FROM regions", "8")
	r.call(t, root, "POST run", `{"sql": "`+strings.Repeat(" ", 1<<20)+`"}`, http.StatusRequestEntityTooLarge)

	r.call(t, root, "DELETE session", "", http.StatusOK)
	r.call(t, root, "GET overview", "", http.StatusUnauthorized)
	rewriteFile(t, r.Path, "ann-secret", "another")
	sure(t, r.cmd.Process.Signal(syscall.SIGHUP))
	r.awaitMetric(t, 1, "kintsugi_client_connections")
	r.call(t, ann, "GET overview", "", http.StatusUnauthorized)
	terminate(t, r.Process)
}

func TestConsoleThrottlesStrangersOnly(t *testing.T) {
	r := run(t, testenv.NewCluster(t, "e", consoleUsers))
	signIn := func(ctx context.Context, browser *http.Client, password string) int {
		body := strings.NewReader(`{"user": "ann", "password": "` + password + `"}`)
		request, _ := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+r.HTTP+"/api/session", body)
		response, err := browser.Do(request)
		if err != nil {
			return 0
		}
		_ = response.Body.Close()
		return response.StatusCode
	}
	jar, err := cookiejar.New(nil)
	sure(t, err)
	known := &http.Client{Jar: jar}
	if status := signIn(t.Context(), known, "ann-secret"); status != http.StatusOK {
		t.Fatalf("the first sign-in got %d", status)
	}

	// Unthrottled, these would all be refused at once. As it is, the last would wait for half a minute.
	const guesses = 70
	refused := make(chan int, guesses)
	for range guesses {
		go func() { refused <- signIn(t.Context(), http.DefaultClient, "wrong") }()
	}
	for range 12 {
		if status := <-refused; status != http.StatusUnauthorized {
			t.Fatalf("a wrong password got %d", status)
		}
	}
	if status := signIn(t.Context(), known, "ann-secret"); status != http.StatusOK || len(refused) > guesses/2 {
		t.Errorf("at the stranger's address, the user got %d, after %d more guesses", status, len(refused))
	}
	terminate(t, r.Process)
}
