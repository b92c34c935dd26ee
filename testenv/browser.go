package testenv

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"testing"
)

// Browser is a headless Chromium, driven by the WebDriver protocol.
type Browser struct {
	t   testing.TB
	url string
	// Downloads is the folder in which it saves files.
	Downloads string
}

// WebDriver's codes for keys. Control and Shift stay down until Release.
const (
	Release   = "\ue000"
	Backspace = "\ue003"
	Tab       = "\ue004"
	Enter     = "\ue007"
	Shift     = "\ue008"
	Control   = "\ue009"
	Escape    = "\ue00c"
	Home      = "\ue011"
)

type object = map[string]any

// NewBrowser starts a browser that ends with the test. It finds chromedriver on PATH, and Chromium there or in $CHROMIUM.
func NewBrowser(t testing.TB) *Browser {
	t.Helper()
	driver, err := exec.LookPath("chromedriver")
	program, otherErr := exec.LookPath(cmp.Or(os.Getenv("CHROMIUM"), "chromium"))
	if err != nil || otherErr != nil {
		check(t, fmt.Errorf("a browser is %w: put chromium and chromedriver on PATH", errNotInstalled))
	}
	port, profile := FreePort(t), t.TempDir()
	b := &Browser{t, "http://" + loopback(port), t.TempDir()}
	process := Spawn(t, exec.Command(driver, fmt.Sprint("--port=", port)))
	check(t, process.Await(func(context.Context) error { return b.send(http.MethodGet, "/status", nil, new(any)) }))
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update",
		"--disable-sync", "--disable-dev-shm-usage", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
		"--window-size=1440,900", "--user-data-dir=" + profile,
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // It does not start as root otherwise.
	}
	var session struct{ SessionID string }
	check(t, b.send(http.MethodPost, "/session", object{"capabilities": object{"alwaysMatch": object{
		"goog:loggingPrefs":  object{"browser": "WARNING"},
		"goog:chromeOptions": object{"binary": program, "args": args, "prefs": object{"download.default_directory": b.Downloads}},
	}}}, &session))
	b.url += "/session/" + session.SessionID
	t.Cleanup(func() { _ = b.send(http.MethodDelete, "", nil, new(any)) })
	return b
}

// In gives the same browser to a subtest.
func (b *Browser) In(t testing.TB) *Browser { return &Browser{t, b.url, b.Downloads} }

func (b *Browser) send(method, path string, body object, value any) error {
	var text []byte
	if body != nil {
		text, _ = json.Marshal(body) // It holds only strings, numbers and booleans.
	}
	ctx, cancel := context.WithTimeout(context.Background(), startTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, b.url+path, bytes.NewReader(text))
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	var answer struct{ Value json.RawMessage }
	if err := json.NewDecoder(response.Body).Decode(&answer); err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s %s: %.400s", path, text, answer.Value)
	}
	return json.Unmarshal(answer.Value, value)
}

func (b *Browser) post(path string, body object, value any) {
	b.t.Helper()
	check(b.t, b.send(http.MethodPost, path, body, value))
}

// Open loads a page.
func (b *Browser) Open(url string) { b.t.Helper(); b.post("/url", object{"url": url}, new(any)) }

// Reload loads the page again.
func (b *Browser) Reload() { b.t.Helper(); b.post("/refresh", object{}, new(any)) }

// Back presses the browser's Back button.
func (b *Browser) Back() { b.t.Helper(); b.post("/back", object{}, new(any)) }

// Confirm presses OK in the dialog that the page has opened.
func (b *Browser) Confirm() { b.t.Helper(); b.post("/alert/accept", object{}, new(any)) }

// InNewTab does some work in an empty tab, and closes that.
func (b *Browser) InNewTab(work func()) {
	b.t.Helper()
	var first string
	var second struct{ Handle string }
	check(b.t, b.send(http.MethodGet, "/window", nil, &first))
	b.post("/window/new", object{"type": "tab"}, &second)
	b.post("/window", object{"handle": second.Handle}, new(any))
	defer func() {
		check(b.t, b.send(http.MethodDelete, "/window", nil, new(any)))
		b.post("/window", object{"handle": first}, new(any))
	}()
	work()
}

// Resize sets the size of the page, in CSS pixels.
func (b *Browser) Resize(width, height int) {
	b.t.Helper()
	metrics := object{"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false}
	b.post("/goog/cdp/execute", object{"cmd": "Emulation.setDeviceMetricsOverride", "params": metrics}, new(any))
}

// Clipboard gives the text that the page has copied.
func (b *Browser) Clipboard() string {
	b.t.Helper()
	b.post("/permissions", object{"descriptor": object{"name": "clipboard-read"}, "state": "granted"}, new(any))
	return b.Evaluate("navigator.clipboard.readText()")
}

func (b *Browser) element(selector string) string {
	b.t.Helper()
	var found map[string]string
	b.post("/element", object{"using": "css selector", "value": selector}, &found)
	return "/element/" + found["element-6066-11e4-a52e-4f735466cecf"]
}

// Click clicks the first element that matches.
func (b *Browser) Click(selector string) {
	b.t.Helper()
	b.post(b.element(selector)+"/click", object{}, new(any))
}

// Press sends keys to an element, which gets the focus.
func (b *Browser) Press(selector, keys string) {
	b.t.Helper()
	b.post(b.element(selector)+"/value", object{"text": keys}, new(any))
}

// Fill replaces the text of a field at once, as pasting does.
func (b *Browser) Fill(selector, text string) {
	b.t.Helper()
	b.Press(selector, Control+"a"+Release+Backspace)
	b.post("/goog/cdp/execute", object{"cmd": "Input.insertText", "params": object{"text": text}}, new(any))
}

// Evaluate gives the value of a JavaScript expression, which may use await, as a text.
func (b *Browser) Evaluate(expression string) (value string) {
	b.t.Helper()
	b.post("/execute/sync", object{"args": []string{}, "script": "return (async () => String(await (" + expression + ")))()"}, &value)
	return value
}

// Texts gives the text of each element that matches and is on show.
func (b *Browser) Texts(selector string) (texts []string) {
	b.t.Helper()
	b.post("/execute/sync", object{"args": []string{selector},
		"script": "return [...document.querySelectorAll(arguments[0])].filter(e => e.checkVisibility()).map(e => e.textContent)"}, &texts)
	return texts
}

// Complaints lists the warnings and errors that the pages have logged since the last call, such as a refused request.
func (b *Browser) Complaints() (complaints []string) {
	b.t.Helper()
	var entries []struct{ Message string }
	b.post("/se/log", object{"type": "browser"}, &entries)
	for _, entry := range entries {
		complaints = append(complaints, entry.Message)
	}
	return complaints
}

// Screenshot writes the window as a PNG file.
func (b *Browser) Screenshot(path string) {
	b.t.Helper()
	var image []byte
	check(b.t, b.send(http.MethodGet, "/screenshot", nil, &image))
	check(b.t, os.WriteFile(path, image, 0o600))
}
