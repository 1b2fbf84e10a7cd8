package helm

import "syscall"

// dyingWithParent stops Helm even if hpafix is killed outright.
func dyingWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM} }
