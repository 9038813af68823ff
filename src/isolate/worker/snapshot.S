/* Puts the output of runsdk-snapshot into the worker. */
        .section .rodata
        .balign 16
        .globl kRunsdkSnapshotBegin, kRunsdkSnapshotEnd
kRunsdkSnapshotBegin:
        .incbin RUNSDK_SNAPSHOT_PATH
kRunsdkSnapshotEnd:

        .section .note.GNU-stack, "", %progbits
