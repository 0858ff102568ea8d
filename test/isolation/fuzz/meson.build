mock_guest = ['mock_guest.c', provider_stubs]
runtime_api = ['virtine_call', 'virtine_pool_open', 'virtine_pool_close']

# name: [more sources, functions to replace, runs in the usual suite, minutes in the suite `fuzz`]
fuzzers = {
  'aes': [mock_guest, runtime_api, 15000, 22],
  'fault': [[runtime_guest], ['vt_ioctl', 'vt_descriptor_is_ours'], 20000, 2],
  'hypercall': [[runtime_guest], [], 5000, 12],
  'image': [[runtime_guest], [], 5000, 5],
  'keys': [mock_guest, runtime_api, 1500, 5],
  'settings': [[], [], 30000, 2],
  'window': [[], [], 20000, 12],
}

foreach name, fuzzer : fuzzers
  wraps = []
  foreach function : fuzzer[1]
    wraps += '-Wl,--wrap=' + function
  endforeach
  program = executable(
    'fuzz_' + name,
    name + '.c',
    fuzzer[0],
    dependencies: [sanitized['asan']['provider'], host_libcrypto],
    link_args: ['-fsanitize=fuzzer', wraps],
    build_by_default: false,
  )
  options = ['-max_len=512', '-len_control=0', '-print_funcs=0', '-print_final_stats=1']
  test(
    'fuzz-' + name,
    program,
    args: [options, '-seed=1', '-runs=@0@'.format(fuzzer[2]), '-verbosity=0'],
    env: test_env,
    suite: ['isolation', 'no-kvm'],
    timeout: 300,
  )
  test(
    'long-fuzz-' + name,
    program,
    args: [options, '-use_value_profile=1', '-max_total_time=@0@'.format(60 * fuzzer[3])],
    env: test_env,
    suite: 'fuzz',
    timeout: 60 * fuzzer[3] + 120,
  )
endforeach
