//go:build !linux

package testenv

import "syscall"

// Only Linux can end a child whose parent was killed. Elsewhere Main and the tests' cleanups have to.
func dieWithParent(*syscall.SysProcAttr, syscall.Signal) {}
