test(
  'virtinectl',
  pytest,
  args: meson.current_source_dir(),
  env: test_env,
  depends: [virtinectl, shipped_config, provider_module],
  suite: 'cli',
  timeout: 120,
)
