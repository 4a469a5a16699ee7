#!/usr/bin/env bash
# Builds one pinned tool into $STACK_CACHE/bin, unless that build is already there.
#   stack/build.sh TOOL...    (stack.mk lists them)
set -euo pipefail

PROMETHEUS=v0.316.0 # Prometheus 3.16.0
ALERTMANAGER=v0.35.0
JAEGER=v1.75.0 # Jaeger 2.12.0
COLLECTOR_BUILDER=v0.165.0
DOCKER_COMPOSE=5.5.1
JAEGER_PAGE=1.31.0 # the only Jaeger on conda-forge
KUBERNETES=1.34
OPERATOR=v0.94.2
GRAFANA=13.2.3
GRAFANA_SCENES=8.19.0
ESBUILD=0.28.2
SCHEMA_GENERATOR=2.4.0

here=$(cd "$(dirname "$0")" && pwd)
bin=${STACK_CACHE:?}/bin
export CGO_ENABLED=0 GOFLAGS=-mod=mod GOWORK=off

module() {
    go mod init build
    go get -tool "$@"
}

compile() {
    # Debug information and the compiler's own garbage collection only add to the wait.
    GOGC=400 go build -gcflags=all=-dwarf=false -ldflags='-s -w' -o "$bin/" "$@"
}

build_prometheus() {
    module github.com/prometheus/prometheus/cmd/{prometheus,promtool}@$PROMETHEUS
    compile -tags remove_all_sd tool # targets come from files, so no cloud's SDK is needed
}

build_replay() {
    module github.com/prometheus/prometheus/cmd/{prometheus,promtool}@$PROMETHEUS
    cp -R "$here/replay" .
    compile ./replay
}

build_alertmanager() {
    # The module lacks the web page that it embeds, so build from a copy with a placeholder.
    module github.com/prometheus/alertmanager/cmd/alertmanager@$ALERTMANAGER
    cp -R "$(go list -m -f '{{.Dir}}' github.com/prometheus/alertmanager)" source
    chmod -R u+w source
    mkdir -p source/ui/app/dist/elm
    echo 'This build has no web page. See /api/v2/alerts.' | gzip >source/ui/app/dist/elm/index.html.gz
    go mod edit -replace github.com/prometheus/alertmanager=./source
    compile tool
}

build_jaeger() {
    module github.com/jaegertracing/jaeger/cmd/jaeger@$JAEGER
    compile tool
}

build_otelcol() {
    module go.opentelemetry.io/collector/cmd/builder@$COLLECTOR_BUILDER
    # The builder's own flags would keep it from sharing compiled packages with the other back ends.
    go tool builder --skip-compilation --config "$here/otelcol.yaml"
    cd otelcol
    compile .
}

build_promtool-2.42() {
    # Debian 12's package, unpacked and not installed. Private lists need no root.
    mkdir -p lists/partial cache
    local apt=(apt-get -qq -o "Dir::State::lists=$PWD/lists" -o "Dir::Cache=$PWD/cache")
    "${apt[@]}" update
    "${apt[@]}" download 'prometheus=2.42.*'
    dpkg-deb --extract prometheus_*.deb .
    mv usr/bin/promtool "$bin/promtool-2.42"
}

build_docker-compose() {
    micromamba create --quiet --yes --prefix "$PWD/env" --channel conda-forge docker-compose=$DOCKER_COMPOSE
    cp -L "$(find env -name docker-compose ! -type d | head -n 1)" "$bin/"
}

build_grafana-schema() {
    npm install --silent --ignore-scripts --prefix . \
        @grafana/schema@$GRAFANA ts-json-schema-generator@$SCHEMA_GENERATOR
    cp "$here/grafana-schema.ts" .
    npx ts-json-schema-generator --no-type-check --expose none --type Checked \
        --path grafana-schema.ts --out "$bin/grafana-schema"
}

build_jaeger-page() {
    micromamba create --quiet --yes --prefix "$PWD/env" --channel conda-forge jaeger-all-in-one=$JAEGER_PAGE
    PYTHONPATH=$here/.. python3 -m stack.jaeger_page env/bin/jaeger-all-in-one page
    rm -rf "$bin/jaeger-page"
    mv page "$bin/jaeger-page"
}

build_kube-apiserver() {
    micromamba create --quiet --yes --prefix "$PWD/env" --channel conda-forge \
        kubernetes-server=$KUBERNETES kubernetes-client=$KUBERNETES etcd
    cp -L env/bin/{kube-apiserver,kubectl,etcd} "$bin/"
}

build_operator-crds() {
    # The definitions that the operator generates from its Go types, and installs.
    local module=github.com/prometheus-operator/prometheus-operator@$OPERATOR
    go mod download $module
    cat "$(go env GOMODCACHE)/$module"/example/prometheus-operator-crd/*_{alertmanagerconfigs,prometheusrules,servicemonitors}.yaml \
        >"$bin/operator-crds"
}

build_grafana-libraries() {
    # One script for a browser. @grafana/prometheus asks for older versions of the others, and works with these.
    npm install --silent --ignore-scripts --legacy-peer-deps --prefix . esbuild@$ESBUILD {react,react-dom}@19 \
        react-router-dom@6 @grafana/{data,e2e-selectors,i18n,prometheus,runtime,schema,ui}@$GRAFANA \
        @grafana/scenes@$GRAFANA_SCENES @braintree/sanitize-url@7.0.1 # as in Grafana: later ones decode links
    cp "$here/grafana-libraries.js" .
    node_modules/.bin/esbuild grafana-libraries.js --bundle --global-name=grafana --outfile="$bin/grafana-libraries" \
        --log-level=error --loader:.{css,ttf}=empty --define:global=window \
        --external:@grafana/assistant --alias:react-router-dom-v5-compat=react-router-dom
}

recipe() {
    declare -f "build_$1" compile
    case $1 in
        prometheus) echo $PROMETHEUS ;;
        replay) echo $PROMETHEUS && cat "$here"/replay/*.go ;;
        alertmanager) echo $ALERTMANAGER ;;
        jaeger) echo $JAEGER ;;
        otelcol) echo $COLLECTOR_BUILDER && cat "$here/otelcol.yaml" ;;
        jaeger-page) echo $JAEGER_PAGE && cat "$here/jaeger_page.py" ;;
        kube-apiserver) echo $KUBERNETES ;;
        operator-crds) echo $OPERATOR ;;
        docker-compose) echo $DOCKER_COMPOSE ;;
        grafana-libraries) echo $GRAFANA $GRAFANA_SCENES $ESBUILD && cat "$here/grafana-libraries.js" ;;
        grafana-schema) echo $GRAFANA $SCHEMA_GENERATOR && cat "$here/grafana-schema.ts" ;;
    esac
}

mkdir -p "$bin"
for tool in "$@"; do
    stamp=$bin/.$tool wanted=$(recipe "$tool" | cksum)
    [[ -e $bin/$tool && -e $stamp && $(<"$stamp") == "$wanted" ]] && continue
    echo "Building $tool, once. The first build of a back end takes minutes." >&2
    work=$(mktemp -d "$STACK_CACHE/$tool.XXXXXX")
    trap 'echo "Building $tool failed:" >&2; tail -n 40 "$work/log" >&2; rm -rf "$work"' EXIT
    (cd "$work"; "build_$tool") >"$work/log" 2>&1
    trap - EXIT
    rm -rf "$work"
    echo "$wanted" >"$stamp"
done
