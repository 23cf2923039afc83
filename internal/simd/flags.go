package simd

import (
	"encoding/binary"
	"unsafe"
)

// Flags such as null marks follow no pattern, so these kernels never branch on one.

func flagBytes(flags []bool) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(flags))), len(flags))
}

// flagsOfByte holds each bit of its index in a byte of its own.
var flagsOfByte = func() (table [256]uint64) {
	for b := range table {
		for i := range 8 {
			table[b] |= uint64(b>>i&1) << (8 * i)
		}
	}
	return table
}()

// SetFlags sets flags[i] to bit i of mask.
func SetFlags(flags []bool, mask []uint64) {
	bytes := flagBytes(flags)
	for ; len(bytes) >= 64; bytes, mask = bytes[64:], mask[1:] {
		word, out := mask[0], (*[64]byte)(bytes)
		for i := range 8 {
			binary.LittleEndian.PutUint64(out[8*i:], flagsOfByte[byte(word)])
			word >>= 8
		}
	}
	for i := range bytes {
		bytes[i] = byte(mask[0] >> i & 1)
	}
}

// OrFlags sets dst[i] for each flags[i] that is set.
func OrFlags(dst, flags []bool) {
	in, out := flagBytes(flags), flagBytes(dst[:len(flags)])
	for ; len(in) >= 8 && len(out) >= 8; in, out = in[8:], out[8:] {
		binary.LittleEndian.PutUint64(out, load(out)|load(in))
	}
	for i, flag := range in {
		out[i] |= flag
	}
}
