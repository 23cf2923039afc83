//go:build !purego

package simd

// expandNibbleVectors returns how many bytes of src it has expanded.
func expandNibbleVectors(dst, src []byte, alphabet *[16]byte) int {
	done := vectorised(len(src), 16)
	if done > 0 {
		expandNibbles(dst, src[:done], alphabet)
	}
	return done
}

//go:noescape
func expandNibbles(dst, src []byte, alphabet *[16]byte)
