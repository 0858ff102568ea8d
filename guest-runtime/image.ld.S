/* The layout of a guest image. The C preprocessor reads this first. */
#include <virtine/abi.h>

ENTRY(_start)

PHDRS {
    code PT_LOAD FLAGS(5);
    constants PT_LOAD FLAGS(4);
    data PT_LOAD FLAGS(6);
}

SECTIONS {
    . = VIRTINE_IMAGE_BASE;
    .text : { *(.text._start) *(.text .text.*) } :code

    . = ALIGN(4096);
    .rodata : { *(.rodata .rodata.* .data.rel.ro .data.rel.ro.*) } :constants
    .got : { *(.got .got.plt) }
    .init_array : {
        __init_array_start = .;
        KEEP(*(SORT_BY_INIT_PRIORITY(.init_array.*)))
        KEEP(*(.init_array))
        __init_array_end = .;
    }

    . = ALIGN(4096);
    .data : { *(.data .data.*) } :data
    .bss : { *(.bss .bss.* COMMON) }

    ASSERT(. <= VIRTINE_IMAGE_LIMIT, "the virtines' code and globals exceed 510 MiB")

    /DISCARD/ : { *(.init .fini .fini_array .fini_array.* .eh_frame .note.* .comment) }
}
