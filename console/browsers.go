package console

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"strings"
	"time"

	"kintsugi/router/endpoint"
)

const (
	browserCookie   = "kintsugi_browser"
	browserLifetime = 30 * 24 * time.Hour
)

// browsers recognizes a browser that has signed in to an account before. Behind a proxy all requests come from
// one address, and a stranger's failures would otherwise delay everyone. The cookie gives no access.
type browsers struct{ key []byte }

func newBrowsers() browsers { return browsers{[]byte(rand.Text())} }

func (b browsers) signature(id, account string) string {
	mac := hmac.New(sha256.New, b.key)
	mac.Write([]byte(id + "." + account))
	return hex.EncodeToString(mac.Sum(nil))
}

func (b browsers) mark(w http.ResponseWriter, account string) {
	id := rand.Text()
	http.SetCookie(w, &http.Cookie{
		Name: browserCookie, Value: id + "." + b.signature(id, account),
		MaxAge: int(browserLifetime.Seconds()), HttpOnly: true, SameSite: http.SameSiteStrictMode,
	})
}

// originOf keeps the console's failures apart from those of MySQL clients, since the console is itself one on loopback.
func (b browsers) originOf(request *http.Request, account string) endpoint.Origin {
	if cookie, err := request.Cookie(browserCookie); err == nil {
		id, signature, _ := strings.Cut(cookie.Value, ".")
		if hmac.Equal([]byte(signature), []byte(b.signature(id, account))) {
			return endpoint.Origin("browser " + id)
		}
	}
	return "console " + endpoint.OriginOf(request.RemoteAddr)
}
