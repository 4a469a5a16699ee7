"""The kustomize base, applied to a real API server that has the Prometheus operator's own definitions.

No kubelet or operator runs. So the Collector is started here as its pod would start it.
"""

import json
import re
import subprocess
from contextlib import ExitStack

import pytest
import trustme
import yaml

from stack.paths import tool
from stack.ports import DEFAULT_PORTS, HOST, free_ports
from tests.stack.queries import until
from tests.support.programs import run, run_whystop

LINKS = (f"--{name}-url=https://{name}.example" for name in ("grafana", "jaeger", "runbooks"))
SETTINGS = "--target=kubernetes", "--page-severity=critical", "--ticket-severity=warning", *LINKS
STRICTLY = "--namespace=monitoring", "--validate=strict", "--warnings-as-errors"


@pytest.fixture(scope="module")
def kubectl(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kubernetes")
    ports = free_ports(("client", "peer", "api"))
    client, peer = (f"http://{HOST}:{ports[name]}" for name in ("client", "peer"))
    authority = trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    authority.private_key_pem.write_to_path(folder / "accounts.pem")
    authority.issue_cert(HOST).private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
    (folder / "tokens.csv").write_text("dummy,admin,1,system:masters\n")
    (folder / "kubeconfig").touch()
    servers = {
        "etcd": {
            "listen-client-urls": client,
            "advertise-client-urls": client,
            "listen-peer-urls": peer,
            "initial-advertise-peer-urls": peer,
            "initial-cluster": f"default={peer}",
        },
        "kube-apiserver": {
            "etcd-servers": client,
            "bind-address": HOST,
            "advertise-address": HOST,
            "endpoint-reconciler-type": "none",
            "secure-port": ports["api"],
            "tls-cert-file": "server.pem",
            "tls-private-key-file": "server.pem",
            "token-auth-file": "tokens.csv",
            "service-account-issuer": "test",
            "service-account-key-file": "accounts.pem",
            "service-account-signing-key-file": "accounts.pem",
            "service-cluster-ip-range": "10.0.0.0/24",
        },
    }

    def ask(*arguments, **options):
        server = f"--server=https://{HOST}:{ports['api']}", "--certificate-authority=ca.pem", "--token=dummy"
        local = "--kubeconfig=kubeconfig", "--cache-dir=cache"
        return run(tool("kubectl"), *server, *local, *arguments, cwd=folder, **options)

    with ExitStack() as running:
        for name, flags in servers.items():
            log = running.enter_context((folder / f"{name}.log").open("w"))
            command = [tool(name), *(f"--{flag}={value}" for flag, value in flags.items())]
            server = running.enter_context(subprocess.Popen(command, cwd=folder, stdout=log, stderr=log))
            running.callback(server.kill)
        until(lambda: ask("get", "--raw=/readyz"), 300)
        ask("create", "--filename", tool("operator-crds"))
        # It fails, and does not wait, while a definition has no conditions yet.
        until(lambda: ask("wait", "--for=condition=Established", "crd", "--all"), 300)
        ask("create", "namespace", "monitoring")
        ask("label", "namespace", "monitoring", "pod-security.kubernetes.io/warn=restricted")
        yield ask


@pytest.fixture(scope="module")
def applied(kubectl, tmp_path_factory):
    """What the server then holds, by kind."""
    site = tmp_path_factory.mktemp("site")
    run_whystop("init", site, *SETTINGS)
    kubectl("apply", "--server-side", *STRICTLY, "--kustomize", site / "collector-config")
    kinds = "deployment,pdb,service,configmap,servicemonitor,prometheusrule,alertmanagerconfig"
    ours = "--selector=app.kubernetes.io/part-of=whystop"
    found = {}
    for item in json.loads(kubectl("get", kinds, "--namespace=monitoring", ours, "--output=json").stdout)[
        "items"
    ]:
        found.setdefault(item["kind"], []).append(item)
    return found


def test_the_server_takes_the_whole_base(applied):
    assert {kind: len(items) for kind, items in applied.items()} == {
        "Deployment": 1,
        "PodDisruptionBudget": 1,
        "Service": 2,
        "ConfigMap": 4,
        "ServiceMonitor": 1,
        "PrometheusRule": 1,
        "AlertmanagerConfig": 1,
    }
    dashboards = [
        one["data"] for one in applied["ConfigMap"] if "grafana_dashboard" in one["metadata"]["labels"]
    ]
    uids = {json.loads(text)["uid"] for data in dashboards for text in data.values()}
    assert uids == {"whystop-fleet", "whystop-service"}


@pytest.mark.parametrize("kind", ["ServiceMonitor", "PrometheusRule", "AlertmanagerConfig"])
def test_the_server_would_refuse_a_field_that_the_operator_does_not_know(kubectl, applied, kind):
    [one] = applied[kind]
    wrong = {**one, "metadata": {"name": "wrong"}, "spec": {**one["spec"], "inhibit_rules": []}}
    refusal = kubectl("create", *STRICTLY, "--filename=-", stdin=json.dumps(wrong), status=1).stderr
    assert 'unknown field "spec.inhibit_rules"' in refusal


def test_the_stored_rules_are_valid_and_routed_by_the_sites_severities(applied, tmp_path):
    rules = applied["PrometheusRule"][0]["spec"]
    (tmp_path / "rules.yaml").write_text(json.dumps(rules))
    assert "SUCCESS" in run(tool("promtool"), "check", "rules", tmp_path / "rules.yaml").stdout
    alerts = [rule for group in rules["groups"] for rule in group["rules"] if "alert" in rule]
    # A page's severity is a template, which gives a ticket in an environment such as staging.
    severities = {alert["labels"]["severity"].rpartition("(not $quiet) }}")[2] for alert in alerts}
    assert severities == {"critical{{ else }}warning{{ end }}", "warning"}
    [pages] = applied["AlertmanagerConfig"][0]["spec"]["route"]["routes"]
    assert pages["matchers"] == [{"name": "severity", "matchType": "=", "value": "critical"}]


def test_the_shipped_examples_run_on_the_manifest_as_their_heading_says(tmp_path):
    run_whystop("init", tmp_path, *SETTINGS)
    folder = tmp_path / "collector-config"
    test, extract = re.findall(r"^#   (.*)", (folder / "rule-tests.yaml").read_text(), re.MULTILINE)
    assert "SUCCESS" in run("sh", "-c", f"{extract} && {tool('promtool').parent}/{test}", cwd=folder).stdout


def test_the_monitor_and_the_services_lead_to_the_pods_ports(applied):
    pod = applied["Deployment"][0]["spec"]["template"]
    ports = {port["name"]: port["containerPort"] for port in pod["spec"]["containers"][0]["ports"]}
    assert set(ports.values()) == {
        port for name, port in DEFAULT_PORTS.items() if name.startswith("COLLECTOR")
    }
    for service in applied["Service"]:
        assert service["spec"]["selector"].items() <= pod["metadata"]["labels"].items()
        assert all(ports[port["targetPort"]] == port["port"] for port in service["spec"]["ports"])
    monitor = applied["ServiceMonitor"][0]["spec"]
    wanted = monitor["selector"]["matchLabels"].items()
    [scraped] = [one for one in applied["Service"] if wanted <= one["metadata"]["labels"].items()]
    assert {one["port"] for one in monitor["endpoints"]} == {
        port["name"] for port in scraped["spec"]["ports"]
    }


def test_the_collector_starts_on_what_its_pod_mounts(applied, backends):
    pod = applied["Deployment"][0]["spec"]["template"]["spec"]
    [container] = pod["containers"]
    maps = {one["metadata"]["name"]: one["data"] for one in applied["ConfigMap"]}
    assert maps[container["envFrom"][0]["configMapRef"]["name"]]["LISTEN_HOST"] == "0.0.0.0"
    for name, text in maps[pod["volumes"][0]["configMap"]["name"]].items():
        assert yaml.safe_load(text)
        (backends.directory / name).write_text(text)
    mounted = f"--config={container['volumeMounts'][0]['mountPath']}/"
    backends.collector_configs = [
        backends.directory / flag.removeprefix(mounted) for flag in container["args"]
    ]
    backends.start("otelcol")  # on loopback, and until the probes' address answers
