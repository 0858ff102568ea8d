clang = find_program('clang-19')
llvm_ar = find_program('llvm-ar-19')

if get_option('newlib_source') == ''
  error('Set -Dnewlib_source to an unpacked source of newlib, or build with ./dev build')
endif

# newlib's headers and libraries. The target's one output is a stamp.
guest_sysroot_dir = meson.current_build_dir() / 'sysroot'
guest_sysroot = custom_target(
  'guest-sysroot',
  output: 'sysroot.stamp',
  command: [
    files('build-newlib'),
    get_option('newlib_source'),
    guest_sysroot_dir,
    '@OUTPUT@',
    clang,
    llvm_ar,
  ],
  build_by_default: true,
)

toolchain_dir = get_option('prefix') / get_option('libdir') / 'virtine'
# install_subdir() takes only folders that exist at set-up.
meson.add_install_script(
  'sh',
  '-c',
  'umask 022 && mkdir -p "$DESTDIR$1" && cp -R "$0" "$DESTDIR$1"',
  guest_sysroot_dir,
  toolchain_dir,
)

guest_cc = [
  clang,
  '--target=x86_64-unknown-none-elf',
  '-nostdlibinc',
  ['-isystem', guest_sysroot_dir / 'include'],
  ['-I', meson.project_source_root() / 'include'],
  ['-MD', '-MF', '@DEPFILE@', '@INPUT@', '-o', '@OUTPUT@'],
]

guest_runtime_objects = []
foreach source : [
  'fma.c',
  'glibc/calls.c',
  'glibc/ctype.c',
  'glibc/fortify.c',
  'glibc/streams.c',
  'heap.c',
  'memory.c',
  'serve.c',
  'standard_streams.c',
  'start.S',
  'stop.c',
  'syscalls.c',
  'thunk.c',
]
  guest_runtime_objects += custom_target(
    input: source,
    output: '@BASENAME@.o',
    depfile: '@BASENAME@.d',
    depends: guest_sysroot,
    command: [
      guest_cc,
      ['-c', '-std=c17', '-D_GNU_SOURCE', '-O2', '-Wall', '-Wextra', '-Werror'],
      ['-ffunction-sections', '-fdata-sections'],
      # Or the compiler would turn these functions into calls to themselves.
      source == 'memory.c' ? ['-fno-builtin'] : [],
    ],
  )
endforeach

# Native code, so that the bitcode in a link is all the program's own.
guest_runtime = custom_target(
  input: guest_runtime_objects,
  output: 'libvirtine-guest.a',
  command: ['sh', '-c', 'rm -f "$2" && "$0" "$@"', llvm_ar, 'rcsD', '@OUTPUT@', '@INPUT@'],
  install: true,
  install_dir: toolchain_dir,
)

guest_linker_script = custom_target(
  input: 'image.ld.S',
  output: 'image.ld',
  depfile: 'image.d',
  command: [guest_cc, '-E', '-P'],
  install: true,
  install_dir: toolchain_dir,
)
