config_lib = static_library(
  'config',
  'glob.c',
  'launcher.c',
  'name_template.c',
  'recording.c',
  'roster.c',
  'roster_wait.c',
  'rules.c',
  'rules_block.c',
  'rules_characters.c',
  'rules_file.c',
  'rules_job.c',
  'rules_keys.c',
  'rules_names.c',
  'rules_rule.c',
  'rules_rule_check.c',
  'rules_syntax.c',
  'rules_values.c',
  'settings.c',
  'step_window.c',
  'vocabulary.c',
  dependencies: [project_dep, inih_dep],
  gnu_symbol_visibility: 'hidden',
)
config_dep = declare_dependency(link_with: config_lib, dependencies: project_dep)

subdir('rules')
