"""What differs from one site to the next. The defaults are those of the compose stack."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Literal

from msgspec import Meta

_ATTRIBUTES = {
    "cluster": ("k8s.cluster.name",),
    "namespace": ("k8s.namespace.name",),
    "environment": ("deployment.environment.name", "deployment.environment"),
}
_NOT_PRODUCTION = "dev development local test testing qa uat stage staging preprod preview sandbox"
_KEPT = ("cluster", "namespace", "environment", "team")
_OWNERS = ("namespace", "team")

# Each value ends up in a query or a template. A description completes "The setting must be".
_ADDRESS = r"(?a)\Ahttps?://[\w.:\[\]-]+(/[\w./~%:@+=,-]*)?\Z"
Url = Annotated[
    str, Meta(pattern=_ADDRESS, description="an http:// or https:// address with no query or password")
]
Word = Annotated[str, Meta(pattern=r"(?a)\A\w[\w.-]*\Z", description="one word")]
Words = Annotated[tuple[Word, ...], Meta(description="a list of words")]
Label = Annotated[str, Meta(pattern=r"(?a)\A[A-Za-z]\w*\Z")]
Labels = Annotated[tuple[Label, ...], Meta(description="names of letters, digits and underscores")]
Thresholds = Annotated[Mapping[str, float], Meta(description="names, each with a number such as 7 or 0.05")]
ByService = Annotated[Mapping[str, Thresholds], Meta(description="lines such as `shop: {page_share: 0.05}`")]
Alerts = Annotated[tuple[Mapping[str, str], ...], Meta(description="a list such as [{team: search}]")]


@dataclass(frozen=True)
class Site:
    """The settings of one deployment. Addresses are as a browser sees them, with no slash at the end."""

    target: Literal["compose", "kubernetes", "own"] = "compose"
    grafana_url: Url = "http://localhost:3000"
    prometheus_datasource: Word = "prometheus"
    """The uid of the data source in Grafana that has the rules' series."""
    traces: Literal["jaeger", "tempo"] = "jaeger"
    jaeger_url: Url = "http://localhost:16686"
    tempo_datasource: Word = "tempo"
    """Tempo has no page of its own. Its address is this uid of a data source in Grafana."""
    runbooks_url: Url = "http://localhost:9090/user"
    labels: Labels = _KEPT
    """Kept by every rule, so that each has its own baseline and its own page. A series may lack any."""
    page_severity: Word = "page"
    ticket_severity: Word = "ticket"
    ticket_environments: Words = tuple(_NOT_PRODUCTION.split())
    """These get tickets in place of pages. `staging` also stands for `staging-eu` and `staging2`."""
    thresholds: Thresholds = field(default_factory=dict)
    """The thresholds that were set, by name. Those left out keep their defaults."""
    service_thresholds: ByService = field(default_factory=dict)
    shadow: Annotated[bool, Meta(description="true or false")] = False
    """Every page is a ticket, except those that have all the labels of an item of `pages`."""
    pages: Alerts = ()
    tickets: Alerts = ()
    """A page that has all the labels of an item is a ticket."""

    @property
    def fleet_labels(self) -> tuple[str, ...]:
        """The labels kept for a model's or provider's fault, which crosses teams and namespaces."""
        return tuple(label for label in self.labels if label not in _OWNERS)

    @property
    def paging_labels(self) -> tuple[str, ...]:
        """The labels by which `pages` and `tickets` can choose."""
        return ("job", *self.labels, "gen_ai_request_model", "whystop_workload", "whystop_origin", "signal")


def attributes_of(label: str) -> tuple[str, ...]:
    """The resource attributes that give a kept label its value. The first that is set wins."""
    return (*_ATTRIBUTES.get(label, ()), label)
