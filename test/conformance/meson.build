# Built with the system's headers, and run with the libcrypto of the 3.5 host.
differential = executable(
  'differential-test',
  files(
    'differential/call.c',
    'differential/callers.c',
    'differential/entropy.c',
    'differential/hazards.c',
    'differential/knowledge.c',
    'differential/main.c',
    'differential/noise.c',
    'differential/pair.c',
    'differential/perform.c',
    'differential/random.c',
    'differential/records.c',
  ),
  c_args: '-Wno-missing-field-initializers',
  dependencies: [cmocka_dep, dependency('libcrypto')],
)

on_any_host = files(
  'test_commands.py',
  'test_crossings.py',
  'test_derived.py',
  'test_misuse.py',
  'test_randomness.py',
  'test_tls.py',
  'test_wycheproof.py',
)
catalog = files('test_catalog.py')
since_3_5 = files('test_quic.py', 'test_skey.py')
only_3_5 = files('test_differential.py', 'test_evp_test.py', 'test_large.py')

# [suite, host, which marks, files]
runs = [
  ['conformance', 'system', 'not slow and not soak', catalog + on_any_host],
  ['conformance', '3.5', 'not slow and not soak', catalog + since_3_5 + only_3_5],
  ['ci', '3.5', 'not soak', on_any_host],
  ['ci', '3.5', 'slow', only_3_5],
  ['ci', '4.0', 'not soak', catalog + since_3_5 + on_any_host],
  ['soak', '3.5', 'soak', only_3_5],
]

on_host = find_program('on-host')
foreach crossing : ['direct', 'polled']
  foreach run : runs
    test(
      'conformance-@0@-@1@'.format(run[1], crossing) + (run[2] == 'slow' ? '-slow' : ''),
      on_host,
      args: [run[1], crossing, pytest.full_path(), '-q', '-m', run[2], run[3]],
      suite: run[0],
      env: test_env,
      depends: [differential, provider_module, virtinectl],
      is_parallel: crossing == 'direct', # polling needs both cores
      timeout: run[0] == 'soak' ? 0 : 900,
    )
  endforeach
endforeach
