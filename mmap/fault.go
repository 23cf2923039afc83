package mmap

import (
	"fmt"
	"runtime/debug"
	"unsafe"
)

// FaultError reports mapped bytes that the kernel could not supply: the file shrank, or its disk failed.
type FaultError struct {
	Offset int64
}

func (e *FaultError) Error() string {
	return fmt.Sprintf("mapped bytes at offset %d cannot be read", e.Offset)
}

// Guard runs read, and returns a *FaultError if a fault inside data cut it short. Other panics pass through.
// It protects only the calling goroutine.
func Guard(data []byte, read func()) (err error) {
	previous := debug.SetPanicOnFault(true)
	defer func() {
		debug.SetPanicOnFault(previous)
		if cause := recover(); cause != nil {
			offset, inside := faultOffset(cause, data)
			if !inside {
				panic(cause)
			}
			err = &FaultError{Offset: offset}
		}
	}()
	read()
	return nil
}

func faultOffset(cause any, data []byte) (offset int64, inside bool) {
	fault, ok := cause.(interface{ Addr() uintptr })
	if !ok {
		return 0, false
	}
	distance := fault.Addr() - uintptr(unsafe.Pointer(unsafe.SliceData(data)))
	return int64(distance), distance < uintptr(len(data))
}
