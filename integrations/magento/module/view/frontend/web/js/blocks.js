// Adds the embed's tag once the page has loaded, so that a slow server delays nothing. The blocks appear after that
// tag, and Magento may move any tag that is in the HTML to the foot of the page. No RequireJS: some themes have none.
(function () {
    'use strict';

    function embed() {
        var place = document.getElementById('product-messaging'),
            tag = document.createElement('script');

        tag.src = place.dataset.src;
        tag.dataset.token = place.dataset.token;
        place.appendChild(tag);
    }

    if (document.readyState === 'complete') {
        embed();
    } else {
        window.addEventListener('load', embed);
    }
})();
