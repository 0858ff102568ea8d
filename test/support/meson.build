scan_dep = declare_dependency(
  link_with: static_library('scan', 'scan.c', build_by_default: false),
  include_directories: '.',
)

# For scan.py.
scan_program = executable('scan', 'scan_main.c', dependencies: [scan_dep, host_libcrypto])
