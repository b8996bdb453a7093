import json

import click

from pm.cli._output import format_option, print_rows
from pm.reports import backtest as backtesting
from pm.rules.ruleset import rule_named


@click.command()
@click.argument("code", metavar="RULE")
@format_option("table", "json")
def backtest(code: str, format: str) -> None:
    """Count the stored orders and buyers that a rule would have matched. Nothing is queued."""
    result = backtesting.backtest(rule := rule_named(code))
    counts = {"orders": result.orders, "buyers": result.buyers, "awaiting_trigger": result.awaiting_trigger}
    counts["marketplace_buyers"] = result.marketplace_buyers
    if rule.unless_reordered:
        counts["reordered"] = result.reordered
    nearest = {pattern: hint.sku for pattern, hint in result.hints.items()}
    if format == "json":
        patterns = {"unmatched_patterns": result.unmatched_patterns, "nearest_skus": nearest}
        click.echo(json.dumps(counts | patterns, indent=2))
        return
    print_rows([counts], list(counts), format)
    if result.unmatched_patterns:
        click.echo()
        rows = ({"unmatched_pattern": each, "nearest_sku": nearest.get(each)} for each in result.unmatched_patterns)
        print_rows(rows, ("unmatched_pattern", "nearest_sku"), format)
