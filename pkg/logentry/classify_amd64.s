//go:build !purego

#include "textflag.h"

#define SPLAT(value, x, y) \
	MOVL         $value, AX \
	VMOVD        AX, x      \
	VPBROADCASTB x, y

// STORE writes the top bits of lo and hi, less the first CX, to out.
#define STORE(lo, hi, out) \
	VPMOVMSKB lo, AX  \
	VPMOVMSKB hi, BX  \
	SHLQ      $32, BX \
	ORQ       BX, AX  \
	SHRQ      CX, AX  \
	MOVQ      AX, out

// func classifyAVX2(text *byte, n int, out *classes)
TEXT ·classifyAVX2(SB), NOSPLIT, $0-24
	MOVQ text+0(FP), SI
	MOVQ n+8(FP), DX
	MOVQ out+16(FP), DI
	LEAQ (SI)(DX*1), DX  // the end
	LEAQ -64(DX), R8     // the last place that a load may start
	SPLAT(0x22, X4, Y4)
	SPLAT(0x5c, X5, Y5)
	SPLAT(0x1f, X6, Y6)

loop:
	// The last load overlaps the one before it, so as not to pass the end.
	MOVQ    SI, R9
	CMPQ    R9, R8
	CMOVQHI R8, R9
	MOVQ    SI, CX
	SUBQ    R9, CX
	VMOVDQU (R9), Y0
	VMOVDQU 32(R9), Y1

	VPCMPEQB Y0, Y4, Y2
	VPCMPEQB Y1, Y4, Y3
	STORE(Y2, Y3, 0(DI))

	VPCMPEQB Y0, Y5, Y2
	VPCMPEQB Y1, Y5, Y3
	STORE(Y2, Y3, 8(DI))

	VPMAXUB  Y0, Y6, Y2
	VPMAXUB  Y1, Y6, Y3
	VPCMPEQB Y2, Y6, Y2
	VPCMPEQB Y3, Y6, Y3
	STORE(Y2, Y3, 16(DI))

	STORE(Y0, Y1, 24(DI))

	ADDQ $64, SI
	ADDQ $32, DI
	CMPQ SI, DX
	JB   loop
	VZEROUPPER
	RET
