//go:build !linux

package target

import (
	"errors"
	"syscall"
)

func childAttributes() *syscall.SysProcAttr { return nil }

func evict(string) error { return errors.New("evicting files from the page cache needs Linux") }
