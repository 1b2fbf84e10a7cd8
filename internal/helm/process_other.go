//go:build !linux && !darwin

package helm

import (
	"errors"
	"syscall"
)

func dyingWithParent() *syscall.SysProcAttr { return nil }

func arguments(int) ([]string, error) { return nil, errors.ErrUnsupported }
