from tests.support.builders import PDF, make_rule, placed, report, send, the_email


def test_an_order_goes_in_and_its_products_email_comes_out(mail):
    make_rule(pdfs={"sheet.pdf": PDF})
    assert report(placed())[0].queued == ["solvents"]
    send()
    assert (the_email().status, the_email().error) == ("sent", None)
    assert mail.only.recipients == ["ann@example.com"]
    assert mail.only.attachments == {"sheet.pdf": PDF}
    assert mail.only.text == "Hello Ann\n\nDefault store\n"
