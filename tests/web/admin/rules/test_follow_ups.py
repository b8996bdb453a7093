from pm.extensions.database import db
from pm.rules.ruleset import rule_named
from tests.support.admin import errors_of
from tests.support.builders import make_follow_up, make_rule, placed, report, send
from tests.support.forms import post_form


def test_add_a_follow_up_needs_only_a_name_and_a_template(admin):
    first = make_rule()
    post_form(admin, "/rules/new?after=solvents", name="Tips", template=str(first.template_id))
    db.session.commit()
    tips = rule_named("tips")
    assert (tips.trigger, tips.after, tips.optional, tips.delay_minutes) == ("email.sent", "solvents", True, 10080)


def test_the_form_refuses_a_cycle_beside_its_field(admin):
    first = make_rule()
    make_follow_up()
    reply = post_form(admin, f"/rules/{first.id}", trigger="email.sent", after="tips")
    assert "cannot follow itself" in str(errors_of(reply))
    db.session.commit()
    assert rule_named("solvents").after is None


def test_another_trigger_ends_the_following(admin):
    make_rule()
    post_form(admin, f"/rules/{make_follow_up().id}", trigger="order.placed", skus="OIL-*")
    db.session.commit()
    assert rule_named("tips").after is None


def test_a_rules_page_shows_its_whole_chain_in_the_order_of_time(admin):
    make_rule()
    make_follow_up("refill", after="tips", delay_minutes=83 * 1440, unless_reordered=True)
    page = admin.get(f"/rules/{make_follow_up().id}").text.partition('id="timeline"')[2]
    shown = ["Day 1", "Right after Order Placed", "Day 8", "7 days after solvents", "Day 91", "Unless they order again"]
    assert sorted(shown, key=page.index) == shown


def test_figures_are_on_the_rules_pages_and_the_overview(admin, mail):
    rule = make_rule()
    report(placed("1"), placed("2"), placed("3", email=""))
    send()
    for path in ("", "/figures", "/figures?period=months&figure=bounced", "/figures?period=years&figure=nonsense"):
        page = admin.get(f"/rules/{rule.id}{path}").text
        assert "<span>Matched</span> <b>3</b>" in page
        assert "<span>Sent</span> <b>2</b>" in page
        assert page.count('reports." class="text-decoration-none">–<') == 2  # neither delivered nor bounced is known
    assert '<td class="text-end">3</td><td class="text-end">2</td>' in admin.get("/").text
