package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"net/http/cookiejar"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"kintsugi/testenv"
)

var screenshots = flag.String("screenshots", "", "the folder in which the console's test leaves its pictures")

const (
	consoleUsers = "users:\n  - {name: root, password: \"\", role: admin}\n  - {name: ann, password: ann-secret, tables: [regions]}\n"
	markup       = `<img src=x onerror=alert(1)><b>bold</b>`
)

type page struct {
	*testenv.Browser
	t *testing.T
}

func (p page) shows(selector string, texts ...string) {
	p.t.Helper()
	until(p.t, func() string {
		all := strings.Join(p.Texts(selector), "\n")
		if at := slices.IndexFunc(texts, func(text string) bool { return !strings.Contains(all, text) }); at >= 0 {
			return fmt.Sprintf("%s has no %q in\n%s\n%s", selector, texts[at], all, p.Complaints())
		}
		return ""
	})
}

func (p page) run(sql string) {
	p.t.Helper()
	p.shows("#run:enabled", "Run")
	p.Type("#sql", sql)
	p.Click("#run")
}

func (p page) signIn(user, password string) {
	p.t.Helper()
	p.shows("#sign-in", "Sign in")
	p.Type("#user", user)
	p.Type("#password", password)
	p.Click("#sign-in button")
}

func (p page) picture(name string) {
	if *screenshots != "" {
		p.Screenshot(filepath.Join(*screenshots, name+".png"))
	}
}

func TestConsoleInABrowser(t *testing.T) {
	p := page{testenv.NewBrowser(t, 1440, 1000), t}
	proxy := testenv.NewProxy(t, testenv.Postgres(t))
	urls := []string{testenv.MySQL(t).NewDatabase(t).URL, testenv.Postgres(t).NewDatabase(t).URLAt(proxy.Port), "embedded:"}
	r := run(t, testenv.ClusterOf(t, urls, shopTables+consoleUsers+"faults: {shard_timeout: 2s}"))
	r.exec(t, shopScript()...)
	p.Open("http://" + r.HTTP)
	p.picture("sign-in")
	p.signIn("root", "")
	p.shows("#shards", "s1MySQLup", "s2PostgreSQLup", "s3DuckDBup")
	p.shows("#tables", "orders12,000{hash: id}skew 1.0", "regions8{replicated: true}")

	p.run("SELECT c.region_id, COUNT(*) AS orders, SUM(o.total) AS revenue\nFROM orders o JOIN customers c ON c.id = o.customer_id\nWHERE c.credit > 4000\nGROUP BY 1 ORDER BY 3 DESC")
	p.shows("#summary", "8 rows")
	p.shows(".node", "Stage 1", "s1", "s2", "s3", " ms", " B", "to the client")
	p.shows("#stage", "MySQLs1SELECT", "PostgreSQLs2SELECT")
	p.shows("#statements .picked", "done", "root", "SELECT c.region_id")
	p.picture("query")
	p.Click(".column:last-child .node")
	p.shows("#stage", "DuckDBrouterSELECT")
	if seams, nodes := len(p.Texts("#graph path")), len(p.Texts(".node")); nodes < 2 || seams < nodes-1 {
		t.Errorf("%d edges join %d stages", seams, nodes)
	}
	p.Click("#explain")
	p.shows("#about", "planned, not run")

	p.run("CREATE TABLE `" + markup + "` (n INT); INSERT INTO regions VALUES (99, '<b>bold</b>')")
	p.shows("#result", "1 row changed")
	p.shows("#tables", markup)
	p.run("SELECT name AS `" + markup + "`, NULL FROM regions WHERE id = 99 AND name <> '" + markup + "'")
	p.shows("#result", markup, "<b>bold</b>NULL")
	p.run("SELECT `" + markup + "` FROM regions")
	p.shows("#result .error", "ERROR 1054", markup)
	p.shows("#statements", "failed", markup)
	if made := p.Texts("aside img, main img, td b, th b, pre b, b b, .error b"); len(made) > 0 {
		t.Errorf("text became elements: %q", made)
	}
	p.run("SELECT id FROM orders LIMIT 5000")
	p.shows("#summary", "the first 1,000 rows")

	proxy.Pause(true)
	p.run("SELECT COUNT(*) FROM orders")
	p.shows("#result .error", "shard s2")
	p.shows("#shards", "s2PostgreSQLdown")
	p.picture("shard-down")
	proxy.Pause(false)
	if complaints := p.Complaints(); len(complaints) > 0 {
		t.Errorf("the page logged %q", complaints)
	}

	p.Click("#sign-out")
	p.signIn("ann", "wrong")
	p.shows("#refusal", "Access denied for user 'ann'")
	p.signIn("ann", "ann-secret")
	p.shows("#tables", "regions")
	p.run("SELECT * FROM orders")
	p.shows("#result .error", "ERROR 1142")
}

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

func TestConsoleKeepsToAnAccountsLimits(t *testing.T) {
	r := run(t, testenv.NewCluster(t, "ee", shopTables+consoleUsers))
	r.exec(t, shopScript()[:4]...)
	field := func(answer, name string) (value string) {
		var fields map[string]json.RawMessage
		sure(t, json.Unmarshal([]byte(answer), &fields))
		sure(t, json.Unmarshal(fields[name], &value))
		return value
	}
	for _, route := range []string{"GET overview", "GET statements/1", "POST sql", "DELETE session"} {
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
	id := field(r.call(t, root, "POST sql", `{"sql": "SELECT COUNT(*) FROM orders"}`, http.StatusOK), "statement")
	contains(t, r.call(t, root, "GET statements/"+id, "", http.StatusOK), `"stages"`)
	r.call(t, ann, "GET statements/"+id, "", http.StatusNotFound)
	until(t, func() string {
		overview := r.call(t, ann, "GET overview", "", http.StatusOK)
		if strings.Contains(overview, "orders") {
			t.Fatalf("a reader sees %s", overview)
		}
		if !strings.Contains(overview, "regions") {
			return overview
		}
		return ""
	})
	contains(t, r.call(t, ann, "POST sql", `{"sql": "DELETE FROM regions"}`, http.StatusOK), "ERROR 1142")
	contains(t, r.call(t, root, "POST sql", `{"sql": "SELECT 1; DELETE FROM regions", "explain": true}`, http.StatusOK), "one statement at a time")
	r.gives(t, "SELECT COUNT(*) FROM regions", "8")
	r.call(t, root, "POST sql", `{"sql": "`+strings.Repeat(" ", 1<<20)+`"}`, http.StatusRequestEntityTooLarge)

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
