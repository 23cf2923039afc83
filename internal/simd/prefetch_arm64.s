//go:build !purego

#include "textflag.h"

// func prefetchAll(table *byte, size int, indexes []uint32)
TEXT ·prefetchAll(SB), NOSPLIT, $0-40
	MOVD table+0(FP), R0
	MOVD size+8(FP), R1
	MOVD indexes_base+16(FP), R2
	MOVD indexes_len+24(FP), R3

next:
	MOVWU.P 4(R2), R4
	MUL     R1, R4
	ADD     R0, R4
	PRFM    (R4), PLDL1KEEP
	SUBS    $1, R3
	BGT     next
	RET
