# This must stay in the legacy format: any newer key stops Helm 3 from loading
# all of a user's plugins. Under Helm 4, install.sh rewrites the installed copy.
name: hpafix
version: 0.3.0
usage: make a chart's autoscalers work
description: Repairs the HPAs and KEDA ScaledObjects of any chart, without forking it
command: $HELM_PLUGIN_DIR/bin/hpafix
hooks:
  install: sh "$HELM_PLUGIN_DIR/install.sh" install
  update: sh "$HELM_PLUGIN_DIR/install.sh" update
