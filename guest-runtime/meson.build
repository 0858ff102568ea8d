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
