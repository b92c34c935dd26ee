package console

import (
	"bytes"
	"crypto/rand"
	"embed"
	"io/fs"
	"net/http"
)

//go:embed page
var files embed.FS

//go:embed page/index.html
var index []byte

// policy lets the page load nothing from elsewhere, and run no script but its own files.
const policy = "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

func pageFiles() http.Handler {
	page, _ := fs.Sub(files, "page") // The name is valid.
	return http.FileServerFS(page)
}

// serveIndex admits one inline style sheet, the editor's, by a nonce.
func serveIndex(w http.ResponseWriter, _ *http.Request) {
	nonce := rand.Text()
	w.Header().Set("Content-Security-Policy", policy+"; style-src 'self' 'nonce-"+nonce+"'")
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_, _ = w.Write(bytes.Replace(index, []byte("NONCE"), []byte(nonce), 1))
}
