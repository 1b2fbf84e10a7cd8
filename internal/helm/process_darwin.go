package helm

import (
	"encoding/binary"
	"errors"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

func dyingWithParent() *syscall.SysProcAttr { return nil }

// arguments reads their number, the program's path with its padding, and then the arguments themselves.
func arguments(pid int) ([]string, error) {
	raw, err := unix.SysctlRaw("kern.procargs2", pid)
	if err != nil || len(raw) < 4 {
		return nil, errors.Join(errors.ErrUnsupported, err)
	}
	_, rest, _ := strings.Cut(string(raw[4:]), "\x00")
	words := strings.Split(strings.TrimLeft(rest, "\x00"), "\x00")
	return words[:max(min(int(binary.NativeEndian.Uint32(raw)), len(words)), 1)], nil
}
