//go:build amd64 && !purego

#include "go_asm.h"
#include "textflag.h"

// func findProbe(text string, places int, p *Probe) int
TEXT ·findProbe(SB), NOSPLIT, $0-40
	MOVQ         text_base+0(FP), SI
	MOVQ         places+16(FP), CX
	MOVQ         p+24(FP), DX
	MOVQ         Probe_middle(DX), R8
	MOVQ         Probe_last(DX), R9
	ADDQ         SI, R8
	ADDQ         SI, R9
	VPBROADCASTQ Probe_wanted+0(DX), Y0
	VPBROADCASTQ Probe_wanted+8(DX), Y1
	VPBROADCASTQ Probe_wanted+16(DX), Y2
	VPBROADCASTQ Probe_ignored+0(DX), Y3
	VPBROADCASTQ Probe_ignored+8(DX), Y4
	VPBROADCASTQ Probe_ignored+16(DX), Y5
	SUBQ         $32, CX                   // where the last step starts
	XORQ         AX, AX

step:
	VPOR      (SI)(AX*1), Y3, Y6
	VPOR      (R8)(AX*1), Y4, Y7
	VPOR      (R9)(AX*1), Y5, Y8
	VPCMPEQB  Y0, Y6, Y6
	VPCMPEQB  Y1, Y7, Y7
	VPCMPEQB  Y2, Y8, Y8
	VPAND     Y7, Y6, Y6
	VPAND     Y8, Y6, Y6
	VPMOVMSKB Y6, BX
	TESTL     BX, BX
	JNZ       found
	ADDQ      $32, AX
	CMPQ      AX, CX
	JLE       step

	// The last step overlaps the one before it, so that nothing is read past the end.
	SUBQ $32, AX
	CMPQ AX, CX
	MOVQ CX, AX
	JLT  step
	MOVQ $-1, ret+32(FP)
	VZEROUPPER
	RET

found:
	BSFL BX, BX
	ADDQ BX, AX
	MOVQ AX, ret+32(FP)
	VZEROUPPER
	RET
