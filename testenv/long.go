package testenv

import "os"

// Long reports whether KINTSUGI_LONG asks for the cases that would make every run of the tests too slow.
func Long() bool { return os.Getenv("KINTSUGI_LONG") != "" }
