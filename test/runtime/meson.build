runtime_guest = custom_target(
  input: 'guest.c',
  output: 'guest-stubs.o',
  depend_files: 'guest.h',
  depends: virtine_cc_depends,
  command: [virtine_cc, '--stubs=test_image', '-O2', '@INPUT@', '-o', '@OUTPUT@'],
)

foreach name : ['calls', 'pool', 'snapshots']
  test(
    'runtime-' + name,
    executable(
      'test_' + name,
      'test_@0@.c'.format(name),
      runtime_guest,
      dependencies: [cmocka_dep, libvirtine_dep],
    ),
    env: test_env,
    suite: ['runtime', 'kernel'],
    timeout: 60,
  )
endforeach
