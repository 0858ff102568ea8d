test(
  'package',
  pytest,
  args: meson.current_source_dir(),
  env: test_env,
  suite: 'ci',
  is_parallel: false,
  timeout: 1800,
)
