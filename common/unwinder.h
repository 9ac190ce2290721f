/* Which libunwind the shim uses, for it and for `vramtrace doctor`. */
#ifndef VT_COMMON_UNWINDER_H
#define VT_COMMON_UNWINDER_H

/* The wheel and the tarball put this beside the shim, and it comes first. */
#define VT_OWN_UNWINDER "libvramtrace-unwind.so"

#if defined(__aarch64__)
/* Up to 1.8.1 libunwind loses the stack at a signed return address; our own copy is corrected. */
#define VT_TRUSTS_SYSTEM_UNWINDER 0
#define VT_UNWINDER_NAME "The wheel's own libunwind"
#define VT_GET_UNWINDER "Install the wheel or the tarball."
#else
#define VT_TRUSTS_SYSTEM_UNWINDER 1
#define VT_UNWINDER_NAME "libunwind.so.8"
#define VT_GET_UNWINDER "Install libunwind8 (Debian, Ubuntu) or libunwind (Fedora, RHEL)."
#endif

#endif
