keys_test_dep = declare_dependency(
  link_with: static_library(
    'keys-fixture',
    'crowd.c',
    'fixture.c',
    dependencies: [cmocka_dep, host_libcrypto],
    build_by_default: false,
  ),
  dependencies: [cmocka_dep, host_libcrypto, dependency('threads')],
)

# These are built with the system's headers, and also run with the libcrypto of the 3.5 host.
on_3_5 = files('on-3.5')
foreach name : ['damage', 'decryption', 'management', 'nonces', 'signing']
  program = executable('test_' + name, 'test_@0@.c'.format(name), dependencies: keys_test_dep)
  test(
    'keys-' + name,
    program,
    depends: provider_module,
    env: test_env,
    suite: name == 'nonces' ? ['keys', 'kernel'] : 'keys',
    timeout: 120,
  )
  if name not in ['damage', 'nonces']
    test(
      'keys-@0@ on 3.5'.format(name),
      find_program(on_3_5),
      args: program,
      depends: provider_module,
      env: test_env,
      suite: 'keys',
      timeout: 120,
    )
  endif
endforeach

test(
  'keys-blinding',
  executable(
    'test_blinding',
    'test_blinding.c',
    '../../provider/keys/key.c',
    keys_stubs,
    dependencies: [keys_test_dep, provider_dep],
    link_args: '-Wl,--wrap=getentropy,--wrap=virtine_call',
  ),
  env: test_env,
  suite: 'keys',
  timeout: 120,
)

hold_key = executable('hold_key', 'hold_key.c', dependencies: host_libcrypto)
# name: [suite, file, which cases]
foreach name, part : {
  'commands': ['keys', 'test_commands.py', 'not host_4_0'],
  'commands on 4.0': ['ci', 'test_commands.py', 'host_4_0'],
  'files': ['keys', 'test_files.py', ''],
  'memory': ['keys', 'test_memory.py', ''],
  'protect': ['keys', 'test_protect.py', ''],
  'servers': ['keys', 'test_servers.py', 'not mlock'],
}
  test(
    'keys-' + name,
    pytest,
    args: [files(part[1]), '-k', part[2]],
    depends: [hold_key, provider_module, scan_program],
    env: test_env,
    suite: part[0],
    timeout: 240,
  )
endforeach

fuzz_reference = executable(
  'fuzz_reference',
  'fuzz_reference.c',
  dependencies: [sanitized['asan']['provider'], host_libcrypto],
  link_args: '-fsanitize=fuzzer',
  build_by_default: false,
)
fuzz_options = ['-max_len=6000', '-print_funcs=0', '-print_final_stats=1']
test(
  'fuzz-reference',
  fuzz_reference,
  args: [fuzz_options, '-len_control=0', '-seed=1', '-runs=10000', '-verbosity=0'],
  suite: ['keys', 'no-kvm'],
  timeout: 60,
)
test(
  'long-fuzz-reference',
  fuzz_reference,
  args: [fuzz_options, '-use_value_profile=1', '-max_total_time=180'],
  suite: 'fuzz',
  timeout: 300,
)
