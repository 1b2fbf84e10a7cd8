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
      - {name: ignoreMissingValueFiles, title: Ignore missing value files, itemType: boolean}
      - {name: values, title: Values as YAML}
      - {name: parameters, title: Helm parameters as KEY=VALUE, collectionType: array}
      - {name: stringParameters, title: Helm string parameters as KEY=VALUE, collectionType: array}
      - {name: fileParameters, title: Helm file parameters as KEY=PATH, collectionType: array}
      - {name: skipCrds, title: Skip CRDs, itemType: boolean}
      - {name: skipTests, title: Skip tests, itemType: boolean}
      - {name: skipSchemaValidation, title: Skip schema validation, itemType: boolean}
      - {name: config, title: hpafix's config as YAML}
  generate:
    command: [hpafix, argocd]
