apiVersion: apps/v1
kind: Deployment
metadata:
  name: argocd-repo-server
spec:
  template:
    spec:
      containers:
        - name: hpafix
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
      volumes:
        - {name: hpafix-plugin, configMap: {name: hpafix-plugin}}
        - {name: hpafix-tmp, emptyDir: {}}
