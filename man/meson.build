scdoc = find_program('scdoc', required: get_option('manual'))

if scdoc.found()
  with_hooks = custom_target(
    input: 'libnvtxauto.7.scd.in',
    output: 'libnvtxauto.7.scd',
    command: [hook_generator, '--manual', '@INPUT@', '@OUTPUT@'],
    depend_files: hook_generator_inputs,
  )
  foreach page, source : {
    'nvtxauto.1': 'nvtxauto.1.scd',
    'nvtxauto-report.1': 'nvtxauto-report.1.scd',
    'nvtxauto.3': 'nvtxauto.3.scd',
    'nvtxauto-rules.5': 'nvtxauto-rules.5.scd',
    'libnvtxauto.7': with_hooks,
  }
    custom_target(
      input: source,
      output: page,
      # With no hyphenation, which would break up the names that readers copy.
      command: ['sh', '-c', 'page=$("$0") && printf "%s" "$page" | sed -e "/^[.]TH /i .nr HY 0" -e "/^[.]TH /a .nh"', scdoc],
      feed: true,
      capture: true,
      install: true,
      install_dir: install_dirs['mandir'] / ('man' + page.split('.')[1]),
    )
  endforeach
endif
