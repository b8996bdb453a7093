// Fills the box on an order's page with the HTML that the shop renders for it.

(async (box) => {
	try {
		const reply = await fetch(box.dataset.url);
		if (!reply.ok) throw new Error(reply.statusText);
		box.innerHTML = await reply.text();
	} catch {
		box.textContent = box.dataset.failure;
	}
})(document.getElementById("product-messaging-emails"));
