# Built only for ./dev bench, since Duktape is slow to compile. run.sh runs them.
duktape_dir = '/usr/share/duktape'

paper_programs = {
  'calls': files('calls.c'),
  'large-image': files('large_image.c'),
  'http': [files('http.c'), example_http],
  'javascript': [files('javascript.c'), example_javascript],
}

foreach name, sources : paper_programs
  custom_target(
    input: [sources, 'measure.c', bench_library],
    output: name,
    depend_files: files('measure.h'),
    depends: [virtine_cc_depends, libvirtine_static],
    command: [
      [virtine_cc, '-O2', '-I', meson.project_source_root() / 'bench', '-isystem', duktape_dir],
      name == 'javascript' ? duktape_dir / 'duktape.c' : [],
      ['@INPUT@', '-lm', '-o', '@OUTPUT@'],
    ],
  )
endforeach
