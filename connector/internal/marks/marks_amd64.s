//go:build !purego

#include "textflag.h"

// MARK stores at out(DI) a bit for each of the 32 bytes at in(SI).
// A byte is a control character if its minimum with 0x1f is itself.
#define MARK(in, out) \
	VMOVDQU   in(SI), Y4 \
	VPOR      Y4, Y3, Y3 \
	VPCMPEQB  Y4, Y0, Y5 \
	VPCMPEQB  Y4, Y1, Y6 \
	VPMINUB   Y4, Y2, Y7 \
	VPCMPEQB  Y4, Y7, Y7 \
	VPOR      Y5, Y6, Y5 \
	VPOR      Y5, Y7, Y5 \
	VPMOVMSKB Y5, AX     \
	MOVL      AX, out(DI)

// func findAVX2(found, text *byte, groups int, a, b byte) (ascii bool)
TEXT ·findAVX2(SB), NOSPLIT, $0-33
	MOVQ         found+0(FP), DI
	MOVQ         text+8(FP), SI
	MOVQ         groups+16(FP), CX
	MOVBLZX      a+24(FP), AX
	VMOVD        AX, X0
	VPBROADCASTB X0, Y0
	MOVBLZX      b+25(FP), AX
	VMOVD        AX, X1
	VPBROADCASTB X1, Y1
	MOVL         $0x1f, AX
	VMOVD        AX, X2
	VPBROADCASTB X2, Y2
	VPXOR        Y3, Y3, Y3 // All the bytes, ORed together.

group:
	MARK(0, 0)
	MARK(32, 4)
	ADDQ $64, SI
	ADDQ $8, DI
	DECQ CX
	JNZ  group

	VPMOVMSKB Y3, AX
	TESTL     AX, AX
	SETEQ     ascii+32(FP)
	VZEROUPPER
	RET
