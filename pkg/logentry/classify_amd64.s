//go:build !purego

#include "textflag.h"

#define SPLAT(value, x, y) \
	MOVL         $value, AX \
	VMOVD        AX, x      \
	VPBROADCASTB x, y

// STORE writes the top bit of each byte of lo and hi to the word at offset.
#define STORE(lo, hi, offset) \
	VPMOVMSKB lo, AX         \
	VPMOVMSKB hi, BX         \
	MOVL      AX, offset(DI) \
	MOVL      BX, offset+4(DI)

// func classifyAVX2(text *byte, chunks int, out *classes)
TEXT ·classifyAVX2(SB), NOSPLIT, $0-24
	MOVQ text+0(FP), SI
	MOVQ chunks+8(FP), CX
	MOVQ out+16(FP), DI
	SPLAT(0x22, X4, Y4)
	SPLAT(0x5c, X5, Y5)
	SPLAT(0x1f, X6, Y6)

loop:
	VMOVDQU (SI), Y0
	VMOVDQU 32(SI), Y1

	VPCMPEQB Y0, Y4, Y2
	VPCMPEQB Y1, Y4, Y3
	STORE(Y2, Y3, 0)

	VPCMPEQB Y0, Y5, Y2
	VPCMPEQB Y1, Y5, Y3
	STORE(Y2, Y3, 8)

	VPMAXUB  Y0, Y6, Y2
	VPMAXUB  Y1, Y6, Y3
	VPCMPEQB Y2, Y6, Y2
	VPCMPEQB Y3, Y6, Y3
	STORE(Y2, Y3, 16)

	STORE(Y0, Y1, 24)

	ADDQ $64, SI
	ADDQ $32, DI
	DECQ CX
	JNZ  loop
	VZEROUPPER
	RET
