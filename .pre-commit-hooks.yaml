# Both need helm on the PATH. Name your charts or clusters in args.
# They always run, since pre-commit would skip them for a commit that only deletes a file.
- id: hpafix-lint
  name: hpafix lint
  description: Checks that a chart's autoscalers work
  language: golang
  entry: hpafix lint
  args: [.]
  always_run: true
  pass_filenames: false
- id: hpafix-flux
  name: hpafix flux --check
  description: Checks that the patches of a Flux repository are up to date
  language: golang
  entry: hpafix flux --check
  always_run: true
  pass_filenames: false
