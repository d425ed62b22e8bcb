//go:build unix

package runner

import (
	"os/exec"
	"syscall"
)

// ignoreTerminal keeps Ctrl-C from a driver, which has yet to stop its job.
func ignoreTerminal(command *exec.Cmd) { command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} }
