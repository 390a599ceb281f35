shipped_rules_dir = install_dirs['datadir'] / 'nvtxauto/rules'

# Copied, so that the command finds them in the build folder too.
foreach name : ['by-shape', 'calls-only', 'pytorch-quiet']
  fs.copyfile(name + '.rules', install: true, install_dir: shipped_rules_dir)
endforeach
