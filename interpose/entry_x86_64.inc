/* Stubs that note which route a call took (see routes.h). They may change r11 and nothing else:
 * it carries no argument, and the PLT may change it too. */
#include <cet.h>

#include "interpose/routes.h"

    .section .note.GNU-stack, "", @progbits
    .text

.macro note_route number
    _CET_ENDBR
    movq route_number@gottpoff(%rip), %r11
    movl $\number, %fs:(%r11)
.endm

.macro export_stub symbol, number, wrapper
    .globl \symbol
    .type \symbol, @function
    .p2align 4
\symbol:
    .cfi_startproc
    note_route \number
    jmp \wrapper
    .cfi_endproc
    .size \symbol, . - \symbol
.endm
