"""`make generate`: writes the default site's generated files into the checkout. A test keeps them fresh."""

from stack.paths import ROOT
from whystop.deploy.files import generated
from whystop.deploy.site import Site

if __name__ == "__main__":
    for name, text in generated(Site()).items():
        (ROOT / name).parent.mkdir(exist_ok=True)
        (ROOT / name).write_text(text, encoding="utf-8")
        print(name)
