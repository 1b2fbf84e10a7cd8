//go:build !linux

package helm

import "syscall"

func dyingWithParent() *syscall.SysProcAttr { return nil }
