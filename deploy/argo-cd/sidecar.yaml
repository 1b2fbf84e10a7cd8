# A merge patch would put the sidecar first, where it would get every patch that is meant for /containers/0.
- op: add
  path: /spec/template/spec/containers/-
  value:
    name: hpafix
    image: argocd-with-hpafix
    command: [/var/run/argocd/argocd-cmp-server]
    securityContext:
      runAsNonRoot: true
      runAsUser: 999
      allowPrivilegeEscalation: false
      capabilities: {drop: [ALL]}
      seccompProfile: {type: RuntimeDefault}
    volumeMounts:
      - {name: var-files, mountPath: /var/run/argocd}
      - {name: plugins, mountPath: /home/argocd/cmp-server/plugins}
      - {name: hpafix-plugin, mountPath: /home/argocd/cmp-server/config/plugin.yaml, subPath: plugin.yaml}
      # Not the repo server's own, which holds every repository.
      - {name: hpafix-tmp, mountPath: /tmp}
- op: add
  path: /spec/template/spec/volumes/-
  value: {name: hpafix-plugin, configMap: {name: hpafix-plugin}}
- op: add
  path: /spec/template/spec/volumes/-
  value: {name: hpafix-tmp, emptyDir: {}}
