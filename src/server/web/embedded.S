/* An EmbeddedFile of assets.h for each name. */
        .section .data.rel.ro, "aw"
        .balign 8
        .globl kRunsdkAssetsBegin, kRunsdkAssetsEnd
kRunsdkAssetsBegin:
        .irp name, RUNSDK_ASSETS
        .quad 1f, 2f, 3f
        .pushsection .rodata
1:      .asciz "\name"
2:      .incbin "\name"
3:
        .popsection
        .endr
kRunsdkAssetsEnd:

        .section .note.GNU-stack, "", %progbits
