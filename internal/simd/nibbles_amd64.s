//go:build !purego

#include "textflag.h"

// func expandNibbles(dst, src []byte, alphabet *[16]byte)
TEXT ·expandNibbles(SB), NOSPLIT, $0-56
	MOVQ           dst_base+0(FP), DI
	MOVQ           src_base+24(FP), SI
	MOVQ           src_len+32(FP), CX
	MOVQ           alphabet+48(FP), AX
	VBROADCASTI128 (AX), Y0
	MOVL           $0x0f, AX
	VMOVD          AX, X1
	VPBROADCASTB   X1, Y1

loop:
	// Each byte becomes a word, whose upper byte gets the high nibble.
	VPMOVZXBW (SI), Y2
	VPSLLW    $4, Y2, Y3
	VPOR      Y3, Y2, Y2
	VPAND     Y1, Y2, Y2
	VPSHUFB   Y2, Y0, Y2
	VMOVDQU   Y2, (DI)
	ADDQ      $16, SI
	ADDQ      $32, DI
	SUBQ      $16, CX
	JG        loop
	VZEROUPPER
	RET
