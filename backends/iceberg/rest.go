package iceberg

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"kintsugi/backends/storage"
	"kintsugi/config"
)

const requestTimeout = time.Minute

// restCatalog asks a catalog for a table's metadata. It takes no addresses or keys from the answers, and follows no redirect.
type restCatalog struct {
	config.IcebergCatalog
	client *http.Client

	mu sync.Mutex
	// session is nil until the catalog has been reached, and once it has refused the token.
	session *restSession
}

type restSession struct {
	token string
	// base is the address that the catalog's namespaces lie below. Separator parts the levels of one.
	base, separator string
}

func newRESTCatalog(declared config.IcebergCatalog) *restCatalog {
	declared.URL = strings.TrimSuffix(declared.URL, "/")
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &restCatalog{IcebergCatalog: declared, client: &http.Client{Transport: storage.NewTransport(), CheckRedirect: stay, Timeout: requestTimeout}}
}

// refusal is an answer other than 200.
type refusal struct {
	status  int
	message string
}

func (r *refusal) Error() string {
	return strings.TrimSuffix(fmt.Sprintf("it answers %d %s: %.300s", r.status, http.StatusText(r.status), r.message), ": ")
}

// statusTokenExpired is the protocol's own.
const statusTokenExpired = 419

func isUnauthorized(err error) bool {
	refused, ok := errors.AsType[*refusal](err)
	return ok && (refused.status == http.StatusUnauthorized || refused.status == statusTokenExpired)
}

// metadata takes a name such as sales.trips. It signs in again if its token has run out.
func (c *restCatalog) metadata(ctx context.Context, name string) (document []byte, err error) {
	c.mu.Lock()
	session := c.session
	c.mu.Unlock()
	if session != nil {
		document, err = c.load(ctx, session, name)
	}
	if session == nil || isUnauthorized(err) {
		if session, err = c.signIn(ctx); err == nil {
			document, err = c.load(ctx, session, name)
		}
		c.mu.Lock()
		c.session = session
		c.mu.Unlock()
	}
	if isUnauthorized(err) {
		err = fmt.Errorf("%w; check the token, or the client's id and secret", err)
	}
	if err != nil {
		return nil, fmt.Errorf("%s in the catalog at %s: %w", name, c.URL, err)
	}
	return document, nil
}

func (c *restCatalog) signIn(ctx context.Context) (*restSession, error) {
	session := &restSession{token: c.Token}
	if c.ClientID != "" {
		var granted struct {
			Token string `json:"access_token"`
		}
		form := url.Values{
			"grant_type": {"client_credentials"}, "client_id": {c.ClientID}, "client_secret": {c.ClientSecret}, "scope": {cmp.Or(c.Scope, "catalog")},
		}
		if err := ask(ctx, c.client, cmp.Or(c.TokenURL, c.URL+"/v1/oauth/tokens"), "", form, &granted); err != nil {
			return nil, err
		}
		session.token = granted.Token
	}
	type properties struct {
		Prefix    string `json:"prefix"`
		Separator string `json:"namespace-separator"`
	}
	var settings struct {
		Defaults  properties `json:"defaults"`
		Overrides properties `json:"overrides"`
	}
	address := c.URL + "/v1/config"
	if c.Warehouse != "" {
		address += "?warehouse=" + url.QueryEscape(c.Warehouse)
	}
	if err := ask(ctx, c.client, address, session.token, nil, &settings); err != nil {
		return nil, err
	}
	session.base = strings.TrimSuffix(c.URL+"/v1/"+strings.Trim(cmp.Or(settings.Overrides.Prefix, settings.Defaults.Prefix), "/"), "/")
	session.separator = cmp.Or(settings.Overrides.Separator, settings.Defaults.Separator, "%1F")
	return session, nil
}

func (c *restCatalog) load(ctx context.Context, session *restSession, name string) ([]byte, error) {
	levels := strings.Split(name, ".")
	for i, level := range levels {
		levels[i] = url.PathEscape(level)
	}
	last := len(levels) - 1
	address := session.base + "/namespaces/" + strings.Join(levels[:last], session.separator) + "/tables/" + levels[last]
	var loaded struct {
		Metadata json.RawMessage `json:"metadata"`
	}
	err := ask(ctx, c.client, address+"?snapshots=refs", session.token, nil, &loaded)
	return loaded.Metadata, err
}

// ask posts a form, if it has one.
func ask[Answer any](ctx context.Context, client *http.Client, address, token string, form url.Values, answer *Answer) error {
	method := http.MethodGet
	if form != nil {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(ctx, method, address, strings.NewReader(form.Encode()))
	if err != nil {
		return err
	}
	if form != nil {
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	body := json.NewDecoder(io.LimitReader(response.Body, mostMetadataBytes))
	if response.StatusCode != http.StatusOK {
		var failure struct {
			Error struct {
				Message string `json:"message"`
			} `json:"error"`
		}
		_ = body.Decode(&failure) // The status says enough.
		return &refusal{response.StatusCode, failure.Error.Message}
	}
	if err := body.Decode(answer); err != nil {
		return fmt.Errorf("its answer is not that of an Iceberg REST catalog: %w", err)
	}
	return nil
}
