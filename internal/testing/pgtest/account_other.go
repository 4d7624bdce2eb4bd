//go:build !unix

package pgtest

import (
	"os/exec"
	"syscall"
)

const stopSignal = syscall.SIGKILL

// account is always the current user here.
type account struct{}

func serverAccount(...string) (account, error) { return account{}, nil }

func (account) apply(*exec.Cmd) {}
