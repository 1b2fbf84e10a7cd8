resources: [releases.yaml]
transformers:
- hpafix.yaml
