package helm

import (
	"fmt"
	"os"
	"strings"
	"syscall"
)

// stopWithParent returns attributes that stop Helm even if hpafix is killed outright.
func stopWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM} }

// arguments returns the command line of a process, with its program first.
func arguments(pid int) ([]string, error) {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
	return strings.Split(strings.TrimSuffix(string(text), "\x00"), "\x00"), err
}

func executablePath(pid int) string { return fmt.Sprintf("/proc/%d/exe", pid) }

// findProcess reads "PID (NAME) STATE PARENT ...", where the name may hold any character.
func findProcess(pid int) (process, error) {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return process{}, err
	}
	_, stat, _ := strings.Cut(string(text), "(")
	end := max(strings.LastIndex(stat, ")"), 0)
	p := process{pid: pid, name: stat[:end]}
	var state string
	_, err = fmt.Sscanf(stat[end:], ") %s %d", &state, &p.parent)
	return p, err
}
