if not get_option('tests')
  subdir_done()
endif

# bare_run.h, cores.h and timing.h.
bench_library = static_library(
  'bench',
  'bare_run.c',
  'cores.c',
  'timing.c',
  include_directories: include_directories('..'),
  dependencies: libvirtine_dep,
)
bench_dep = declare_dependency(
  link_with: bench_library,
  include_directories: include_directories('.'),
  dependencies: [libvirtine_dep, meson.get_compiler('c').find_library('m')],
)

executable('round-trip', 'round_trip.c', dependencies: bench_dep)
executable('image-size', 'image_size.c', aes_stubs, dependencies: libvirtine_dep)
executable('lifecycle', 'lifecycle.c', dependencies: [bench_dep, dependency('libcrypto')])
executable('keys', 'keys.c', dependencies: [bench_dep, dependency('libcrypto')])

bench_evp = executable(
  'evp',
  'evp/job.c',
  'evp/library.c',
  'evp/main.c',
  'evp/openssl.c',
  'evp/peer.c',
  'evp/pkcs11.c',
  'evp/report.c',
  'evp/turn.c',
  c_args: [
    '-DBUILT_MODULE="@0@"'.format(meson.project_build_root() / 'provider/virtine.so'),
    '-DSHIPPED_CONFIG="@0@"'.format(meson.project_source_root() / 'conf/openssl-virtine.cnf'),
  ],
  dependencies: [
    bench_dep,
    dependency('libcrypto'),
    dependency('p11-kit-1').partial_dependency(compile_args: true),
  ],
)
subdir('paper')

# Only that it runs, and that the peers agree.
test(
  'the EVP benchmark',
  bench_evp,
  args: [
    ['--rounds=1', '--turn-ms=1', '--peer=native', '--peer=direct', '--peer=kvm-run'],
    ['AES-128-GCM', 'record', '61'],
  ],
  depends: provider_module,
  suite: 'bench',
)
