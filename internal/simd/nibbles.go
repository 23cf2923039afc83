package simd

// ExpandNibbles writes two bytes to dst for each of src: what alphabet has for its low four bits, and for its high four.
func ExpandNibbles(dst, src []byte, alphabet *[16]byte) {
	dst = dst[:2*len(src)]
	for i := expandNibbleVectors(dst, src, alphabet); i < len(src); i++ {
		dst[2*i], dst[2*i+1] = alphabet[src[i]%16], alphabet[src[i]/16]
	}
}
