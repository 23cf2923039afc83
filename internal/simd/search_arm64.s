//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// func findProbe(text string, places int, p *Probe) int
TEXT ·findProbe(SB), NOSPLIT, $0-40
	MOVD  text_base+0(FP), R0
	MOVD  places+16(FP), R1
	MOVD  p+24(FP), R2
	MOVD  Probe_middle(R2), R8
	MOVD  Probe_last(R2), R9
	ADD   $Probe_wanted, R2, R3
	VLD3R (R3), [V0.D2, V1.D2, V2.D2]
	ADD   $Probe_ignored, R2, R3
	VLD3R (R3), [V3.D2, V4.D2, V5.D2]
	SUB   $16, R1                     // where the last step starts
	MOVD  ZR, R2

step:
	ADD   R2, R0, R3
	ADD   R8, R3, R4
	ADD   R9, R3, R5
	VLD1  (R3), [V6.B16]
	VLD1  (R4), [V7.B16]
	VLD1  (R5), [V8.B16]
	VORR  V3.B16, V6.B16, V6.B16
	VORR  V4.B16, V7.B16, V7.B16
	VORR  V5.B16, V8.B16, V8.B16
	VCMEQ V0.B16, V6.B16, V6.B16
	VCMEQ V1.B16, V7.B16, V7.B16
	VCMEQ V2.B16, V8.B16, V8.B16
	VAND  V7.B16, V6.B16, V6.B16
	VAND  V8.B16, V6.B16, V6.B16
	VMOV  V6.D[0], R4
	VMOV  V6.D[1], R5
	CBNZ  R4, found
	CBNZ  R5, foundInUpperHalf
	CMP   R1, R2
	BEQ   none

	// The last step overlaps the one before it, so that nothing is read past the end.
	ADD  $16, R2
	CMP  R1, R2
	CSEL LT, R2, R1, R2
	B    step

none:
	MOVD $-1, R2
	MOVD R2, ret+32(FP)
	RET

foundInUpperHalf:
	ADD  $8, R2
	MOVD R5, R4

found:
	RBIT R4, R4
	CLZ  R4, R4
	ADD  R4>>3, R2, R2
	MOVD R2, ret+32(FP)
	RET
