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
    command: [bash, -euo, pipefail, -c]
    args:
      - |
        refuse() { echo "hpafix plugin: $*" >&2; exit 2; }
        # A misspelt parameter would deploy the chart without its values.
        for name in "${!PARAM_@}"; do
          [[ $name =~ ^PARAM_(RELEASENAME|VALUES|CONFIG|(VALUEFILES|PARAMETERS)_[0-9]+)$ ]] ||
            refuse "cannot use $name; it takes the strings releaseName, values and config, and the arrays valueFiles and parameters"
        done
        scratch=$(mktemp -d)
        trap 'rm -rf "$scratch" .hpafix-config.yaml' EXIT
        export HELM_REPOSITORY_CONFIG=$scratch/repositories.yaml HELM_CACHE_HOME=$scratch

        dependencies=$(helm dependency list --max-col-width 2000)
        if grep -qE '(missing|wrong version)\s*$' <<<"$dependencies"; then
          count=0
          for url in $(grep -oE 'https?://\S+' <<<"$dependencies" | sort -u); do
            helm repo add "r$((count += 1))" "$url" >&2
          done
          helm dependency build >&2
        fi

        arguments=()
        for ((i = 0; ; i++)); do
          name=PARAM_VALUEFILES_$i
          [[ -v $name ]] || break
          [[ ${!name} != [/$]* && ${!name} != *://* ]] || refuse "${!name} is no file of this source"
          arguments+=("--values=${!name}")
        done
        arguments+=(--values=-)
        for ((i = 0; ; i++)); do
          name=PARAM_PARAMETERS_$i
          [[ -v $name ]] || break
          setting=${!name}
          # As in Argo CD's own parameters, a comma is text unless the value is a {list}.
          [[ $setting == *={*} ]] || setting=${setting//,/\\,}
          arguments+=("--set=$setting")
        done

        # An application outside Argo CD's namespace is called NAMESPACE_NAME.
        helm template "${PARAM_RELEASENAME:-${ARGOCD_APP_NAME#*_}}" . --namespace "$ARGOCD_APP_NAMESPACE" --include-crds \
          --kube-version "$KUBE_VERSION" --api-versions "$KUBE_API_VERSIONS" "${arguments[@]}" \
          <<<"${PARAM_VALUES:-}" >"$scratch/rendered.yaml"
        # Beside the chart, so that the paths in it start there.
        printf '%s\n' "${PARAM_CONFIG:-}" >.hpafix-config.yaml
        hpafix --config .hpafix-config.yaml -n "$ARGOCD_APP_NAMESPACE" --kube-version "$KUBE_VERSION" <"$scratch/rendered.yaml"
