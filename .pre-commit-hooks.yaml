# Both need helm on the PATH. Name your charts or clusters in args.
- id: hpafix-lint
  name: hpafix lint
  description: Checks that a chart's autoscalers work
  language: golang
  entry: hpafix lint
  args: [.]
  files: \.(ya?ml|tpl)$
  pass_filenames: false
- id: hpafix-flux
  name: hpafix flux --check
  description: Checks that the patches of a Flux repository are up to date
  language: golang
  entry: hpafix flux --check
  files: \.(ya?ml|tpl)$
  pass_filenames: false
