# The image that your Argo CD runs. It has helm.
ARG ARGOCD_IMAGE
FROM ${ARGOCD_IMAGE}
COPY hpafix /usr/local/bin/hpafix
