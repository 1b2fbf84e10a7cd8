package helm

import (
	"fmt"
	"os"
	"strings"
	"syscall"
)

// dyingWithParent stops Helm even if hpafix is killed outright.
func dyingWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM} }

// arguments returns those of a process, with its program first.
func arguments(pid int) ([]string, error) {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
	return strings.Split(strings.TrimSuffix(string(text), "\x00"), "\x00"), err
}
