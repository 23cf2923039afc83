//go:build !linux

package apitest

import "syscall"

func diesWithParent() *syscall.SysProcAttr { return nil }
