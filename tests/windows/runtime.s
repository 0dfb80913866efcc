# The symbols that Rust's library expects of Microsoft's C runtime, and that MinGW's lacks or names otherwise.

    .text
    .globl __chkstk
__chkstk:
    jmp ___chkstk_ms

    .data
    .globl _fltused
_fltused:
    .long 0

# A panic is thrown as a C++ exception, whose description points to this table. Nothing calls through it.
    .globl "??_7type_info@@6B@"
"??_7type_info@@6B@":
    .quad 0
