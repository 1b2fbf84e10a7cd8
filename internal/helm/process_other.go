//go:build !linux && !darwin && !windows

package helm

import (
	"errors"
	"syscall"
)

func stopWithParent() *syscall.SysProcAttr { return nil }

func arguments(int) ([]string, error) { return nil, errors.ErrUnsupported }

func executablePath(int) string { return "" }

func findProcess(int) (process, error) { return process{}, errors.ErrUnsupported }
