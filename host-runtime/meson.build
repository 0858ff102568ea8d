libvirtine_sources = files(
  'call.c',
  'cpu.c',
  'cpus.c',
  'descriptor.c',
  'error.c',
  'fault.c',
  'files.c',
  'globals.c',
  'hypercall.c',
  'image.c',
  'keeper.c',
  'kvm.c',
  'memory.c',
  'outside.c',
  'pace.c',
  'pages.c',
  'poller.c',
  'pool.c',
  'process.c',
  'restore.c',
  'secret.c',
  'slot.c',
  'snapshot.c',
  'stub.c',
  'thread.c',
  'turn.c',
  'vigil.c',
  'vm.c',
  'window.c',
)

libvirtine_static = static_library(
  'virtine',
  libvirtine_sources,
  include_directories: public_include,
  dependencies: dependency('threads'),
  gnu_symbol_visibility: 'hidden',
  pic: true,
  install: true,
)

import('pkgconfig').generate(
  shared_library('virtine', link_whole: libvirtine_static, soversion: 0, install: true),
  description: 'Runs functions in KVM virtual machines inside the calling process',
  libraries_private: '-pthread',
)

libvirtine_dep = declare_dependency(
  link_with: libvirtine_static,
  include_directories: public_include,
  dependencies: dependency('threads'),
)
