package client

import (
	"strings"
	"testing"

	"kintsugi/testenv"
)

// No connection is made.
func TestRouterOnAnotherMachineIsVerified(t *testing.T) {
	for login, verified := range map[Login]bool{
		{Address: "192.0.2.1:4306"}:                     true,
		{Address: "192.0.2.1:4306", TLS: "skip-verify"}: false,
		{Address: "127.0.0.1:4306"}:                     false,
		{Address: "localhost:4306"}:                     false,
		{Address: "localhost:4306", TLS: "true"}:        true,
	} {
		address, encryption, err := login.route(t.Context())
		if err != nil || address != login.Address || encryption.Config.InsecureSkipVerify == verified {
			t.Errorf("%+v: got %s, %+v, %v", login, address, encryption, err)
		}
	}
}

func TestUnverifiedRouterNamesTheFlags(t *testing.T) {
	login := loginAt(t, testenv.MySQL(t).NewDatabase(t).URL)
	login.TLS = "true"
	if _, err := Connect(t.Context(), login); err == nil || !strings.Contains(err.Error(), "--tls skip-verify") {
		t.Errorf("got %v", err)
	}
	login.TLS = "skip-verify"
	connected(t, login)
}
