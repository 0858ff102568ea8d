# Meson 1.0's own search for LLVM does not know version 19.
llvm_config = find_program('llvm-config-19')
llvm_bindir = run_command(llvm_config, '--bindir', check: true).stdout().strip()
llvm_include = run_command(llvm_config, '--includedir', check: true).stdout().strip()
driver_python = find_program('/usr/bin/python3', 'python3')
find_program(llvm_bindir / 'ld.lld')

# Clang and LLD bring LLVM with them, and neither has a sanitizer's runtime.
virtine_plugin = shared_module(
  'virtine-pass',
  files(
    'checks.cpp',
    'compile.cpp',
    'length.cpp',
    'link.cpp',
    'marks.cpp',
    'plugin.cpp',
    'reach.cpp',
    'signature.cpp',
    'stub.cpp',
    'thunk.cpp',
    'types.cpp',
  ),
  name_prefix: '',
  cpp_args: [
    ['-isystem', llvm_include],
    ['-fno-exceptions', '-fno-rtti'],
    '-DVIRTINE_VERSION="@0@"'.format(meson.project_version()),
  ],
  include_directories: public_include,
  gnu_symbol_visibility: 'hidden',
  override_options: ['b_sanitize=none', 'b_coverage=false', 'debug=false', 'optimization=1'],
  install: true,
  install_dir: toolchain_dir,
)

driver_sources = files(
  'virtine_cc/__init__.py',
  'virtine_cc/guest.py',
  'virtine_cc/host_object.py',
  'virtine_cc/image.py',
  'virtine_cc/jobs.py',
  'virtine_cc/main.py',
  'virtine_cc/program.py',
  'virtine_cc/tools.py',
)

driver_tools = {'PYTHON': driver_python.full_path(), 'LLVM': llvm_bindir}

virtine_cc_path = meson.current_build_dir() / 'virtine-cc'
configure_file(
  input: 'virtine-cc.in',
  output: 'virtine-cc',
  configuration: driver_tools + {
    'DRIVER': meson.current_source_dir(),
    'PLUGIN': virtine_plugin.full_path(),
    'INCLUDE': meson.project_source_root() / 'include',
    'SYSROOT': guest_sysroot_dir,
    'GUEST_RUNTIME': guest_runtime.full_path(),
    'HOST_RUNTIME': libvirtine_static.full_path(),
    'LINKER_SCRIPT': guest_linker_script.full_path(),
  },
)

# A custom_target that runs `virtine_cc` lists `virtine_cc_depends` under `depends`. That is enough
# for --guest, --image and --stubs; linking a program also needs `libvirtine_static`.
virtine_cc = find_program(virtine_cc_path)
virtine_cc_depends = [
  custom_target(
    'virtine-cc',
    input: driver_sources + [virtine_plugin, guest_sysroot, guest_runtime, guest_linker_script],
    output: 'virtine-cc.stamp',
    command: ['touch', '@OUTPUT@'],
    build_by_default: true,
  ),
]

# The installed driver finds its parts relative to itself, so the tree may be moved.
installed = run_command(
  ['realpath', '--canonicalize-missing', '--no-symlinks', toolchain_dir],
  ['--relative-to', get_option('prefix') / get_option('bindir')],
  check: true,
).stdout().strip()
install_data(
  configure_file(
    input: 'virtine-cc.in',
    output: 'virtine-cc.installed',
    configuration: driver_tools + {
      'DRIVER': installed,
      'PLUGIN': installed / 'virtine-pass.so',
      'INCLUDE': installed / 'include',
      'SYSROOT': installed / 'sysroot',
      'GUEST_RUNTIME': installed / 'libvirtine-guest.a',
      'HOST_RUNTIME': installed / '../libvirtine.a',
      'LINKER_SCRIPT': installed / 'image.ld',
    },
  ),
  rename: 'virtine-cc',
  install_dir: get_option('bindir'),
  install_mode: 'rwxr-xr-x',
)
install_data(driver_sources, install_dir: toolchain_dir / 'virtine_cc')
install_man('virtine-cc.1')

# virtine-cc has a copy of its own, since guests must not see the rest of /usr/include.
foreach folder : [get_option('includedir'), toolchain_dir / 'include']
  install_subdir('../include', install_dir: folder, strip_directory: true)
endforeach
