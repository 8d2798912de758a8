"""Self-contained HTML pages. Their templates extend templates/base.html."""

from jinja2 import Environment, PackageLoader, StrictUndefined


def render(template: str, **context: object) -> str:
    """Fill a template. Every value is escaped, so users' and models' words stay text."""
    environment = Environment(
        loader=PackageLoader("aiag.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template(template).render(context)
