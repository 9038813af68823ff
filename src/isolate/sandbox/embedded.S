/* Puts the snapshot and the guest's libraries into the sandbox program. */
        .section .rodata
        .balign 16
        .globl kRunsdkSnapshotBegin, kRunsdkSnapshotEnd
kRunsdkSnapshotBegin:
        .incbin "guest.snapshot"
kRunsdkSnapshotEnd:

/* A Library of libraries.h for each name. */
        .section .data.rel.ro, "aw"
        .balign 8
        .globl kRunsdkLibrariesBegin, kRunsdkLibrariesEnd
kRunsdkLibrariesBegin:
        .irp name, RUNSDK_LIBRARIES
        .quad 1f, 2f, 3f, 4f, 5f
        .pushsection .rodata
1:      .asciz "\name"
2:      .incbin "libraries/\name\().js"
3:      .balign 16
4:      .incbin "libraries/\name\().cache"
5:
        .popsection
        .endr
kRunsdkLibrariesEnd:

        .section .note.GNU-stack, "", %progbits
