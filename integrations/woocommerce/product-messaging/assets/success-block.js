// Adds the embed's tag once the page has loaded. In the HTML, a server that hangs would hold back the load event, and
// with it the theme's scripts and the shop's analytics.

(() => {
	function embed() {
		const place = document.getElementById("product-messaging");
		if (!place) return; // the theme has left out the hook
		const tag = document.createElement("script");
		tag.src = place.dataset.src;
		tag.dataset.token = place.dataset.token;
		place.append(tag);
	}

	if (document.readyState === "complete") embed();
	else window.addEventListener("load", embed);
})();
