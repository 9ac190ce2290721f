/* dlsym decides what RTLD_NEXT and RTLD_DEFAULT mean from its return address, so the hook must
 * leave that address alone: it asks vt_dlsym_target where to go, and jumps there. A C tail call
 * would do the same only as long as the optimiser chose to. */

    .text
    .globl dlsym
    .type dlsym, %function
dlsym:
    .cfi_startproc
#if defined(__x86_64__)
    endbr64
    sub $24, %rsp
    .cfi_adjust_cfa_offset 24
    mov %rdi, (%rsp)
    mov %rsi, 8(%rsp)
    call vt_dlsym_target
    mov (%rsp), %rdi
    mov 8(%rsp), %rsi
    add $24, %rsp
    .cfi_adjust_cfa_offset -24
    jmp *%rax
#elif defined(__aarch64__)
    hint 25 /* paciasp, which is also a landing pad for BTI */
    .cfi_escape 0x2d /* DW_CFA_AARCH64_negate_ra_state */
    stp x0, x1, [sp, -32]!
    .cfi_adjust_cfa_offset 32
    str x30, [sp, 16]
    .cfi_rel_offset x30, 16
    bl vt_dlsym_target
    mov x16, x0
    ldr x30, [sp, 16]
    .cfi_restore x30
    ldp x0, x1, [sp], 32
    .cfi_adjust_cfa_offset -32
    hint 29 /* autiasp */
    .cfi_escape 0x2d
    br x16 /* the register from which a jump may land on `bti c` */
#else
#error "vramtrace supports x86-64 and aarch64"
#endif
    .cfi_endproc
    .size dlsym, . - dlsym

    .section .note.GNU-stack, "", %progbits

/* One object without this note turns branch protection off for the library, and on x86-64 for the
 * whole process. The property is GNU_PROPERTY_*_FEATURE_1_AND: IBT and SHSTK, or BTI and PAC. */
    .section .note.gnu.property, "a"
    .balign 8
    .long 4, 16, 5 /* NT_GNU_PROPERTY_TYPE_0 */
    .asciz "GNU"
#if defined(__x86_64__)
    .long 0xc0000002, 4, 3, 0
#else
    .long 0xc0000000, 4, 3, 0
#endif
