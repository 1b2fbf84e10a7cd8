apiVersion: argoproj.io/v1alpha1
kind: ConfigManagementPlugin
metadata:
  name: hpafix
spec:
  # There is no `discover`: it would move running applications here unasked, and never matches a chart from a repository.
  parameters:
    static:
      - {name: releaseName, title: Release name}
      - {name: valueFiles, title: Value files, collectionType: array}
      - {name: values, title: Values as YAML}
      - {name: parameters, title: Helm parameters as KEY=VALUE, collectionType: array}
      - {name: config, title: hpafix's config as YAML}
  generate:
    command: [hpafix, argocd]
