/* Puts the snapshot and the guest's libraries into the sandbox program. */
        .section .rodata
        .balign 16
        .globl kRunsdkSnapshotBegin, kRunsdkSnapshotEnd
kRunsdkSnapshotBegin:
        .incbin "guest.snapshot"
kRunsdkSnapshotEnd:

/* A Library of libraries.h, with its own code cache and with the text of the library `text`. */
        .macro library name, text
        .quad 1f, .L\text\()_begin, .L\text\()_end, 2f, 3f
        .pushsection .rodata
1:      .asciz "\name"
        .balign 16
2:      .incbin "libraries/\name\().cache"
3:
        .popsection
        .endm

        .section .data.rel.ro, "aw"
        .balign 8
        .globl kRunsdkLibrariesBegin, kRunsdkLibrariesEnd
kRunsdkLibrariesBegin:
        .irp name, RUNSDK_LIBRARIES
        library \name, \name
        .pushsection .rodata
.L\name\()_begin:
        .incbin "libraries/\name\().js"
.L\name\()_end:
        .popsection
        .endr
        library typescript_for_check, typescript
kRunsdkLibrariesEnd:

        .section .note.GNU-stack, "", %progbits
