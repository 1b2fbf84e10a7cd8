package helm

import (
	"errors"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

func stopWithParent() *syscall.SysProcAttr { return nil }

func arguments(int) ([]string, error) { return nil, errors.ErrUnsupported }

func executablePath(int) string { return "" }

// findProcess searches a snapshot of all processes, because that is where Windows lists each one's parent.
func findProcess(pid int) (process, error) {
	snapshot, err := windows.CreateToolhelp32Snapshot(windows.TH32CS_SNAPPROCESS, 0)
	if err != nil {
		return process{}, err
	}
	defer func() { _ = windows.CloseHandle(snapshot) }()
	entry := windows.ProcessEntry32{Size: uint32(unsafe.Sizeof(windows.ProcessEntry32{}))}
	for err = windows.Process32First(snapshot, &entry); err == nil; err = windows.Process32Next(snapshot, &entry) {
		if int(entry.ProcessID) == pid {
			name := windows.UTF16ToString(entry.ExeFile[:])
			return process{pid: pid, parent: int(entry.ParentProcessID), name: name}, nil
		}
	}
	return process{}, err
}
