package helm

import (
	"encoding/binary"
	"errors"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

func stopWithParent() *syscall.SysProcAttr { return nil }

// readCommand parses kern.procargs2. That holds the number of arguments in four bytes, the executable's path padded
// with zero bytes, and then the arguments.
func readCommand(pid int) (program string, args []string, _ error) {
	raw, err := unix.SysctlRaw("kern.procargs2", pid)
	if err != nil || len(raw) < 4 {
		return "", nil, errors.Join(errors.ErrUnsupported, err)
	}
	program, rest, _ := strings.Cut(string(raw[4:]), "\x00")
	words := strings.Split(strings.TrimLeft(rest, "\x00"), "\x00")
	count := min(int(binary.NativeEndian.Uint32(raw)), len(words))
	return program, words[:max(count, 1)], nil
}

func arguments(pid int) ([]string, error) {
	_, args, err := readCommand(pid)
	return args, err
}

func executablePath(pid int) string {
	program, _, _ := readCommand(pid) // Without a path, the process is identified by its name.
	return program
}

func findProcess(pid int) (process, error) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return process{}, err
	}
	return process{pid: pid, parent: int(info.Eproc.Ppid), name: unix.ByteSliceToString(info.Proc.P_comm[:])}, nil
}
