"""The order and the message of every sending benchmark: five lines, 6 KB of HTML and text, and a PDF of 200 KB."""

from random import Random

from tests.support.builders import line, placed
from tests.support.pdfs import one_page_pdf

PDF = one_page_pdf(Random(0).randbytes(200 * 1024))
SUBJECT = "How to handle the products of order {{ order.number }}"
_ADVICE = (
    "Store the tin upright in a cool, aired place, out of the reach of children. Wear gloves and glasses, "
    "keep flames away, and take what is left over to a collection point."
)
# Liquid, and without its filter a Django template too.
BODY = f"""<style>.item {{ padding: 8px 0; border-bottom: 1px solid #ddd }} .advice {{ color: #444 }}</style>
<h1>Hello {{{{ customer.first_name }}}},</h1>
<p>Thank you for order {{{{ order.number }}}}.</p>
{{% for item in items %}}<div class="item">{{{{ item.qty }}}} × <b>{{{{ item.name }}}}</b> ({{{{ item.sku }}}}),
{{{{ item.price | money }}}}</div>{{% endfor %}}
{f'<p class="advice">{_ADVICE}</p>' * 8}
<a class="button" href="https://shop.example/orders/{{{{ order.number }}}}">See your order</a>"""


def order_placed(number, family="SOLV"):
    lines = [
        line(f"{family}-{(number + place) % 50}", str(place), name=f"Lösemittel {place}", qty=place + 1)
        | {"price": f"{number % 90 + place}.90"}
        for place in range(5)
    ]
    buyer = {"email": f"buyer{number}@example.com", "first_name": "Zoë", "last_name": f"Buyer {number}"}
    return placed(str(number), lines=lines, customer=buyer, total="199.00", currency="EUR")
